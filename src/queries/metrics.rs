//! Gathers the stored figures that the metrics publish.

use std::collections::BTreeMap;

use super::answers::Queries;
use super::arms::ArmSummary;
use crate::ledger::epochs::Epoch;
use crate::ledger::overview::Counts;
use crate::ledger::{Alarm, Rules};
use crate::runs::{TaskState, TaskTotals};
use crate::store::{self, Transaction};

/// The maps are by harness, except for `posteriors`, which is by bandit, and `tasks`.
pub struct StoredFigures {
    pub counts: BTreeMap<String, Counts>,
    pub coverage: BTreeMap<String, f64>,
    pub epochs: BTreeMap<String, Epoch>,
    pub alarms: Vec<Alarm>,
    pub unrecognised: usize,
    pub posteriors: BTreeMap<String, Vec<ArmSummary>>,
    pub stale_repositories: usize,
    pub tasks: BTreeMap<TaskState, TaskTotals>,
}

pub fn gather(store: &Transaction<'_>, rules: Rules<'_>) -> store::Result<StoredFigures> {
    Ok(StoredFigures {
        counts: store.counts()?,
        coverage: store.coverage()?,
        epochs: store.epochs()?,
        alarms: store.open_alarms()?,
        unrecognised: store.unrecognised_logs()?.len(),
        posteriors: Queries::new(store, rules).bandits()?,
        tasks: store.task_totals()?,
        stale_repositories: store.stale_repositories()?.len(),
    })
}
