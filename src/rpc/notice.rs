//! Grading events, as subscribers get them and as people read them.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ledger::audit::Alarm;
use crate::sessions::Status;
use crate::store::Entry;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Notice {
    Graded(Entry),
    Held(Entry),
    Excluded(Entry),
    /// A session that had a grade has another one.
    Revised {
        previous_grade: Option<f64>,
        #[serde(flatten)]
        entry: Entry,
    },
    /// A judge and the grade are far apart on one session.
    Gap {
        harness: String,
        session: String,
        grade: f64,
        score: f64,
        judge: String,
    },
    Alarm(Alarm),
    Dismissed(Alarm),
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
    /// What there is to tell when `entry` replaces `earlier`, if anything.
    pub fn of(entry: &Entry, earlier: Option<&Entry>) -> Option<Self> {
        let gist = |Entry { record, counted, .. }: &Entry| {
            (
                record.status,
                record.grade,
                record.raw_model.clone(),
                record.signals.clone(),
                *counted,
            )
        };
        if earlier.map(gist) == Some(gist(entry)) {
            return None;
        }
        let earlier = earlier.filter(|earlier| earlier.record.status != Status::Live);
        match (entry.record.status, earlier) {
            (Status::Live, _) => None,
            (Status::Held, _) => Some(Self::Held(entry.clone())),
            (Status::Excluded, _) => Some(Self::Excluded(entry.clone())),
            (Status::Graded, None) => Some(Self::Graded(entry.clone())),
            (Status::Graded, Some(earlier)) => {
                Some(Self::Revised { previous_grade: earlier.record.grade, entry: entry.clone() })
            }
        }
    }

    pub fn is_warning(&self) -> bool {
        matches!(self, Self::Held(_) | Self::Gap { .. } | Self::Alarm(_))
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Graded(entry) => session_line(formatter, "graded", entry, None),
            Self::Held(entry) => session_line(formatter, "held", entry, None),
            Self::Excluded(entry) => session_line(formatter, "excluded", entry, None),
            Self::Revised { previous_grade, entry } => {
                session_line(formatter, "revised", entry, *previous_grade)
            }
            Self::Gap { harness, session, grade, score, judge } => {
                write!(
                    formatter,
                    "{:<8} {harness} {session} grade={grade:.2} score={score:.2} judge={judge}",
                    "gap"
                )
            }
            Self::Alarm(alarm) => alarm.fmt(formatter),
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

fn session_line(
    formatter: &mut fmt::Formatter<'_>,
    event: &str,
    Entry { record, counted, .. }: &Entry,
    previous_grade: Option<f64>,
) -> fmt::Result {
    write!(formatter, "{event:<8} {} {}", record.harness, record.session)?;
    record.arm.iter().try_for_each(|arm| write!(formatter, " arm={arm}"))?;
    record.grade.iter().try_for_each(|grade| write!(formatter, " grade={grade:.2}"))?;
    previous_grade.iter().try_for_each(|grade| write!(formatter, " was={grade:.2}"))?;
    write!(formatter, " [{}]", record.signals)?;
    match &record.reason {
        Some(reason) => write!(formatter, " {reason}"),
        None if !counted => write!(formatter, " history, not counted"),
        None => Ok(()),
    }
}
