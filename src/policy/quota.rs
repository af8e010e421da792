//! What a harness's log says of its subscription's quota.

use std::time::Duration;

use jiff::Timestamp;

use crate::sessions::event::QuotaWindow;

/// A window whose end and length are not logged is taken to last this long.
const USUAL_WINDOW: Duration = Duration::from_hours(5);

#[derive(Clone, Debug, PartialEq)]
pub struct QuotaReport {
    /// The arm whose session reported it, as it was spelled.
    pub arm: String,
    pub at: Timestamp,
    pub windows: Vec<QuotaWindow>,
}

impl QuotaReport {
    /// Of the windows that are used up to `share` or beyond, the one that is reset last, and when.
    pub(super) fn used_up(&self, share: f64) -> Option<(Timestamp, QuotaWindow)> {
        let reset = |window: &QuotaWindow| {
            let minutes = |minutes: u64| Duration::from_secs(minutes.saturating_mul(60));
            let length = window.minutes.map_or(USUAL_WINDOW, minutes);
            Some((window.resets.or(self.at.checked_add(length).ok())?, *window))
        };
        let used_up = self.windows.iter().filter(|window| window.used_percent / 100.0 >= share);
        used_up.filter_map(reset).max_by_key(|(reset, _)| *reset)
    }
}
