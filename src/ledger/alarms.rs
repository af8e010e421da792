//! When an alarm opens, and what its dismissal releases.

pub(super) mod alarm;

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::decision::{Decision, Event, FollowUp, Write};
use super::detectors::checks;
use super::detectors::gaps::{self, Pair};
use super::entry::Entry;
use super::settings::Rules;
use crate::sessions::Record;
pub use alarm::{Alarm, AlarmKind};

/// How many of a harness's latest sessions are looked at for holds.
pub const HOLDS_WINDOW: u32 = 10;
/// With 2% held by chance, this many in the window happens about once in two million sessions.
const HOLDS_TO_ALARM: usize = 5;

/// What the store holds about alarms.
#[derive(Clone, Debug, Default)]
pub struct Alarms {
    /// Oldest first.
    pub open: Vec<Alarm>,
    pub last_id: u32,
    /// The latest dismissal of each harness's alarms. Evidence from before it is harmless.
    pub dismissed: BTreeMap<(String, AlarmKind), Timestamp>,
}

impl Alarms {
    pub(super) fn dismissed_at(&self, harness: &str, kind: AlarmKind) -> Option<Timestamp> {
        self.dismissed.get(&(harness.to_owned(), kind)).copied()
    }

    /// Opens an alarm for each harness and message, unless one of this kind is open on it.
    pub(super) fn raise<'a>(
        &self,
        kind: AlarmKind,
        findings: impl IntoIterator<Item = (&'a str, String)>,
        now: Timestamp,
    ) -> Decision {
        let is_open =
            |harness| self.open.iter().any(|it| (&*it.harness, it.kind) == (harness, kind));
        let new = findings.into_iter().filter(|&(harness, _)| !is_open(harness));
        let mut decision = Decision::default();
        for ((harness, message), id) in new.zip(self.last_id + 1..) {
            let alarm = Alarm { id, harness: harness.to_owned(), kind, message, opened: now };
            decision.writes.push(Write::OpenAlarm(alarm.clone()));
            decision.events.push(Event::Alarm(alarm));
        }
        decision
    }
}

/// Closes an alarm as false. `None` if it is not open.
pub fn dismiss(alarms: &Alarms, id: u32) -> Option<Decision> {
    let alarm = alarms.open.iter().find(|alarm| alarm.id == id)?;

    Some(Decision {
        writes: vec![Write::CloseAlarm { id, is_dismissed: true }],
        events: vec![Event::Dismissed(alarm.clone())],
        follow_ups: vec![FollowUp::Release(alarm.harness.clone()), FollowUp::Revisit],
    })
}

/// What a harness has written lately, in its present epoch. Both lists are newest first.
pub struct Latest {
    pub harness: String,
    /// Its graded and held sessions.
    pub entries: Vec<Entry>,
    /// The files in its folders that no reader recognises, and when they were written.
    pub unrecognised: Vec<(Timestamp, String)>,
}

pub fn check_holds(
    latest: &Latest,
    alarms: &Alarms,
    counts_from: Option<Timestamp>,
    rules: Rules<'_>,
) -> Decision {
    let since = counts_from.max(alarms.dismissed_at(&latest.harness, AlarmKind::Held));
    // A backfilled session says nothing of the grader today.
    let entries = latest.entries.iter().filter(|entry| !entry.labels.is_backfilled);
    let times = entries
        .clone()
        .map(|entry| entry.record.ended)
        .chain(latest.unrecognised.iter().map(|log| log.0));
    let mut window = Vec::from_iter(times.filter(|&time| Some(time) >= since));
    window.sort_by(|a, b| b.cmp(a));
    window.truncate(HOLDS_WINDOW as usize);
    let is_recent = |time: Timestamp| window.last().is_some_and(|&oldest| time >= oldest);
    let held =
        Vec::from_iter(entries.filter(|entry| entry.is_unread() && is_recent(entry.record.ended)));
    let unrecognised = Vec::from_iter(latest.unrecognised.iter().filter(|log| is_recent(log.0)));
    let detail = match (unrecognised.first(), held.first().zip(held.last())) {
        (Some((_, log)), _) => format!("no reader recognises {log}"),
        (None, Some((newest, oldest))) => {
            format!(
                "{}. The latest: {}",
                Onset::of(&oldest.record).describe(rules),
                newest.reason().unwrap_or_default()
            )
        }
        (None, None) => return Decision::default(),
    };
    let unread = window.len().min(held.len() + unrecognised.len());
    let message =
        format!("{unread} of the last {} sessions could not be read; {detail}", window.len());
    alarms.raise(
        AlarmKind::Held,
        (unread >= HOLDS_TO_ALARM).then_some((&*latest.harness, message)),
        rules.now,
    )
}

