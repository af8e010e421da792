//! The time in which a session ran.

use jiff::Timestamp;

use crate::repository::Seconds;

#[derive(Clone, Copy)]
pub struct Period {
    pub started: Timestamp,
    pub ended: Timestamp,
}

impl Period {
    /// Git rounds down to whole seconds, and may have finished just after the log's last record.
    pub(super) fn seconds(self) -> Seconds {
        self.started.as_second()..=self.ended.as_second() + 1
    }

    /// Whether `second` is within a day of it.
    pub(super) fn is_near(self, second: i64) -> bool {
        const DAY: i64 = 86_400;
        (self.started.as_second() - DAY..=self.ended.as_second() + DAY).contains(&second)
    }
}
