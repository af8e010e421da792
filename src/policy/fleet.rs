//! The operator's limits for the fleet as a whole.

use std::num::NonZeroUsize;

use serde::Deserialize;

use crate::util::bounded::{Fraction, Span};

/// The `[fleet]` table of the configuration.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fleet {
    /// Arms are left alone once this share of a quota is used, unless their account has its own.
    pub quota_share: Fraction,
    /// The fleet is unhealthy once no arm has been free for this long.
    pub stalled_after: Span,
    /// It is unhealthy too once so many tasks in a row have gone unsolved.
    pub unsolved_tasks: NonZeroUsize,
}

impl Default for Fleet {
    fn default() -> Self {
        Self {
            quota_share: Fraction(0.9),
            stalled_after: Span::seconds(3600),
            unsolved_tasks: NonZeroUsize::MIN.saturating_add(5),
        }
    }
}
