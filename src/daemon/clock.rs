//! A clock that does not follow a leap forward until the leap has lasted.

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

const SMALLEST_LEAP: SignedDuration = SignedDuration::from_mins(10);
const BELIEVED_AFTER: Duration = Duration::from_hours(1);

pub struct SteadyClock {
    /// The last reading that was believed.
    believed: (Instant, Timestamp),
}

impl SteadyClock {
    pub fn new(instant: Instant, shown: Timestamp) -> Self {
        Self { believed: (instant, shown) }
    }

    /// The time, given what the system's clock shows at `instant`.
    pub fn read(&mut self, instant: Instant, shown: Timestamp) -> Timestamp {
        let elapsed = instant - self.believed.0;
        let expected = self.believed.1.checked_add(elapsed).unwrap_or(shown);
        if shown.duration_since(expected) > SMALLEST_LEAP && elapsed < BELIEVED_AFTER {
            return expected;
        }
        self.believed = (instant, shown);
        shown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leap_is_believed_only_if_it_lasts() {
        let start = Instant::now();
        let minutes = Duration::from_mins;
        let mut clock = SteadyClock::new(start, Timestamp::UNIX_EPOCH);
        let readings = [(1, 1), (2, 9002), (3, 3), (4, 9004), (62, 9062), (64, 9064)].map(
            |(elapsed, shown)| {
                clock
                    .read(start + minutes(elapsed), Timestamp::UNIX_EPOCH + minutes(shown))
                    .as_second()
                    / 60
            },
        );
        assert_eq!(readings, [1, 2, 3, 4, 62, 9064]);
    }
}
