//! A session as the ledger keeps it. The store holds its pieces as JSON, so a new field needs a default.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::detectors::checks;
use super::overrides::record::Override;
use crate::outcome::Outcome;
use crate::policy::{Arm, Bandit, Check, Names, Observation, Slot, Trial, Valued, names};
use crate::sessions::grade::Grade;
use crate::sessions::{Ending, Record, Reported, Verdict};

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub record: Record,
    pub state: EntryState,
    pub epoch: u32,
    pub labels: Labels,
    /// What the caller said through `finish`, if it called.
    pub finish: Option<Finish>,
    /// `None` if none was looked for.
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryState {
    /// Seen, and not yet due.
    Live,
    Counted(Grade),
    /// It ended before the store was created.
    History(Grade),
    /// It was read in full, and counts if the alarm is dismissed.
    UnderAlarm {
        alarm: u32,
        grade: Grade,
    },
    /// It holds work that the reader cannot interpret.
    Unread(String),
    /// It tried to deliver and was refused every time, which is no fault of the reader's.
    Refused(String),
    Excluded(String),
}

impl From<Verdict> for EntryState {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Graded(grade) => Self::Counted(grade),
            Verdict::Unread(reason) => Self::Unread(reason),
            Verdict::Refused(reason) => Self::Refused(reason),
            Verdict::Excluded(reason) => Self::Excluded(reason),
        }
    }
}

/// What the caller's word added to a session's verdict.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Labels {
    pub category: Option<String>,
    /// The category, else the context of the session's selection.
    pub context: Option<String>,
    #[serde(skip_serializing_if = "Trial::is_empty")]
    pub trial: Trial,
    /// The key of the task that it was an attempt at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    /// Its cost and the share kept are left to the record and the outcome.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    /// Oldest first. The last one is in force.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<Override>,
    /// Its log was complete before the store was made, so it says nothing of the grader today.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_backfilled: bool,
}

impl Labels {
    pub fn of_category(category: Option<String>) -> Self {
        Self { context: category.clone(), category, ..Self::default() }
    }
}

impl Entry {
    /// The entry of a session that is graded without a store.
    pub fn unstored(record: Record, verdict: Verdict, category: Option<String>) -> Self {
        let labels = Labels::of_category(category);
        Self { record, state: verdict.into(), epoch: 0, labels, finish: None, outcome: None }
    }

    pub fn status(&self) -> Status {
        match self.state {
            EntryState::Live => Status::Live,
            EntryState::Counted(_) | EntryState::History(_) => Status::Graded,
            EntryState::UnderAlarm { .. } | EntryState::Unread(_) | EntryState::Refused(_) => {
                Status::Held
            }
            EntryState::Excluded(_) => Status::Excluded,
        }
    }

    pub fn is_live(&self) -> bool {
        self.state == EntryState::Live
    }

    pub fn is_counted(&self) -> bool {
        matches!(self.state, EntryState::Counted(_))
    }

    pub fn is_unread(&self) -> bool {
        matches!(self.state, EntryState::Unread(_))
    }

    pub fn itemised_grade(&self) -> Option<&Grade> {
        match &self.state {
            EntryState::Counted(grade)
            | EntryState::History(grade)
            | EntryState::UnderAlarm { grade, .. } => Some(grade),
            EntryState::Live
            | EntryState::Unread(_)
            | EntryState::Refused(_)
            | EntryState::Excluded(_) => None,
        }
    }

    pub fn grade(&self) -> Option<f64> {
        self.itemised_grade().map(|grade| grade.value)
    }

    pub fn value(&self) -> Option<f64> {
        let outcome = self.outcome.as_ref()?;
        if self.passed().is_some() {
            outcome.value_after_check()
        } else {
            outcome.value(self.grade())
        }
    }

    /// What its check said.
    pub fn passed(&self) -> Option<bool> {
        self.labels.check.as_ref().map(|check| check.passed)
    }

    /// Whether it changed enough to pass a check, while its grade rests on no change at all.
    pub(super) fn has_passed_unseen(&self) -> bool {
        self.passed() == Some(true)
            && self.grade().is_some()
            && checks::shows_no_work(&self.record.signals)
    }

    /// Its outcome, if that is known and can be believed.
    pub fn valued(&self) -> Option<Valued> {
        let outcome = self.outcome.as_ref().filter(|outcome| !outcome.is_held)?;
        Some(Valued { kept: outcome.kept, value: self.value()? })
    }

    /// Why it is held or excluded.
    pub fn reason(&self) -> Option<String> {
        match &self.state {
            EntryState::UnderAlarm { alarm, .. } => {
                Some(format!("alarm {alarm} on {} is open", self.record.harness))
            }
            EntryState::Unread(reason)
            | EntryState::Refused(reason)
            | EntryState::Excluded(reason) => Some(reason.clone()),
            EntryState::Live | EntryState::Counted(_) | EntryState::History(_) => None,
        }
    }