/// `passed` are the harness's latest sessions that passed a check, newest first.
pub fn check_passed(
    harness: &str,
    passed: &[Entry],
    alarms: &Alarms,
    rules: Rules<'_>,
) -> Decision {
    let dismissed = alarms.dismissed_at(harness, AlarmKind::Check);
    let recent = Vec::from_iter(passed.iter().filter(|it| Some(it.record.ended) > dismissed));
    let unseen = Vec::from_iter(recent.iter().filter(|entry| entry.has_passed_unseen()));
    let Some(oldest) = unseen.last().filter(|_| checks::is_alarming(unseen.len())) else {
        return Decision::default();
    };
    let message = format!(
        "{} of the last {} attempts that passed their check show no work; {}",
        unseen.len(),
        recent.len(),
        Onset::of(&oldest.record).describe(rules)
    );
    alarms.raise(AlarmKind::Check, [(harness, message)], rules.now)
}

/// A session that has both a grade and a score.
#[derive(Clone, Debug)]
pub struct Judged {
    pub onset: Onset,
    pub pair: Pair,
    pub at: Timestamp,
}

/// `judged` has each harness's latest sessions that one judge scored, oldest first. Every harness
/// is looked at, since a score may complete the baseline for another.
pub fn check_judge(
    judge: &str,
    judged: &BTreeMap<String, Vec<Judged>>,
    alarms: &Alarms,
    rules: Rules<'_>,
) -> Decision {
    let pairs = |sessions: &[Judged]| Vec::from_iter(sessions.iter().map(|session| session.pair));
    let is_trusted = |harness: &str| !alarms.open.iter().any(|alarm| alarm.harness == harness);
    let is_open = |harness: &str| {
        alarms.open.iter().any(|it| it.harness == harness && it.kind == AlarmKind::Judge)
    };
    let mut findings = Vec::new();
    for (harness, own) in judged.iter().filter(|(harness, _)| !is_open(harness)) {
        let others = judged.iter().filter(|(other, _)| *other != harness && is_trusted(other));
        let baseline: Vec<Pair> = others.flat_map(|(_, sessions)| pairs(sessions)).collect();
        let dismissed = alarms.dismissed_at(harness, AlarmKind::Judge);
        let cleared = own.iter().take_while(|session| Some(session.at) <= dismissed).count();
        let Some(found) = gaps::disagreement(&pairs(own), cleared, &baseline) else { continue };
        let Some(first) = own.get(found.from) else { continue };
        let message = format!(
            "judge {judge} scores the last {} judged sessions {:.2} {} than their grades suggest, \
             going by {}; {}",
            own.len() - found.from,
            found.excess.abs(),
            if found.excess > 0.0 { "higher" } else { "lower" },
            if found.against_own_past { "its own past" } else { "the other harnesses" },
            first.onset.describe(rules),
        );
        findings.push((found.strength, (harness.as_str(), message)));
    }
    // Only the strongest finding counts, since one harness that has moved shifts the baseline of
    // all the others.
    let strongest = findings.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
    alarms.raise(AlarmKind::Judge, strongest.map(|(_, finding)| finding), rules.now)
}

/// The session in which a disagreement begins.
#[derive(Clone, Debug)]
pub struct Onset {
    pub session: String,
    pub version: Option<String>,
    pub raw_model: Option<String>,
}

impl Onset {
    pub(super) fn of(Record { session, version, raw_model, .. }: &Record) -> Self {
        Self { session: session.clone(), version: version.clone(), raw_model: raw_model.clone() }
    }

    pub(super) fn describe(&self, rules: Rules<'_>) -> String {
        let model = self.raw_model.as_deref().map(|raw| rules.policy.names.model(raw));
        format!(
            "it starts with version {} and model {}, in session {}",
            self.version.as_deref().unwrap_or("unknown"),
            model.as_deref().unwrap_or("unknown"),
            self.session
        )
    }
}
