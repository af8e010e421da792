//! Opens an alarm when commits that no session accounts for pile up on one harness.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::alarms::{AlarmKind, Alarms, Onset};
use super::decision::{Decision, Write};
use super::detectors::commits::{self, Accounts, SessionCommits};
use super::detectors::streak::streak;
use super::entry::{Entry, Status};
use super::epochs::Epoch;
use super::settings::Rules;
use crate::repository::{Checkout, ReflogCommit, Seconds};
use crate::sessions::Record;
use crate::util::text::count;

/// Evidence is drawn from this many of the newest sessions.
pub const WINDOW: usize = 300;
/// A session is not compared if more than this many others ended while it ran.
pub const LONGEST_WINDOW: usize = 1200;
/// The seconds before a session whose commits show how often people commit.
pub const LOOK_BACK: i64 = 6 * 3600;

/// The commits since some second, and every session that can have made one of them.
pub struct Window {
    pub from: i64,
    /// Only the newest sessions are evidence for an alarm.
    pub has_newest: bool,
    /// Oldest first.
    pub sessions: Vec<Session>,
    pub commits: Vec<ReflogCommit>,
}

pub struct Session {
    pub entry: Entry,
    pub checkout: Option<Checkout>,
    /// When it was first compared with its reflog.
    pub compared: Option<Timestamp>,
    /// The hashes of the commits that its raw log shows being made.
    pub shown: BTreeSet<String>,
}

pub fn span(record: &Record) -> Seconds {
    record.started.as_second()..=record.ended.as_second()
}

pub fn check(
    window: &Window,
    epochs: &BTreeMap<String, Epoch>,
    alarms: &Alarms,
    rules: Rules<'_>,
) -> Decision {
    let commits_of = |Session { entry, checkout, shown, .. }: &Session| SessionCommits {
        harness: entry.record.harness.clone(),
        span: span(&entry.record),
        checkout: checkout.clone(),
        seen_commits: [&entry.record.signals.commits[..], &entry.record.uncounted_commits].concat(),
        shown: shown.clone(),
    };
    let sessions: Vec<SessionCommits> = window.sessions.iter().map(commits_of).collect();
    let accounts = commits::account(&sessions, &window.commits);
    let mut decision = Decision::of(window.compared().map(|(at, session)| {
        Write::ReflogFinding(session.entry.record.key(), accounts.each[at].finding.clone())
    }));
    let findings = epochs.iter().filter(|_| window.has_newest).filter_map(|(harness, epoch)| {
        let dismissed = alarms.dismissed_at(harness, AlarmKind::Reflog);
        Some((
            harness.as_str(),
            window.finding(&accounts, harness, epoch.number, dismissed, rules)?,
        ))
    });
    decision.add(alarms.raise(AlarmKind::Reflog, findings, rules.now));
    decision
}

impl Window {
    /// The compared sessions that lie wholly inside, with their places.
    fn compared(&self) -> impl Iterator<Item = (usize, &Session)> {
        self.sessions.iter().enumerate().filter(|(_, session)| {
            session.compared.is_some() && session.entry.record.started.as_second() >= self.from
        })
    }

    fn finding(
        &self,
        accounts: &Accounts<'_>,
        harness: &str,
        epoch: u32,
        dismissed: Option<Timestamp>,
        rules: Rules<'_>,
    ) -> Option<String> {
        let is_evidence = |(at, Session { entry, compared, .. }): &(usize, &Session)| {
            at + WINDOW >= self.sessions.len()
                && (&*entry.record.harness, entry.epoch) == (harness, epoch)
                && entry.status() == Status::Graded
                && *compared > dismissed
        };
        let suspects: Vec<usize> = self.compared().filter(is_evidence).map(|(at, _)| at).collect();
        let streak = streak(accounts, &suspects)?;
        Some(format!(
            "the reflog has commits that no session accounts for, made during {}; {}",
            count(streak.sessions, "session"),
            Onset::of(&self.sessions[streak.first].entry.record).describe(rules),
        ))
    }
}
