//! Where history ends. Sessions that ended before the store was created do not count.

use jiff::Timestamp;

/// What the store knows of its own beginning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    pub created: Timestamp,
    /// The first start asked for earlier sessions to count too.
    pub backfills: bool,
    /// The earliest time that the clock has shown while it stood before `created`.
    pub clock_set_back: Option<Timestamp>,
}

impl Origin {
    /// Sessions that ended before the returned time are history. With backfill, none is.
    pub fn counts_from(self, now: Timestamp) -> Option<Timestamp> {
        if self.backfills {
            return None;
        }
        Some(self.with_clock_at(now).clock_set_back.unwrap_or(self.created))
    }

    /// Notes what the clock shows. While it stands before the store's creation, new sessions are
    /// dated before that too, and must still count.
    pub fn with_clock_at(self, time: Timestamp) -> Self {
        let earliest = self.clock_set_back.map_or(time, |earlier| earlier.min(time));
        Self { clock_set_back: (time < self.created).then_some(earliest), ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn created_at_100() -> Origin {
        Origin { created: at(100), backfills: false, clock_set_back: None }
    }

    #[test]
    fn history_ends_when_the_store_is_created() {
        assert_eq!(created_at_100().counts_from(at(200)), Some(at(100)));
    }

    #[test]
    fn a_store_that_backfills_has_no_history() {
        assert_eq!(Origin { backfills: true, ..created_at_100() }.counts_from(at(200)), None);
    }

    #[test]
    fn history_ends_at_the_earliest_time_that_a_clock_which_is_behind_has_shown() {
        let origin = created_at_100().with_clock_at(at(40)).with_clock_at(at(50));
        assert_eq!(origin.counts_from(at(60)), Some(at(40)));
        assert_eq!(origin.counts_from(at(30)), Some(at(30)));
    }

    #[test]
    fn a_clock_that_has_caught_up_is_forgiven() {
        let behind = created_at_100().with_clock_at(at(40));
        assert_eq!(behind.counts_from(at(100)), Some(at(100)));
        assert_eq!(behind.with_clock_at(at(100)), created_at_100());
    }
}
