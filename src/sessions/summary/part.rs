//! What one stream says, in a form that is small enough to store.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::sessions::event::{Identity, Mode, QuotaWindow, Remedy, Tokens, Turn};
use crate::sessions::prices::Spending;
use crate::sessions::record::SessionKey;
use crate::sessions::work::Work;

/// The kind of unread material for a fork whose own work cannot be told from what it copied.
pub const COPIED_HISTORY: &str = "copied-history";

/// One stream's share of a session.
#[derive(Clone, Debug)]
pub struct Part {
    pub harness: String,
    pub path: PathBuf,
    /// Tells apart the parts of one file. Empty for a log, which has only one.
    pub stream: String,
    pub modified: Timestamp,
    pub identity: Identity,
    pub summary: Summary,
    /// The fingerprints of its first records, copied ones included.
    pub steps: Vec<u64>,
}

impl Part {
    pub fn is_main(&self) -> bool {
        self.identity.parent.is_none()
    }

    /// Whether one session's parts include its main thread and every sub-agent that it started.
    pub fn are_whole(parts: &[Self]) -> bool {
        let threads: HashSet<_> =
            parts.iter().filter(|part| !part.is_link()).map(|part| &part.identity.thread).collect();
        let started: u64 = parts.iter().map(|part| part.summary.delegated.count).sum();
        parts.iter().any(Self::is_main) && started < threads.len() as u64
    }

    pub fn is_link(&self) -> bool {
        self.identity.segment == Identity::LINK
    }

    /// A part with no records, which makes this one the parent of `thread`.
    pub fn link(&self, thread: String) -> Self {
        Self {
            harness: self.harness.clone(),
            path: self.path.clone(),
            stream: format!("{} {thread}", self.stream),
            modified: self.modified,
            identity: Identity {
                segment: Identity::LINK.to_owned(),
                ..Identity::sub_agent(thread, &self.identity.thread)
            },
            summary: Summary::default(),
            steps: Vec::new(),
        }
    }

    pub fn thread(&self) -> SessionKey {
        SessionKey { harness: self.harness.clone(), session: self.identity.thread.clone() }
    }

    pub fn ended(&self) -> Timestamp {
        self.summary.ended.unwrap_or(self.modified)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub records: u64,
    pub version: Option<String>,
    pub start_dir: Option<String>,
    pub mode: Option<Mode>,
    pub started: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    /// The first and last times, those of copied history included.
    pub whole_span: Option<(Timestamp, Timestamp)>,
    /// The first step, which a session shares with its forks.
    #[serde(alias = "lineage")]
    pub family: Option<u64>,
    pub forked: bool,
    /// The [`Inheritance::overlap`] that was left out, if it was read as a fork.
    pub inherited: Option<u64>,
    /// Whether the log itself marked some history as copied.
    pub has_left_out_copy: bool,
    pub requested: Option<String>,
    pub replied: bool,
    /// Replies by model, as the log spells it.
    pub replies: BTreeMap<String, u64>,
    /// Replies by reasoning effort.
    pub efforts: BTreeMap<String, u64>,
    pub tokens: Tokens,
    pub spending: Spending,
    /// What `spending` was at the end of each earlier hour in which it grew. Oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier_spending: Vec<(Timestamp, Spending)>,
    pub quota: Vec<QuotaWindow>,
    pub lessons: BTreeSet<String>,
    pub work: Work,
    /// How many sub-agents were started, and the line on which the latest was.
    pub delegated: UnreadKind,
    /// The sub-agents whose own logs do not say that they are sub-agents.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub sub_agents: BTreeSet<String>,
    pub turn: Turn,
    /// How many turns ended in a provider error.
    pub provider_errors: u64,
    pub exited: bool,
    pub is_helper: bool,
    pub is_backup: bool,
    /// Whether the prompt is one that banditd wrote for a judge.
    pub asked_to_judge: bool,
    pub unread: BTreeMap<String, UnreadKind>,
}

/// All the unread material of one kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnreadKind {
    pub count: u64,
    pub work: bool,
    /// The first line with work in it, else the first line.
    pub line: u64,
    pub remedy: Option<Remedy>,
}

/// The steps that a fork may have copied: those of the older sessions in its family.
#[derive(Clone, Debug)]
pub struct Inheritance(Arc<HashSet<u64>>);

impl Inheritance {
    pub fn new(steps: HashSet<u64>) -> Self {
        Self(Arc::new(steps))
    }

    pub fn contains(&self, step: u64) -> bool {
        self.0.contains(&step)
    }

    /// A fingerprint of those of `steps` that are inherited.
    pub fn overlap(&self, steps: &[u64]) -> u64 {
        steps.iter().copied().filter(|&step| self.contains(step)).fold(0, u64::wrapping_add)
    }
}
