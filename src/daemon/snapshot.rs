//! What the store and the configuration said at the last commit. `select` reads nothing else.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::config::Config;
use crate::ledger::{Alarm, FleetProblem};
use crate::policy::availability::Availability;
use crate::policy::select::SamplerCache;
use crate::policy::{Evidence, lessons};

/// A reader keeps the snapshot that it took, and a commit copies only what a reader still has.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub config: Arc<Config>,
    evidence: Arc<Evidence>,
    /// It belongs to `evidence`, and is replaced whenever that changes.
    samplers: Arc<Mutex<SamplerCache>>,
    pub availability: Arc<Availability>,
    pub lesson_runs: Arc<lessons::Runs>,
    pub alarms: Vec<Alarm>,
    pub fleet_problems: Vec<FleetProblem>,
}

impl Snapshot {
    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    pub fn evidence_mut(&mut self) -> &mut Evidence {
        self.samplers = Arc::default();
        Arc::make_mut(&mut self.evidence)
    }

    pub fn set_evidence(&mut self, evidence: Evidence) {
        self.samplers = Arc::default();
        self.evidence = Arc::new(evidence);
    }

    /// Lends the cache without holding its lock, so that a slow selection delays no other.
    pub fn with_sampler_cache<T>(&self, work: impl FnOnce(&mut SamplerCache) -> T) -> T {
        let mut cache = std::mem::take(&mut *self.samplers.lock());
        let result = work(&mut cache);
        *self.samplers.lock() = cache;
        result
    }
}
