//! `banditd audit`.

use std::process::ExitCode;

use super::output::Output;
use crate::config::Places;
use crate::rpc::methods::Since;
use crate::store::{Filter, Store};
use crate::util::bounded::Name;
use crate::{queries, report};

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
    let store = Store::open_to_read(&places.store)?;
    let audit = store.read(|store| queries::audit::gather(store, scope.filter()))?;
    out.present(&audit, report::audit::show)?;
    Ok(if audit.alarms.is_empty() { ExitCode::SUCCESS } else { ALARMED.into() })
}
