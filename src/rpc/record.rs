//! A session as programs get it. Programs depend on these fields: add to them, and change none.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ledger::overrides::Override;
use crate::ledger::{Entry, Finish, Status};
use crate::outcome::Outcome;
use crate::policy::{Names, Trial};
use crate::report::sessions::SessionRow;
use crate::sessions::event::{Cause, Mode, Tokens};
use crate::sessions::grade::Item;
use crate::sessions::work::Signals;
use crate::sessions::{Ending, UnreadExample};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SessionRecord {
    pub harness: String,
    pub session: String,
    pub log: String,
    pub model: Option<String>,
    pub arm: Option<String>,
    #[serde(default)]
    pub effort: Option<String>,
    pub status: Status,
    pub reason: Option<String>,
    pub grade: Option<f64>,
    /// Both are left out by `grade`, unless it is asked for outcomes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub value: Option<Option<f64>>,
    pub ending: Ending,
    pub lessons: Vec<String>,
    pub unread: BTreeMap<String, u64>,
    pub signals: Signals,
    /// The addresses of those that it opened.
    #[serde(default)]
    pub pull_requests: Vec<String>,
    pub started: Timestamp,
    pub ended: Timestamp,
    pub version: Option<String>,
    pub cwd: Option<String>,
    pub mode: Option<Mode>,
    pub tokens: Tokens,
    /// In dollars.
    pub cost: Option<f64>,
    /// A cautious guess, where the cost is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub estimated_cost: Option<f64>,
    pub provider_error: Option<Cause>,
    /// How many records the session's files hold.
    pub records: u64,
    pub category: Option<String>,
    /// The category, else the context of the session's selection.
    pub context: Option<String>,
    /// The terms that add up to the grade.
    pub explanation: Vec<Item>,
    /// One place for each kind of unread material.
    pub unread_examples: Vec<UnreadExample>,
    /// When the provider's quota comes back, if the session ended on an error that says.
    pub quota_reset: Option<Timestamp>,
    /// The names as the log spells them, from which `model`, `arm` and `lessons` are derived.
    pub raw_model: Option<String>,
    pub raw_lessons: Vec<String>,
    #[serde(default, skip_serializing_if = "Trial::is_empty")]
    pub trial: Trial,
    /// Every file that was read for this session.
    pub logs: Vec<String>,
    /// The revisions of the harness's reader and of the interpretation of work.
    pub reader: String,
}

/// Tells a null from a field that is left out.
fn present<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Option<f64>>, D::Error> {
    Option::deserialize(from).map(Some)
}

/// A record with its standing in the ledger.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListedSession {
    #[serde(flatten)]
    pub record: SessionRecord,
    pub counted: bool,
    pub epoch: u32,
    /// What the caller said through `finish`, if it called.
    pub report: Option<Finish>,
    /// What people said of it, oldest first. The last is in force.
    #[serde(default)]
    pub overrides: Vec<Override>,
    /// The task that it was an attempt at, and what its check said.
    #[serde(default)]
    pub task: Option<String>,
    #[serde(default)]
    pub passed: Option<bool>,
}

impl SessionRecord {
    pub fn of(entry: Entry, names: &Names) -> Self {
        let status = entry.status();
        let reason = entry.reason();
        let grade = entry.grade();
        let explanation =
            entry.itemised_grade().map(|grade| grade.items.clone()).unwrap_or_default();
        let arm = entry.arm(names).map(String::from);
        let value = entry.outcome.as_ref().map(|_| entry.value());
        let Entry { record, labels, outcome, .. } = entry;
        Self {
            model: record.raw_model.as_deref().map(|raw| names.model(raw)),
            lessons: names.lessons(&record.raw_lessons),
            harness: record.harness,
            session: record.session,
            log: record.log,
            arm,
            effort: record.effort,
            pull_requests: record.pull_requests,
            status,
            reason,
            grade,
            outcome,
            value,
            ending: record.ending,
            unread: record.unread,
            signals: record.signals,
            started: record.started,
            ended: record.ended,
            version: record.version,
            cwd: record.cwd,
            mode: record.mode,
            tokens: record.tokens,
            cost: record.cost,
            estimated_cost: record.estimated_cost,
            provider_error: record.provider_error,
            records: record.records,
            category: labels.category,
            context: labels.context,
            explanation,
            unread_examples: record.unread_examples,
            quota_reset: record.quota_reset,
            raw_model: record.raw_model,
            raw_lessons: record.raw_lessons,
            trial: labels.trial,
            logs: record.logs,
            reader: record.reader,
        }
    }
}

impl ListedSession {
    pub fn of(mut entry: Entry, names: &Names) -> Self {
        let counted = entry.is_counted();
        let epoch = entry.epoch;
        let report = entry.finish.take();
        let overrides = entry.labels.overrides.clone();
        let task = entry.labels.task.take();
        let passed = entry.passed();
        let absent = if entry.is_live() {
            Outcome::before_deadline()
        } else {
            Outcome::unknown("it was imported, or graded by a release without outcomes")
        };
        entry.outcome.get_or_insert(absent);
        Self {
            record: SessionRecord::of(entry, names),
            counted,
            epoch,
            report,
            overrides,
            task,
            passed,
        }
    }

    pub fn row(&self) -> SessionRow<'_> {
        let record = &self.record;
        SessionRow {
            harness: &record.harness,
            session: &record.session,
            arm: record.arm.clone(),
            status: record.status,
            is_history: record.status == Status::Graded && !self.counted,
            grade: record.grade,
            outcome: record.outcome.as_ref(),
            value: record.value.flatten(),
            reason: record.reason.clone(),
            ended: record.ended,
            signals: &record.signals,
        }
    }
}
