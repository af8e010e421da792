//! Grading events, as subscribers get them and as people read them.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::record::ListedSession;
use crate::ledger::{Alarm, Event, FleetProblem, Status};
use crate::policy::Names;
use crate::queries::tasks::{ListedAttempt, ListedTask};
use crate::report::tasks;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Notice {
    Graded(ListedSession),
    Held(ListedSession),
    Excluded(ListedSession),
    /// It is known how much of a session was kept, or that this cannot be told.
    Outcome(ListedSession),
    /// A session that had a grade has another one.
    Revised {
        previous_grade: Option<f64>,
        #[serde(flatten)]
        session: ListedSession,
    },
    /// A judge and the grade are far apart on one session.
    Gap {
        harness: String,
        session: String,
        grade: f64,
        score: f64,
        judge: String,
    },
    /// One of a task's attempts has its verdict.
    Attempt {
        task: String,
        #[serde(flatten)]
        attempt: ListedAttempt,
    },
    /// A task was solved or given up.
    Task(ListedTask),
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stamped {
    pub time: Timestamp,
    #[serde(flatten)]
    pub notice: Notice,
}

impl Notice {
    pub fn of(event: Event, names: &Names) -> Self {
        match event {
            Event::Verdict(entry) => match entry.status() {
                Status::Held => Self::Held(ListedSession::of(*entry, names)),
                Status::Excluded => Self::Excluded(ListedSession::of(*entry, names)),
                Status::Graded | Status::Live => Self::Graded(ListedSession::of(*entry, names)),
            },
            Event::Revised { previous_grade, entry } => {
                Self::Revised { previous_grade, session: ListedSession::of(*entry, names) }
            }
            Event::Gap { key, grade, score } => Self::Gap {
                harness: key.harness,
                session: key.session,
                grade,
                score: score.score,
                judge: score.judge,
            },
            Event::Outcome(entry) => Self::Outcome(ListedSession::of(*entry, names)),
            Event::Checked { task, attempt } => Self::Attempt { task, attempt: (*attempt).into() },
            Event::TaskEnded(task) => Self::Task((*task).into()),
            Event::Alarm(alarm) => Self::Alarm(alarm),
            Event::Dismissed(alarm) => Self::Dismissed(alarm),
            Event::Unhealthy(problem) => Self::Unhealthy(problem),
            Event::Mended(problem) => Self::Mended(problem),
            Event::Fix { harness, epoch, note } => Self::Fix { harness, epoch, note },
        }
    }

    pub fn is_warning(&self) -> bool {
        matches!(self, Self::Held(_) | Self::Gap { .. } | Self::Alarm(_) | Self::Unhealthy(_))
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Graded(session) => formatter.write_str(&session.row().event_line("graded", None)),
            Self::Held(session) => formatter.write_str(&session.row().event_line("held", None)),
            Self::Excluded(session) => {
                formatter.write_str(&session.row().event_line("excluded", None))
            }
            Self::Revised { previous_grade, session } => {
                formatter.write_str(&session.row().event_line("revised", *previous_grade))
            }
            Self::Gap { harness, session, grade, score, judge } => {
                write!(
                    formatter,
                    "{:<8} {harness} {session} grade={grade:.2} score={score:.2} judge={judge}",
                    "gap"
                )
            }
            Self::Outcome(session) => formatter.write_str(&session.row().outcome_line()),
            Self::Attempt { task, attempt } => {
                formatter.write_str(&tasks::attempt_line(task, attempt))
            }
            Self::Task(task) => formatter.write_str(&tasks::task_line(task)),
            Self::Alarm(alarm) => alarm.fmt(formatter),
            Self::Unhealthy(problem) => write!(formatter, "unhealthy {problem}"),
            Self::Mended(problem) => write!(formatter, "{:<8} {}", "mended", problem.cause),
            Self::Dismissed(alarm) => {
                write!(formatter, "dismissed alarm {} on {}", alarm.id, alarm.harness)
            }
            Self::Fix { harness, epoch, note } => {
                write!(formatter, "{:<8} {harness} epoch={epoch}", "fix")?;
                note.iter().try_for_each(|note| write!(formatter, " ({note})"))
            }
        }
    }
}
