//! What a session's logs say. The store keeps it as JSON, so a new field needs a default.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::event::{Cause, Mode, QuotaWindow, Tokens};
use super::harness;
use super::model::EFFORTS;
use super::work::{self, Commit, Signals};
use crate::util::hash;

/// The prefix of the id that a session gets if its log gives none.
const UNNAMED: &str = "unnamed-";

/// Names a session, or one of its threads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SessionKey {
    pub harness: String,
    pub session: String,
}

impl SessionKey {
    pub(super) fn unnamed(log: &Path) -> String {
        format!("{UNNAMED}{:016x}", hash::of(&log.to_string_lossy()))
    }

    /// Whether the session is named after its log's path, because the log gives no id.
    pub fn is_unnamed(&self) -> bool {
        self.session.starts_with(UNNAMED)
    }
}

impl fmt::Display for SessionKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.harness, self.session)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    #[default]
    Completed,
    Interrupted,
    ProviderError,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub harness: String,
    pub session: String,
    /// The main log. `logs` lists every file that was read.
    pub log: String,
    pub logs: Vec<String>,
    /// The names as the log spells them. Canonical ones are derived from these.
    pub raw_model: Option<String>,
    pub raw_lessons: Vec<String>,
    #[serde(default)]
    pub effort: Option<String>,
    pub signals: Signals,
    /// Commits that were made and earn nothing: empty, replaced, of journal notes, or in a
    /// throwaway repository.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncounted_commits: Vec<Commit>,
    /// The URLs of the pull requests that the session opened.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pull_requests: Vec<String>,
    pub ending: Ending,
    /// When the provider's quota comes back, if the session ended on an error that says.
    pub quota_reset: Option<Timestamp>,
    #[serde(default)]
    pub provider_error: Option<Cause>,
    pub started: Timestamp,
    pub ended: Timestamp,
    pub version: Option<String>,
    pub cwd: Option<String>,
    pub mode: Option<Mode>,
    pub tokens: Tokens,
    /// The cost in dollars, if it is known.
    #[serde(default)]
    pub cost: Option<f64>,
    /// A cautious guess, where the cost is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub estimated_cost: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quota: Vec<QuotaWindow>,
    /// How many records the session's files hold.
    pub records: u64,
    pub unread: BTreeMap<String, u64>,
    /// One place for each kind of unread material.
    pub unread_examples: Vec<UnreadExample>,
    /// The revisions of the harness's reader and of the interpretation of work.
    pub reader: String,
}

impl Record {
    pub fn key(&self) -> SessionKey {
        SessionKey { harness: self.harness.clone(), session: self.session.clone() }
    }

    /// `<harness>:<model>`, as the log spells the model.
    pub fn raw_arm(&self) -> Option<String> {
        Some(format!("{}:{}", self.harness, self.raw_model.as_ref()?))
    }

    /// The raw arm, followed by `+` and the effort if that is known.
    pub fn raw_arm_with_effort(&self) -> Option<String> {
        let arm = self.raw_arm()?;
        match self.effort.as_deref() {
            Some(effort) if EFFORTS.contains(&effort) => Some(format!("{arm}+{effort}")),
            _ => Some(arm),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnreadExample {
    pub kind: String,
    /// Whether work may be hidden in it.
    pub work: bool,
    pub log: String,
    pub line: u64,
    /// The configuration line that would make it readable.
    pub remedy: Option<String>,
}

pub fn reader_revision(harness: &str) -> String {
    format!("{}.{}", harness::reader_of(harness).revision, work::REVISION)
}
