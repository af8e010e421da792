//! Gathers the stored figures that the metrics publish.

use std::collections::BTreeMap;

use super::answers::Queries;
use super::arms::ArmSummary;
use crate::ledger::epochs::Epoch;
use crate::ledger::overview::Counts;
use crate::ledger::{Alarm, Rules};
use crate::store::{self, Transaction};

/// The maps are by harness, except that `posteriors` is by bandit.
pub struct StoredFigures {
    pub counts: BTreeMap<String, Counts>,
    pub coverage: BTreeMap<String, f64>,
    pub epochs: BTreeMap<String, Epoch>,
    pub alarms: Vec<Alarm>,
    pub unrecognised: usize,
    pub posteriors: BTreeMap<String, Vec<ArmSummary>>,
    pub stale_repositories: usize,
}

pub fn gather(store: &Transaction<'_>, rules: Rules<'_>) -> store::Result<StoredFigures> {
    Ok(StoredFigures {
        counts: store.counts()?,
        coverage: store.coverage()?,
        epochs: store.epochs()?,
        alarms: store.open_alarms()?,
        unrecognised: store.unrecognised_logs()?.len(),
        posteriors: Queries::new(store, rules).bandits()?,
        stale_repositories: store.stale_repositories()?.len(),
    })
}
