//! What the rules decide.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::alarms::alarm::Alarm;
use super::detectors::commits::ReflogFinding;
use super::entry::{Entry, Finish};
use super::fleet_problem::FleetProblem;
use super::imports::import::Import;
use super::observations::revision::Revision;
use super::score::Score;
use super::selected::Selected;
use crate::outcome::Changes;
use crate::policy::accounts::Expense;
use crate::policy::availability::{Disabled, Outage};
use crate::policy::quota::QuotaReport;
use crate::runs;
use crate::sessions::SessionKey;

#[derive(Debug, Default)]
#[must_use]
pub struct Decision {
    /// To be committed together, in this order.
    pub writes: Vec<Write>,
    /// To be announced once they are.
    pub events: Vec<Event>,
    /// To be decided next, in the same transaction, since they need more than was loaded.
    pub follow_ups: Vec<FollowUp>,
}

impl Decision {
    pub fn of(writes: impl IntoIterator<Item = Write>) -> Self {
        Self { writes: writes.into_iter().collect(), ..Self::default() }
    }

    pub(super) fn add(&mut self, other: Self) {
        self.writes.extend(other.writes);
        self.events.extend(other.events);
        self.follow_ups.extend(other.follow_ups);
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Write {
    Entry(Box<Entry>),
    /// It turned out to be no session.
    Forget(SessionKey),
    /// Our own reading takes the place of an imported one, and inherits its scores.
    ReplaceImported {
        imported: SessionKey,
        by: SessionKey,
    },
    /// The session's parts, as they are now, need no further decision.
    Settled(SessionKey),
    /// They must be decided on again, when sessions are next revisited.
    Unsettled(SessionKey),
    Observation(Revision),
    Score(SessionKey, Score),
    /// A selection whose attempts have changed.
    Attempts(Box<Selected>),
    Task(Box<runs::Task>),
    /// A pick turned out to run this arm.
    Ran {
        pick: String,
        ran: String,
        at: Timestamp,
    },
    Expense(SessionKey, Expense),
    Quota(QuotaReport),
    /// The operator wants this arm to run, whatever was said of its quota.
    ForgetQuota(String),
    /// All that are open now.
    FleetProblems(Vec<FleetProblem>),
    QueueForJudge(SessionKey),
    UnqueueForJudge(SessionKey),
    QueueForReflog(SessionKey),
    /// What is to be followed into its repositories, in place of anything earlier.
    Claim(SessionKey, Option<Box<Changes>>),
    ReflogFinding(SessionKey, ReflogFinding),
    OpenAlarm(Alarm),
    CloseAlarm {
        id: u32,
        is_dismissed: bool,
    },
    OpenEpoch {
        harness: String,
        epoch: u32,
        grader: Value,
        note: Option<String>,
        /// Its arms are to be measured afresh.
        is_fix: bool,
    },
    /// A changed reader must look again at what is not yet graded, or was not recognised.
    ReadAgain {
        harness: String,
    },
    Backfill(bool),
    /// What ends after this time is no history.
    CountFrom(Timestamp),
    /// A session's `number`th provider error.
    Outage {
        key: SessionKey,
        number: u64,
        outage: Outage,
    },
    Recovery {
        arm: String,
        at: Timestamp,
    },
    /// Moves every outage and recovery into the past.
    BackdateAvailability(SignedDuration),
    Disable(Disabled),
    Enable(Disabled),
    Import {
        import: Import,
        replaces: Option<i64>,
    },
}

impl Write {
    /// Records an event in a selection's attempts, if it changes anything.
    pub fn after(selected: &Selected, event: runs::Event<'_>) -> Option<Self> {
        Self::after_each(selected, [event])
    }

    pub(super) fn after_each<'a>(
        selected: &Selected,
        events: impl IntoIterator<Item = runs::Event<'a>>,
    ) -> Option<Self> {
        let mut changed = selected.clone();
        for event in events {
            changed.attempts.apply(event);
        }
        (changed.attempts != selected.attempts).then(|| Self::Attempts(Box::new(changed)))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// A session has its first verdict, or is held or excluded.
    Verdict(Box<Entry>),
    /// A session that had a verdict has another grade.
    Revised {
        previous_grade: Option<f64>,
        entry: Box<Entry>,
    },
    /// A judge and the grade are far apart on one session.
    Gap {
        key: SessionKey,
        grade: f64,
        score: Score,
    },
    /// It is now known how much of a session was kept, or that this cannot be told.
    Outcome(Box<Entry>),
    /// One of a task's attempts has its verdict.
    Checked {
        task: String,
        attempt: Box<runs::TaskAttempt>,
    },
    /// A task was solved or given up.
    TaskEnded(Box<runs::Task>),
    Alarm(Alarm),
    Dismissed(Alarm),
    Unhealthy(FleetProblem),
    /// This problem is over.
    Mended(FleetProblem),
    /// An epoch was opened.
    Fix {
        harness: String,
        epoch: u32,
        note: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum FollowUp {
    /// Ask [`alarms::check_holds`](super::alarms::check_holds) about this harness.
    CheckHolds(String),
    /// Ask [`alarms::check_passed`](super::alarms::check_passed) about this harness.
    CheckPassed(String),
    /// Ask [`alarms::check_judge`](super::alarms::check_judge) about this score's judge.
    CheckJudge(Score),
    /// Tell each session of this harness whose grade or outcome is held that an alarm was dismissed.
    Release(String),
    /// Ask [`selections::finish`](super::selections::finish) about this selection and session.
    FinishAttempt(u64, SessionKey, Box<Finish>),
    /// Decide again on the sessions that were left unsettled.
    Revisit,
    /// The evidence in memory cannot follow the writes one by one, and must be loaded anew.
    ReloadEvidence,
}
