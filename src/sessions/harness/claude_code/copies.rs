//! Tells the history that a fork copied from its own records.
//!
//! Each release marks the copy differently, and most of the signs also occur later in ordinary
//! sessions. So only `forkedFrom` counts once the session has had a reply of its own.

use jiff::{SignedDuration, Timestamp};

use super::record::{Record, Role};

/// No model answers this quickly, so records that are this close together were copied with new
/// timestamps.
const RESTAMP_GAP: SignedDuration = SignedDuration::from_millis(10);

#[derive(Default)]
pub struct Copies {
    stage: Stage,
    /// When the run's first prompt left the queue, if the log says so before any message.
    launched: Option<Timestamp>,
    /// The record that a leading summary ends with.
    leaf: Option<String>,
    /// The time of the latest message, while the log looks like a copy with new timestamps.
    restamped: Option<Timestamp>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    BeforeMessages,
    /// The latest message is a prompt that is not marked as copied, but a copied reply may still
    /// follow.
    Undecided,
    Copying,
    Own,
}

impl Copies {
    /// Takes note of a record that is no part of the conversation.
    pub fn note(&mut self, record: &Record<'_>) {
        if self.stage != Stage::BeforeMessages {
            return;
        }
        match &*record.kind {
            "summary" => self.leaf = record.json.get("leafUuid").string(),
            // An `enqueue` would not do: a person can queue a prompt while the first is answered.
            "queue-operation" if record.json.get("operation").is("dequeue") => {
                self.launched = self.launched.or(record.time());
            }
            _ => {}
        }
    }

    pub fn launched_by_queue(&self) -> bool {
        self.launched.is_some()
    }

    /// Whether the log opens in a way that leaves only timestamps to tell a copy by.
    pub fn depends_on_time(&self) -> bool {
        self.leaf.is_some() || self.launched.is_some()
    }

    pub fn is_copy(&mut self, record: &Record<'_>, session: &str) -> bool {
        if record.json.get("forkedFrom").exists() {
            return true;
        }
        match (self.stage, record.role) {
            (Stage::Own, _) => false,
            (stage, None) => stage == Stage::Copying && self.predates_launch(record) != Some(false),
            (_, Some(role)) => {
                self.stage = self.stage_after(record, role, session);
                self.stage == Stage::Copying
            }
        }
    }

    fn stage_after(&mut self, record: &Record<'_>, role: Role, session: &str) -> Stage {
        let foreign = |key| record.json.get(key).str().is_some_and(|id| id != session);
        let answers_copy = self.stage == Stage::Copying && record.has_block("tool_result");
        let restamped = self.is_restamped(record, role);
        let predates_launch = self.predates_launch(record);
        if foreign("sessionId") || foreign("requestSessionId") || answers_copy || restamped {
            return Stage::Copying;
        }
        match (predates_launch, role) {
            (Some(true), _) => Stage::Copying,
            (None, Role::User) => Stage::Undecided,
            _ => Stage::Own,
        }
    }

    fn predates_launch(&self, record: &Record<'_>) -> Option<bool> {
        Some(record.time()? < self.launched?)
    }

    /// Detects the copy that release 2.0.14 writes, which has new timestamps. A leading summary
    /// alone proves nothing, because ordinary logs begin with summaries too.
    fn is_restamped(&mut self, record: &Record<'_>, role: Role) -> bool {
        if self.stage == Stage::BeforeMessages {
            let rewritten = self.leaf.is_some() && record.content().is_array();
            self.restamped = record.time().filter(|_| rewritten);
            return false;
        }
        let gap = self.restamped.zip(record.time()).map(|(last, now)| now.duration_since(last));
        let in_burst =
            gap.is_some_and(|gap| gap.abs() <= RESTAMP_GAP) && !record.details().exists();
        let is_last = record.uuid.as_deref() == self.leaf.as_deref();
        self.restamped = record.time().filter(|_| in_burst && !is_last);
        let model_replied = role == Role::Assistant && !record.is_synthetic();
        in_burst && (self.stage == Stage::Copying || model_replied)
    }
}
