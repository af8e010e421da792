//! When a session's lines are looked for again.

use std::ops::RangeInclusive;
use std::time::Duration;

use jiff::Timestamp;

use super::record::{Outcome, OutcomeState};
use super::settings::Settings;

/// A closed claim is kept this long, in case the clock that closed it was ahead.
const KEEP_CLOSED: Duration = Duration::from_hours(14 * 24);

/// A claim stays closed if it was closed within these times. An older one is deleted, and one that
/// a wrong clock closed in the future is reopened.
pub fn closed_claims_kept(now: Timestamp) -> RangeInclusive<Timestamp> {
    now.checked_sub(KEEP_CLOSED).unwrap_or(Timestamp::MIN)..=now
}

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
            (OutcomeState::None, _) | (_, Some(1.0)) => Self::Closed,
            (OutcomeState::Known, _) => Self::Rising,
            (OutcomeState::Pending | OutcomeState::Unknown, _) => Self::Open,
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

/// How far a claim has been followed.
#[derive(Clone, Copy, Debug)]
pub struct ClaimProgress {
    /// When its session ended.
    pub ended: Timestamp,
    /// When its repositories were last looked at.
    pub looked: Option<Timestamp>,
    pub stage: Stage,
    /// Its lines have been found in a repository, and are no longer only what the log shows.
    pub is_resolved: bool,
}

impl ClaimProgress {
    /// A claim is due when it is new, when its deadline or its last look has come, and after its
    /// deadline once in each round. An unresolved one need not wait for its deadline.
    pub fn is_due(self, settings: &Settings, round: Round, now: Timestamp) -> bool {
        let round_began = match self.stage {
            Stage::Open => round.open,
            Stage::Rising => round.rising,
            Stage::Closed => return false,
        };
        // A look that lies in the future was dated by a wrong clock.
        let Some(looked) = self.looked.filter(|&looked| looked <= now) else { return true };
        // Looks are stored in whole microseconds, and one that was just made must not seem earlier.
        let has_come_since =
            |time: Timestamp| time <= now && looked.as_microsecond() < time.as_microsecond();
        let deadline = settings.deadline(self.ended);
        let takes_part_in_rounds = deadline <= now || !self.is_resolved;
        (takes_part_in_rounds && has_come_since(round_began))
            || has_come_since(deadline)
            || has_come_since(settings.last_look(self.ended))
    }

    /// Whether the last outcome still stands as long as the default branches have not moved.
    pub fn stands_until_branches_move(self, settings: &Settings, now: Timestamp) -> bool {
        self.stage == Stage::Rising
            && self.looked.is_some_and(|looked| looked <= now)
            && now < settings.last_look(self.ended)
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
        let known =
            |kept| Outcome { state: OutcomeState::Known, kept: Some(kept), ..Outcome::default() };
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

    /// The session ended on day 0, so its deadline is day 3 and its last look day 17.
    fn looked_on(number: i64, stage: Stage) -> ClaimProgress {
        ClaimProgress { ended: day(0), looked: Some(day(number)), stage, is_resolved: true }
    }

    #[test]
    fn a_claim_is_due_at_its_milestones_even_without_a_round() {
        let no_round = Round::immediate(day(0));
        let new = ClaimProgress { looked: None, ..looked_on(0, Stage::Open) };
        for (case, progress, today, is_due) in [
            ("new", new, 0, true),
            ("before its deadline", looked_on(1, Stage::Open), 2, false),
            ("at its deadline", looked_on(1, Stage::Open), 3, true),
            ("looked at since", looked_on(3, Stage::Open), 16, false),
            ("at its last look", looked_on(16, Stage::Rising), 17, true),
            ("looked at in the future", looked_on(2, Stage::Open), 1, true),
            ("closed", looked_on(1, Stage::Closed), 17, false),
        ] {
            assert_eq!(
                progress.is_due(&Settings::default(), no_round, day(today)),
                is_due,
                "{case}"
            );
        }
    }

    #[test]
    fn before_its_deadline_only_an_unresolved_claim_takes_part_in_a_round() {
        let is_due = |is_resolved| {
            let progress = ClaimProgress { is_resolved, ..looked_on(1, Stage::Open) };
            progress.is_due(&Settings::default(), Round::immediate(day(2)), day(2))
        };
        assert_eq!([false, true].map(is_due), [true, false]);
    }

    #[test]
    fn each_stage_has_its_own_round() {
        let round = Round { open: day(6), rising: day(4) };
        let is_due = |stage| looked_on(5, stage).is_due(&Settings::default(), round, day(6));
        assert_eq!([Stage::Open, Stage::Rising].map(is_due), [true, false]);
    }

    #[test]
    fn a_look_that_was_stored_without_its_nanoseconds_is_not_repeated() {
        let now = day(5) + Duration::from_nanos(500);
        assert!(!looked_on(5, Stage::Open).is_due(
            &Settings::default(),
            Round::immediate(now),
            now
        ));
    }

    #[test]
    fn only_a_known_outcome_stands_and_only_until_its_last_look() {
        for (progress, today, stands) in [
            (looked_on(5, Stage::Rising), 6, true),
            (looked_on(5, Stage::Open), 6, false),
            (looked_on(5, Stage::Rising), 4, false),
            (looked_on(5, Stage::Rising), 17, false),
        ] {
            let found = progress.stands_until_branches_move(&Settings::default(), day(today));
            assert_eq!(found, stands, "{progress:?} on day {today}");
        }
    }

    #[test]
    fn a_closed_claim_is_kept_for_two_weeks() {
        assert_eq!(closed_claims_kept(day(20)), day(6)..=day(20));
    }

    #[test]
    fn looks_within_one_period_belong_to_one_round() {
        let round = |time: &str| Round::regular(format!("2026-01-01T{time}Z").parse().unwrap());
        assert_eq!(round("09:10:00"), round("09:19:59"));
        assert_ne!(round("09:10:00").open, round("09:20:00").open);
        assert_eq!(round("09:10:00").rising, round("09:59:59").rising);
    }
}
