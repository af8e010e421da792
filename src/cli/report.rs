//! `banditd report`. It only reads the store.

use jiff::Timestamp;

use super::output::Output;
use crate::config::{Config, Places};
use crate::queries;
use crate::report::period;
use crate::rpc::methods::Since;
use crate::store::Store;

#[derive(clap::Args)]
pub struct Arguments {
    /// The start of the period: a time, a date, or a while ago
    #[arg(long, default_value = "7d")]
    since: Since,
    /// Print Markdown instead of text
    #[arg(long)]
    markdown: bool,
}

pub fn run(arguments: &Arguments, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let config = Config::load(places)?;
    let now = Timestamp::now();
    anyhow::ensure!(!(arguments.markdown && out.wants_json), "give --markdown or --json, not both");
    anyhow::ensure!(arguments.since.0 <= now, "--since lies in the future");
    let report = Store::open_to_read(&places.store)?
        .read(|store| queries::period::gather(store, arguments.since.0, config.rules(now)))?;
    out.present(&report, if arguments.markdown { period::markdown } else { period::show })
}