    pub fn arm(&self, names: &Names) -> Option<Arm> {
        Some(names.arm(&Bandit::Harness, &self.record.raw_arm()?))
    }

    /// What the session teaches.
    pub fn observations(&self) -> Vec<Observation> {
        let (EntryState::Counted(grade), Some(arm)) =
            (&self.state, self.record.raw_arm_with_effort())
        else {
            return Vec::new();
        };
        let observation = |(bandit, arm)| {
            let context = self.labels.context.clone().unwrap_or_default();
            let check = self.labels.check.clone().map(|it| Check { cost: self.record.cost, ..it });
            Observation::new(Slot { bandit, arm, context }, grade.value, self.valued(), check)
        };
        // One spelling stands for all of a lesson's, so that it gets the grade once.
        let lessons: BTreeMap<String, &String> =
            self.record.raw_lessons.iter().map(|raw| (names::lesson(raw), raw)).collect();
        let lessons = lessons.into_values().map(|raw| (Bandit::Lessons, raw.clone()));
        std::iter::once((Bandit::Harness, arm)).chain(lessons).map(observation).collect()
    }
}

/// What a caller says of a run that is over.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finish {
    pub category: Option<String>,
    /// The ids of the linked selections.
    pub selections: BTreeSet<u64>,
    /// Their context, and what they picked from the harness bandit.
    pub context: Option<String>,
    pub selected: Vec<String>,
    /// Lessons that the caller named, or that a linked selection picked.
    pub lessons: BTreeSet<String>,
    /// The candidates of a linked selection that picked lessons for a prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fitting: Option<Vec<String>>,
    pub trial: Trial,
    /// The harness was not told the effort that was picked.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub effort_ignored: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interruption: Option<Interruption>,
    /// The key of the linked selection's task, and the arms that had failed it before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_before: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The commit that the caller made of what the run left uncommitted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

/// A run was stopped from outside, which says nothing of its arm.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interruption {
    pub at: Timestamp,
    /// Otherwise its launcher went away, perhaps only after the run was complete.
    pub by_operator: bool,
    /// Its check could not be started, so nobody knows what the run was worth.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_setup: bool,
}

impl Interruption {
    /// A harness may go on writing for this long after it was stopped.
    const LAST_WORDS: SignedDuration = SignedDuration::from_secs(10);

    /// Why it keeps the session from counting. A session that was resumed since is judged anew.
    pub(super) fn objection(self, record: &Record) -> Option<&'static str> {
        if record.ended.duration_since(self.at) > Self::LAST_WORDS {
            None
        } else if self.by_setup {
            Some("its check could not be started")
        } else if self.by_operator {
            Some("the operator interrupted its launch")
        } else {
            (record.ending == Ending::Interrupted).then_some("its launcher was stopped")
        }
    }
}

impl Finish {
    pub fn reported(finish: Option<&Self>) -> Reported {
        match finish {
            None => Reported::Nothing,
            Some(Self { branch: None, .. }) => Reported::Finished,
            Some(Self { branch: Some(_), .. }) => Reported::OnOwnBranch,
        }
    }

    /// The check's verdict, unless it is a failure for which the arm is not to blame.
    pub(super) fn verdict(&self, record: &Record) -> Option<bool> {
        let is_blameless = record.ending == Ending::ProviderError
            || self.interruption.is_some_and(|it| it.objection(record).is_some());
        self.passed.filter(|&passed| passed || !is_blameless)
    }

    pub(super) fn check(&self, record: &Record) -> Option<Check> {
        let failed_before = self.failed_before.clone();
        Some(Check { passed: self.verdict(record)?, failed_before, ..Check::default() })
    }

    /// A repeated `finish` adds to what an earlier one said.
    pub(super) fn after(self, earlier: Self) -> Self {
        let mut selected = earlier.selected;
        for arm in self.selected {
            if !selected.contains(&arm) {
                selected.push(arm);
            }
        }
        // Only a `finish` that names the selections knows how their attempt ended.
        let interruption =
            if self.selections.is_empty() { earlier.interruption } else { self.interruption };
        Self {
            effort_ignored: self.effort_ignored || earlier.effort_ignored,
            interruption,
            failed_before: if self.task.is_some() {
                self.failed_before
            } else {
                earlier.failed_before
            },
            task: self.task.or(earlier.task),
            passed: self.passed.or(earlier.passed),
            branch: self.branch.or(earlier.branch),
            commit: self.commit.or(earlier.commit),
            category: self.category.or(earlier.category),
            selections: &self.selections | &earlier.selections,
            context: earlier.context.or(self.context),
            selected,
            lessons: &self.lessons | &earlier.lessons,
            fitting: self.fitting.or(earlier.fitting),
            trial: if earlier.trial.is_empty() { self.trial } else { earlier.trial },
        }
    }
}

/// The manual's four words for a session's state.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Live,
    Graded,
    Held,
    Excluded,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Graded => "graded",
            Self::Held => "held",
            Self::Excluded => "excluded",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
