//! Turns the parameters of the methods that only read into queries, and their errors back.

use super::error::Error;
use super::methods::{Arms, Sessions, Tasks};
use crate::queries::arms::EvidenceFilter;
use crate::queries::tasks::TaskFilter;
use crate::queries::{self, SessionFilter};

impl Arms {
    pub fn filter(&self) -> EvidenceFilter<'_> {
        EvidenceFilter {
            bandit: &self.bandit,
            context: self.context.as_deref(),
            since: self.since.map(|since| since.0),
        }
    }
}

impl Sessions {
    pub fn filter(&self) -> SessionFilter<'_> {
        SessionFilter {
            harness: self.harness.as_deref(),
            arm: self.arm.as_deref(),
            status: self.status,
            since: self.since.map(|since| since.0),
            limit: self.limit,
        }
    }
}

impl Tasks {
    pub fn filter(&self) -> TaskFilter {
        TaskFilter {
            since: self.since.map(|since| since.0),
            solved: self.solved,
            limit: self.limit,
        }
    }
}

impl From<queries::Error> for Error {
    fn from(error: queries::Error) -> Self {
        match error {
            queries::Error::Store(error) => error.into(),
            queries::Error::UnknownHarness { .. } => Self::parameter("harness", error),
        }
    }
}
