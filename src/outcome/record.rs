//! An outcome, as a session's record has it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// What makes a stale copy fresh, whichever remote or branch it lacks.
pub const FETCH_COMMAND: &str = "git fetch --all --prune";

/// The store keeps it as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub state: OutcomeState,
    /// From 0 to 1, if it is known.
    pub kept: Option<f64>,
    pub lines: u64,
    /// Why it is not known, or why it was not looked for.
    pub why: Option<String>,
    /// The files with most lines.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileOutcome>,
    /// One for each repository.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub compared: Vec<Compared>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explained: Option<Explained>,
    /// The repository that must be fetched before it can be known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stale: Option<String>,
    /// What would make an unknown outcome known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
    /// A caller gave it, and has the last word.
    #[serde(rename = "from_caller", skip_serializing_if = "std::ops::Not::not")]
    pub is_callers: bool,
    /// It does not count, since an alarm was open.
    #[serde(rename = "held", skip_serializing_if = "std::ops::Not::not")]
    pub is_held: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutcomeState {
    Known,
    #[default]
    Pending,
    Unknown,
    /// The session changed nothing that a repository would hold.
    None,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileOutcome {
    pub path: String,
    pub lines: u64,
    pub kept: u64,
    /// When the last of those reached the default branch.
    pub at: Option<Timestamp>,
}

/// The stretch of a branch in which a session's lines were looked for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Compared {
    pub branch: String,
    /// The branch's commit before the session, and at the time of the outcome. They are `None`
    /// where it had no commit yet.
    pub from: Option<String>,
    pub commit: Option<String>,
}

/// How many of the lines that a session's own commits added are among its logged edits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Explained {
    pub committed: u64,
    pub logged: u64,
}

impl OutcomeState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Known => "known",
            Self::Pending => "pending",
            Self::Unknown => "unknown",
            Self::None => "none",
        }
    }
}

impl Outcome {
    pub fn before_deadline() -> Self {
        Self::without_share(OutcomeState::Pending, "its deadline is ahead")
    }

    pub fn not_looked_at() -> Self {
        Self::without_share(OutcomeState::Pending, "its repository has not been looked at yet")
    }

    pub fn unknown(why: impl ToString) -> Self {
        Self::without_share(OutcomeState::Unknown, why)
    }

    pub fn nothing() -> Self {
        Self::without_share(OutcomeState::None, "it changed nothing that a repository would hold")
    }

    /// Its work is discarded, whatever a later attempt writes.
    pub fn failed_check() -> Self {
        Self { kept: Some(0.0), ..Self::without_share(OutcomeState::Known, "it failed its check") }
    }

    pub(super) fn stale(repository: &str) -> Self {
        let folder = folder_of(repository);
        let why = format!("{folder} has not been fetched since the deadline");
        let pending = Self::without_share(OutcomeState::Pending, why);
        Self { stale: Some(folder.to_owned()), ..pending }.with_remedy(folder, Some(FETCH_COMMAND))
    }

    pub(super) fn with_remedy(self, repository: &str, command: Option<&str>) -> Self {
        let remedy = command.map(|command| format!("run `{command}` in {}", folder_of(repository)));
        Self { remedy, ..self }
    }

    /// What is still pending at the last look stays unknown.
    pub(super) fn given_up(self) -> Self {
        match self.state {
            OutcomeState::Pending => Self { state: OutcomeState::Unknown, stale: None, ..self },
            _ => self,
        }
    }

    /// The caller's word, on the lines that we found.
    pub fn reported_by_caller(self, kept: f64) -> Self {
        Self {
            state: OutcomeState::Known,
            kept: Some(kept),
            lines: self.lines,
            explained: self.explained,
            is_callers: true,
            ..Self::default()
        }
    }

    fn without_share(state: OutcomeState, why: impl ToString) -> Self {
        Self { state, why: Some(why.to_string()), ..Self::default() }
    }
}

/// The folder in which to run git, given a repository's git folder.
fn folder_of(repository: &str) -> &str {
    repository.strip_suffix("/.git").unwrap_or(repository)
}
