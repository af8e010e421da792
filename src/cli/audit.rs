//! `banditd audit`.

use std::process::ExitCode;

use super::output::Output;
use crate::config::Places;
use crate::ledger::audit::coverage::{Audit, Auditor};
use crate::report;
use crate::rpc::methods::Since;
use crate::store::{self, Filter, Store, Transaction};
use crate::util::bounded::Name;

/// The exit status while an alarm is open.
const ALARMED: u8 = 3;

#[derive(clap::Args)]
pub struct Scope {
    /// Only this harness
    #[arg(long)]
    harness: Option<Name>,
    /// Only sessions active since a time, a date, or a while ago such as 2h or 7d
    #[arg(long)]
    since: Option<Since>,
}

impl Scope {
    pub fn filter(&self) -> Filter<'_> {
        Filter {
            harness: self.harness.as_deref(),
            since: self.since.map(|since| since.0),
            ..Filter::default()
        }
    }
}

pub fn run(scope: &Scope, places: &Places, out: &mut Output) -> anyhow::Result<ExitCode> {
    let audit = Store::open_to_read(&places.store)?.read(|store| audit(store, scope.filter()))?;
    out.present(&audit, report::audit::show)?;
    Ok(if audit.alarms.is_empty() { ExitCode::SUCCESS } else { ALARMED.into() })
}

fn audit(store: &Transaction<'_>, filter: Filter<'_>) -> store::Result<Audit> {
    let mut auditor = Auditor::default();
    store.each_case(filter, |case| auditor.add(&case))?;
    let mut alarms = store.open_alarms()?;
    alarms.retain(|alarm| filter.harness.is_none_or(|harness| harness == alarm.harness));
    Ok(auditor.audit(alarms, store.unrecognised_logs()?))
}
