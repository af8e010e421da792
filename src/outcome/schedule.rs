//! When a session's lines are looked for again.

use std::time::Duration;

use jiff::Timestamp;

use super::{Outcome, Settings, State};

/// A closed claim is kept this long, in case the clock that closed it was ahead.
pub const KEEP_CLOSED: Duration = Duration::from_hours(14 * 24);

/// Where a claim stands after a look.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Its outcome is not known yet.
    Open,
    /// Its outcome is known, and may still rise.
    Rising,
    /// Looking again can change nothing.
    Closed,
}

impl Stage {
    pub fn after(outcome: &Outcome, ended: Timestamp, settings: &Settings, now: Timestamp) -> Self {
        match (outcome.state, outcome.kept) {
            _ if now >= settings.last_look(ended) => Self::Closed,
            (State::None, _) | (_, Some(1.0)) => Self::Closed,
            (State::Known, _) => Self::Rising,
            (State::Pending | State::Unknown, _) => Self::Open,
        }
    }
}

/// The claims of each stage that were last looked at before these times are due again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Round {
    pub open: Timestamp,
    pub rising: Timestamp,
}

impl Round {
    /// Rounds begin on the clock's ten minutes and hours. All claims then fall due together, and
    /// share the work of reading their repositories.
    pub fn regular(now: Timestamp) -> Self {
        let last_multiple = |seconds: i64| {
            let second = now.as_second();
            Timestamp::from_second(second - second.rem_euclid(seconds)).unwrap_or(now)
        };
        Self { open: last_multiple(600), rising: last_multiple(3600) }
    }

    pub fn immediate(now: Timestamp) -> Self {
        Self { open: now, rising: now }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(number: i64) -> Timestamp {
        Timestamp::from_second(number * 86_400).unwrap()
    }

    #[test]
    fn a_claim_is_followed_until_it_is_all_kept_or_given_up() {
        let known = |kept| Outcome { state: State::Known, kept: Some(kept), ..Outcome::default() };
        for (outcome, today, stage) in [
            (Outcome::before_deadline(), 1, Stage::Open),
            (Outcome::nothing(), 1, Stage::Closed),
            (Outcome::unknown("gone"), 16, Stage::Open),
            (Outcome::unknown("gone"), 17, Stage::Closed),
            (known(0.5), 16, Stage::Rising),
            (known(0.5), 17, Stage::Closed),
            (known(1.0), 3, Stage::Closed),
        ] {
            let after = Stage::after(&outcome, day(0), &Settings::default(), day(today));
            assert_eq!(after, stage, "{outcome:?} on day {today}");
        }
    }

    #[test]
    fn looks_within_one_period_belong_to_one_round() {
        let round = |time: &str| Round::regular(format!("2026-01-01T{time}Z").parse().unwrap());
        assert_eq!(round("09:10:00"), round("09:19:59"));
        assert_ne!(round("09:10:00").open, round("09:20:00").open);
        assert_eq!(round("09:10:00").rising, round("09:59:59").rising);
    }
}
