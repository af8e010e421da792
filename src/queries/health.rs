//! Whether banditd is keeping what it sees and is told, and whether the fleet is getting work done.
//! `ping`, `status`, `doctor`, the metrics and the dashboard all show this.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::ledger::{FleetPart, FleetProblem};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Health {
    pub ok: bool,
    /// The cause, for each part that is failing.
    pub problems: BTreeMap<Part, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Daemon,
    Config,
    Store,
    Disk,
    Logs,
    Jobs,
    Arms,
    Capacity,
    Tasks,
    Outcomes,
}

impl From<FleetPart> for Part {
    fn from(part: FleetPart) -> Self {
        match part {
            FleetPart::Arms => Self::Arms,
            FleetPart::Capacity => Self::Capacity,
            FleetPart::Tasks => Self::Tasks,
            FleetPart::Outcomes => Self::Outcomes,
        }
    }
}

impl Part {
    pub const ALL: [Self; 10] = [
        Self::Daemon,
        Self::Config,
        Self::Store,
        Self::Disk,
        Self::Logs,
        Self::Jobs,
        Self::Arms,
        Self::Capacity,
        Self::Tasks,
        Self::Outcomes,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Daemon => "daemon",
            Self::Config => "config",
            Self::Store => "store",
            Self::Disk => "disk",
            Self::Logs => "logs",
            Self::Jobs => "jobs",
            Self::Arms => "arms",
            Self::Capacity => "capacity",
            Self::Tasks => "tasks",
            Self::Outcomes => "outcomes",
        }
    }
}

impl Default for Health {
    fn default() -> Self {
        Self { ok: true, problems: BTreeMap::new() }
    }
}

impl Health {
    /// Notes that `part` is failing, if there is a cause. A part keeps the first cause that it
    /// gets.
    pub fn with(mut self, part: Part, cause: Option<String>) -> Self {
        if let Some(cause) = cause {
            self.ok = false;
            self.problems.entry(part).or_insert(cause);
        }
        self
    }

    pub fn with_fleet(self, problems: &[FleetProblem]) -> Self {
        Part::ALL.into_iter().fold(self, |health, part| {
            let own = problems.iter().filter(|problem| Part::from(problem.part) == part);
            health.with(part, own.map(ToString::to_string).reduce(|a, b| format!("{a}. Also, {b}")))
        })
    }

    pub fn with_disk(self, store: &str, is_full: bool) -> Self {
        self.with(Part::Disk, is_full.then(|| format!("the disk that holds {store} is full")))
    }
}
