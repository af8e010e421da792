//! What a session delivered, as the grade and the JSON interface see it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Signals {
    /// Calls by tool name, polls and bookkeeping included.
    pub tool_calls: BTreeMap<String, u64>,
    pub actions: u64,
    pub failed_actions: u64,
    pub retries: u64,
    /// Distinct and sorted; relative to the starting directory when inside it.
    pub file_writes: Vec<String>,
    pub journal_paths: Vec<String>,
    pub commits: Vec<Commit>,
    pub prs_opened: u64,
    pub prs_merged: u64,
    pub issues_closed: u64,
    /// Comments, reviews and issues posted.
    pub comments: u64,
    /// A failed CI log was read, and a commit followed.
    pub ci_fixed: bool,
}

/// A commit in a record. Its strings are shared, since records are cloned on the way to the store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    /// `None` when git printed none.
    pub hash: Option<Arc<str>>,
    pub subject: Option<Arc<str>>,
}
