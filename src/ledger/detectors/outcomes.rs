//! Whether a harness's outcomes can be believed. A reader that misses edits would otherwise look
//! like an arm whose work is thrown away.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::ledger::alarms::{AlarmKind, Alarms};
use crate::ledger::decision::Decision;
use crate::ledger::settings::Rules;
use crate::outcome::{Explained, OutcomeState, Settings};
use crate::util::text::percent;

/// How many of a harness's latest sessions are looked at.
pub const WINDOW: usize = 400;
/// The lengths of the latest stretches that are compared with what came before.
const STRETCHES: [usize; 3] = [10, 20, 40];
const LEAST_BASELINE: usize = 10;
const LEAST_DROP: f64 = 0.4;
/// The log of how much likelier two shares must make the sessions than one does.
const LEAST_EVIDENCE: f64 = 10.0;

/// What a session must show for its harness's outcomes to be believed.
#[derive(Clone, Copy, Debug)]
pub enum Criterion {
    /// Its logged edits have at least half the lines of its own commits.
    Explained,
    /// Its outcome is known.
    Known,
}

/// What the criteria need to know of a session.
#[derive(Clone, Copy, Debug)]
pub struct SessionOutcome {
    pub ended: Timestamp,
    pub epoch: u32,
    pub is_backfilled: bool,
    pub is_graded: bool,
    pub state: Option<OutcomeState>,
    pub explained: Option<Explained>,
}

pub struct HarnessOutcomes {
    /// The harness's present epoch.
    pub epoch: u32,
    /// Its latest sessions, newest first.
    pub sessions: Vec<SessionOutcome>,
}

impl Criterion {
    pub const ALL: [Self; 2] = [Self::Explained, Self::Known];

    /// The criterion applies to the sessions that ended by the returned time.
    pub fn applies_until(self, settings: &Settings, now: Timestamp) -> Timestamp {
        match self {
            Self::Explained => Timestamp::MAX,
            Self::Known => settings.due_if_ended_by(now),
        }
    }

    /// Returns `None` if the session is no evidence either way.
    fn is_met_by(self, session: &SessionOutcome) -> Option<bool> {
        if !session.is_graded {
            return None;
        }
        match self {
            Self::Explained => session.explained.map(|lines| 2 * lines.logged >= lines.committed),
            Self::Known => match session.state? {
                OutcomeState::Known => Some(true),
                OutcomeState::Unknown => Some(false),
                OutcomeState::Pending | OutcomeState::None => None,
            },
        }
    }

    fn results(self, sessions: &[SessionOutcome]) -> impl Iterator<Item = bool> {
        sessions.iter().filter_map(move |session| self.is_met_by(session))
    }

    fn describe(self) -> &'static str {
        match self {
            Self::Explained => "that made commits show those commits' lines in their logs",
            Self::Known => "that changed something have a known outcome",
        }
    }
}

/// Opens an alarm on each harness whose latest sessions meet the criterion far less often than
/// usual.
pub fn check(
    criterion: Criterion,
    harnesses: &BTreeMap<String, HarnessOutcomes>,
    alarms: &Alarms,
    counts_from: Option<Timestamp>,
    rules: Rules<'_>,
) -> Decision {
    let mut findings = Vec::new();
    for (harness, own) in harnesses {
        let since = counts_from.max(alarms.dismissed_at(harness, AlarmKind::Outcome));
        let is_fresh = |session: &&SessionOutcome| {
            session.epoch == own.epoch && !session.is_backfilled && Some(session.ended) > since
        };
        let evidence = own.sessions.iter().filter(|session| criterion.is_met_by(session).is_some());
        let fresh = evidence.take_while(is_fresh).count();
        let others: Vec<bool> = harnesses
            .iter()
            .filter(|(other, _)| *other != harness)
            .flat_map(|(_, other)| criterion.results(&other.sessions))
            .collect();
        let own: Vec<bool> = criterion.results(&own.sessions).collect();
        if let Some((sessions, share, usual)) = drop_in(&own, fresh, &others) {
            let message = format!(
                "{} of the last {sessions} sessions {}, against {} as a rule; \
                 its outcomes do not count",
                percent(share),
                criterion.describe(),
                percent(usual)
            );
            findings.push((harness.as_str(), message));
        }
    }
    alarms.raise(AlarmKind::Outcome, findings, rules.now)
}

