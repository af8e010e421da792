//! `banditd report`. It only reads the store.

use jiff::Timestamp;

use super::output::Output;
use crate::config::{Config, Places};
use crate::ledger::audit::period::{Period, Report};
use crate::report::period;
use crate::rpc::methods::Since;
use crate::store::{self, Filter, Store, Transaction};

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
    let (config, now) = (Config::load(places)?, Timestamp::now());
    anyhow::ensure!(!(arguments.markdown && out.wants_json), "give --markdown or --json, not both");
    anyhow::ensure!(arguments.since.0 <= now, "--since lies in the future");
    let report = Store::open_to_read(&places.store)?
        .read(|store| gather(store, &config, arguments.since.0, now))?;
    out.present(&report, if arguments.markdown { period::markdown } else { period::show })
}

pub fn gather(
    store: &Transaction<'_>,
    config: &Config,
    since: Timestamp,
    now: Timestamp,
) -> store::Result<Report> {
    let mut period = Period::new(since, config.rules(now));
    store.each_entry(Filter { since: Some(period.earliest()), ..Filter::default() }, |entry| {
        period.add_session(&entry)
    })?;
    store
        .each_selection(since, |selected, entry| period.add_selection(&selected, entry.as_ref()))?;
    Ok(period.report())
}
