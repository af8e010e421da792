//! Whether a harness's outcomes can be believed. A reader that misses edits would otherwise look
//! like an arm whose work is thrown away.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::ledger::alarms::Alarms;
use crate::ledger::{AlarmKind, Decision, Rules};
use crate::util::text::percent;

/// How many of a harness's latest sessions are looked at.
pub const WINDOW: usize = 400;
/// The lengths of the latest stretches that are compared with what came before.
const STRETCHES: [usize; 3] = [10, 20, 40];
const LEAST_BASELINE: usize = 10;
const LEAST_DROP: f64 = 0.4;
/// The log of how much likelier two shares must make the sessions than one does.
const LEAST_EVIDENCE: f64 = 10.0;

/// What a session must show for its harness to be believed.
#[derive(Clone, Copy)]
pub enum Sign {
    /// Its outcome is known. Only sessions past their deadline are asked.
    Known,
    /// Its logged edits have at least half the lines of its own commits.
    Explained,
}

pub struct Trial {
    pub ended: Timestamp,
    /// 0 if it was backfilled.
    pub epoch: u32,
    pub passed: bool,
}

/// A harness's present epoch, and its sessions, newest first.
pub type Trials = BTreeMap<String, (u32, Vec<Trial>)>;

pub fn check(
    sign: Sign,
    trials: &Trials,
    alarms: &Alarms,
    counts_from: Option<Timestamp>,
    rules: Rules<'_>,
) -> Decision {
    let passes = |trials: &[Trial]| Vec::from_iter(trials.iter().map(|trial| trial.passed));
    let findings = trials.iter().filter_map(|(harness, (epoch, own))| {
        let since = counts_from.max(alarms.dismissed_at(harness, AlarmKind::Outcome));
        let fresh = own.iter().take_while(|it| it.epoch == *epoch && Some(it.ended) > since).count();
        let others = trials.iter().filter(|(other, _)| *other != harness).flat_map(|(_, (_, theirs))| passes(theirs));
        let (sessions, now, usual) = drop_in(&passes(own), fresh, &Vec::from_iter(others))?;
        let what = match sign {
            Sign::Known => "that changed something have a known outcome",
            Sign::Explained => "that made commits show those commits' lines in their logs",
        };
        Some((harness.as_str(), format!("{} of the last {sessions} sessions {what}, against {} as a rule; its outcomes do not count", percent(now), percent(usual))))
    });
    alarms.raise(AlarmKind::Outcome, findings, rules.now)
}

/// The length and share of a stretch, within the first `fresh`, that falls short of the usual share.
/// That is the harness's own past, or the others' where it has too little.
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

    #[test]
    fn going_blind_opens_an_alarm_soon_and_chance_does_not() {
        assert!((0..50).all(|seed| alarm_after(seed, 0.85, 0.0, 15).is_some()));
        assert!((0..20).all(|seed| alarm_after(seed, 0.85, 0.85, 500).is_none()));
    }

    #[test]
    fn a_new_harness_is_compared_with_the_others_and_a_lone_one_with_nothing() {
        assert_eq!(drop_in(&[false; 10], 10, &[true; 30]), Some((10, 0.0, 1.0)));
        assert_eq!(drop_in(&[false; 10], 9, &[true; 30]), None);
        assert_eq!(drop_in(&[false; 40], 40, &[]), None);
    }
}
