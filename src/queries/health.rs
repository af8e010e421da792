//! Whether banditd is keeping what it sees and is told. `ping`, `status`, `doctor` and the metrics
//! all show this.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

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
}

impl Part {
    pub const ALL: [Self; 6] =
        [Self::Daemon, Self::Config, Self::Store, Self::Disk, Self::Logs, Self::Jobs];

    pub fn name(self) -> &'static str {
        match self {
            Self::Daemon => "daemon",
            Self::Config => "config",
            Self::Store => "store",
            Self::Disk => "disk",
            Self::Logs => "logs",
            Self::Jobs => "jobs",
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

    pub fn with_disk(self, store: &str, is_full: bool) -> Self {
        self.with(Part::Disk, is_full.then(|| format!("the disk that holds {store} is full")))
    }
}
