//! How often the judge may be asked, and how many sessions may wait for it.

use jiff::Timestamp;

/// When more sessions arrive than the daily cap lets through, the oldest give way.
const LONGEST_QUEUE: i64 = 10_000;
const SECONDS_IN_A_DAY: i64 = 86_400;

/// The oldest ticket that stays in the queue once `newest` has been issued.
pub fn oldest_ticket_kept(newest: i64) -> i64 {
    newest - LONGEST_QUEUE + 1
}

/// How much the judge has been used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JudgeUsage {
    /// The day of the latest request, counted from 1970 in UTC.
    pub day: i64,
    /// How many requests were made on that day.
    pub requests: u32,
    pub paused_until: Timestamp,
}

impl JudgeUsage {
    pub fn requests_today(self, now: Timestamp) -> u32 {
        if self.day == day(now) { self.requests } else { 0 }
    }

    pub fn allows_request(self, daily_cap: u32, now: Timestamp) -> bool {
        self.paused_until <= now && self.requests_today(now) < daily_cap
    }

    pub fn with_request(self, now: Timestamp) -> Self {
        Self { day: day(now), requests: self.requests_today(now).saturating_add(1), ..self }
    }

    pub fn paused_until(self, paused_until: Timestamp) -> Self {
        Self { paused_until, ..self }
    }
}

fn day(time: Timestamp) -> i64 {
    time.as_second().div_euclid(SECONDS_IN_A_DAY)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hour(hours: i64) -> Timestamp {
        Timestamp::from_second(hours * 3600).unwrap()
    }

    #[test]
    fn a_pause_holds_requests_until_it_ends() {
        let usage = JudgeUsage::default().paused_until(hour(2));
        assert!(!usage.allows_request(1, hour(1)));
        assert!(usage.allows_request(1, hour(2)));
    }

    #[test]
    fn the_cap_holds_requests_until_the_next_day() {
        let usage = JudgeUsage::default().with_request(hour(2)).with_request(hour(3));
        assert!(usage.allows_request(3, hour(23)));
        assert!(!usage.allows_request(2, hour(23)));
        assert!(usage.allows_request(2, hour(24)));
    }

    #[test]
    fn each_day_is_counted_from_zero() {
        let usage = JudgeUsage::default().with_request(hour(2)).with_request(hour(25));
        assert_eq!(usage.requests_today(hour(26)), 1);
    }

    #[test]
    fn ten_thousand_sessions_may_wait() {
        assert_eq!([10_000, 10_001].map(oldest_ticket_kept), [1, 2]);
    }
}
