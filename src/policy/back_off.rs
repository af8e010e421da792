//! How long an arm cools down after errors.

use std::time::Duration;

use serde::Deserialize;

use crate::util::bounded::Span;

/// The `[cooldown]` table of the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BackOff {
    pub first: Span,
    pub longest: Span,
}

impl Default for BackOff {
    fn default() -> Self {
        Self { first: Span::seconds(5 * 60), longest: Span::seconds(6 * 3600) }
    }
}

impl BackOff {
    pub(super) fn after(self, earlier_errors: u32) -> Duration {
        self.first.0.saturating_mul(2_u32.saturating_pow(earlier_errors)).min(self.longest.0)
    }
}