/// Finds a stretch within the first `fresh` results that falls short of the usual share, and
/// returns its length, its share and the usual one. The usual share is that of the harness's own
/// past, or the other harnesses' where it has too little.
fn drop_in(own: &[bool], fresh: usize, others: &[bool]) -> Option<(usize, f64, f64)> {
    let share = |trials: &[bool]| {
        trials.iter().filter(|&&passed| passed).count() as f64 / trials.len() as f64
    };
    let fit = |trials: &[bool]| {
        let p = share(trials);
        trials.len() as f64
            * [p, 1.0 - p].into_iter().filter(|&p| p > 0.0).map(|p| p * p.ln()).sum::<f64>()
    };
    STRETCHES.into_iter().filter(|&length| length <= fresh).find_map(|length| {
        let (latest, past) = own.split_at(length);
        let usual = [past, others].into_iter().find(|usual| usual.len() >= LEAST_BASELINE)?;
        let evidence = fit(latest) + fit(usual) - fit(&[latest, usual].concat());
        (share(usual) - share(latest) >= LEAST_DROP && evidence >= LEAST_EVIDENCE)
            .then(|| (length, share(latest), share(usual)))
    })
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// After how many sessions at the second share the alarm opens.
    fn alarm_after(seed: u64, before: f64, after: f64, sessions: usize) -> Option<usize> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut own = Vec::from_iter((0..100).map(|_| random.random_bool(before)));
        (1..=sessions).find(|_| {
            own.insert(0, random.random_bool(after));
            own.truncate(WINDOW);
            drop_in(&own, own.len(), &[]).is_some()
        })
    }

    fn graded(state: OutcomeState) -> SessionOutcome {
        SessionOutcome {
            ended: Timestamp::UNIX_EPOCH,
            epoch: 1,
            is_backfilled: false,
            is_graded: true,
            state: Some(state),
            explained: None,
        }
    }

    #[test]
    fn only_known_and_unknown_outcomes_are_evidence_of_how_many_are_known() {
        let states =
            [OutcomeState::Known, OutcomeState::Unknown, OutcomeState::Pending, OutcomeState::None];
        let results = states.map(|state| Criterion::Known.is_met_by(&graded(state)));
        assert_eq!(results, [Some(true), Some(false), None, None]);
    }

    #[test]
    fn commits_are_explained_by_half_their_lines() {
        let is_met = |logged| {
            let explained = Some(Explained { committed: 10, logged });
            Criterion::Explained
                .is_met_by(&SessionOutcome { explained, ..graded(OutcomeState::Known) })
        };
        assert_eq!([4, 5].map(is_met), [Some(false), Some(true)]);
    }

    #[test]
    fn a_session_that_is_not_graded_is_no_evidence() {
        let held = SessionOutcome { is_graded: false, ..graded(OutcomeState::Unknown) };
        assert_eq!(Criterion::Known.is_met_by(&held), None);
    }

    #[test]
    fn going_blind_opens_an_alarm_soon() {
        assert!((0..50).all(|seed| alarm_after(seed, 0.85, 0.0, 15).is_some()));
    }

    #[test]
    fn chance_opens_no_alarm() {
        assert!((0..20).all(|seed| alarm_after(seed, 0.85, 0.85, 500).is_none()));
    }

    #[test]
    fn a_new_harness_is_compared_with_the_others() {
        assert_eq!(drop_in(&[false; 10], 10, &[true; 30]), Some((10, 0.0, 1.0)));
    }

    #[test]
    fn a_stretch_must_be_wholly_fresh() {
        assert_eq!(drop_in(&[false; 10], 9, &[true; 30]), None);
    }

    #[test]
    fn a_lone_harness_that_never_did_better_gets_no_alarm() {
        assert_eq!(drop_in(&[false; 40], 40, &[]), None);
    }
}
