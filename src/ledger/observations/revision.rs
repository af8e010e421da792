//! One row that is appended to the observations.

use jiff::Timestamp;

use crate::policy::Change;
use crate::sessions::SessionKey;

/// Where an observation comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Grade(SessionKey),
    /// A person settled the session.
    Override(SessionKey),
    /// A caller gave it. A later reward with the same key replaces it.
    Reward {
        key: Option<String>,
    },
}

/// Later knowledge: an observation is added, replaced or withdrawn.
#[derive(Clone, Debug, PartialEq)]
pub struct Revision {
    pub kind: Kind,
    pub at: Timestamp,
    pub change: Change,
}
