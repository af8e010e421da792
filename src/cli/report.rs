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
    /// Show every table and row, as Markdown and JSON always do
    #[arg(long)]
    all: bool,
}

pub fn run(arguments: &Arguments, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let config = Config::load(places)?;
    let now = Timestamp::now();
    anyhow::ensure!(!(arguments.markdown && out.wants_json), "give --markdown or --json, not both");
    anyhow::ensure!(arguments.since.0 <= now, "--since lies in the future");
    let lessons = config.lesson_index()?;
    let (since, rules, terms) = (arguments.since.0, config.rules(now), config.tasks.terms());
    let report = Store::open_to_read(&places.store)?
        .read(|store| queries::period::gather(store, since, rules, terms, lessons.as_ref()))?;
    out.present(&report, |report, screen| {
        if arguments.markdown {
            period::markdown(report, screen);
        } else {
            period::show(report, arguments.all, screen);
        }
    })
}
