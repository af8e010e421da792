//! A session's verdict, as it is printed, stored and served.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::summary::Gap;
use super::{Part, Session};
use crate::lessons::Trial;
use crate::policy::{Names, Observation, Slot, names};
use crate::sessions::event::{Mode, Remedy, Tokens, ToolMapping, Turn};
use crate::sessions::grade::{self, Item, Weights};
use crate::sessions::work::{Signals, Work};

const MISSING_SUB_AGENT: &str = "missing:sub-agent-log";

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Completed,
    Interrupted,
    ProviderError,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub harness: String,
    pub session: String,
    pub log: String,
    pub model: Option<String>,
    pub arm: Option<String>,
    pub status: Status,
    pub reason: Option<String>,
    pub grade: Option<f64>,
    pub ending: Ending,
    pub lessons: Vec<String>,
    pub unread: BTreeMap<String, u64>,
    pub signals: Signals,
    pub started: Timestamp,
    pub ended: Timestamp,
    pub version: Option<String>,
    pub cwd: Option<String>,
    pub mode: Option<Mode>,
    pub tokens: Tokens,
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

/// The settings that a record depends on.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub weights: &'a Weights,
    pub names: &'a Names,
}

impl Record {
    pub fn of(session: &Session, rules: Rules<'_>, category: Option<&str>) -> Self {
        let first = &session.first().summary;
        let (mut work, mut tokens) = (Work::default(), Tokens::default());
        let mut by_time: Vec<&Part> = session.parts().collect();
        by_time.sort_by_key(|part| part.summary.started);
        for part in by_time {
            work.merge(&part.summary.work);
            tokens += part.summary.tokens;
        }
        let (ending, quota_reset) = match session.last_turn() {
            Turn::Completed => (Ending::Completed, None),
            Turn::Open | Turn::Interrupted => (Ending::Interrupted, None),
            Turn::ProviderError { reset } => (Ending::ProviderError, reset),
        };
        let raw_lessons: BTreeSet<&String> =
            session.parts().flat_map(|part| &part.summary.lessons).collect();
        let (unread, unread_examples) = unread(session);
        let mut record = Self {
            harness: session.harness.clone(),
            session: session.id.clone(),
            log: display(session.first()),
            model: None,
            arm: None,
            status: Status::Graded,
            reason: None,
            grade: None,
            ending,
            lessons: Vec::new(),
            unread,
            signals: work.signals(first.start_dir.as_deref()),
            started: session.started(),
            ended: session.ended(),
            version: first.version.clone(),
            cwd: first.start_dir.clone(),
            mode: first.mode,
            tokens,
            records: session.parts().map(|part| part.summary.records).sum(),
            category: category.map(str::to_owned),
            context: category.map(str::to_owned),
            explanation: Vec::new(),
            unread_examples,
            quota_reset,
            raw_model: main_model(session),
            raw_lessons: raw_lessons.into_iter().cloned().collect(),
            trial: Trial::default(),
            logs: session.parts().map(display).collect(),
            reader: reader_revision(&session.harness),
        };
        record.derive_names(rules.names);
        match record.obstacle(session) {
            Some((status, reason)) => (record.status, record.reason) = (status, Some(reason)),
            None => {
                let grade = grade::grade(&record.signals, rules.weights, category);
                (record.grade, record.explanation) = (Some(grade.value), grade.items);
            }
        }
        record
    }

    pub fn derive_names(&mut self, names: &Names) {
        self.model = self.raw_model.as_deref().map(|raw| names.model(raw));
        self.arm = self.model.as_ref().map(|model| format!("{}:{model}", self.harness));
        let lessons: BTreeSet<_> = self.raw_lessons.iter().map(|raw| names.lesson(raw)).collect();
        self.lessons = lessons.into_iter().collect();
    }

    /// Whether the session is held for its own sake, not for an alarm's.
    pub fn is_unread(&self) -> bool {
        self.status == Status::Held && self.grade.is_none()
    }

    /// What the session teaches, if it counts.
    pub fn observations(&self) -> Vec<Observation> {
        let (Some(reward), Some(model)) = (self.grade, &self.raw_model) else { return Vec::new() };
        let observation = |bandit: &str, arm: String| {
            let context = self.context.clone().unwrap_or_default();
            Observation { slot: Slot { bandit: bandit.to_owned(), arm, context }, reward }
        };
        // One spelling stands for all of a lesson's, so that it gets the grade once.
        let lessons: BTreeMap<String, &String> =
            self.raw_lessons.iter().map(|raw| (names::lesson(raw), raw)).collect();
        let lessons =
            lessons.into_values().map(|raw| observation(names::LESSON_BANDIT, raw.clone()));
        std::iter::once(observation(names::HARNESS_BANDIT, format!("{}:{model}", self.harness)))
            .chain(lessons)
            .collect()
    }

    /// The record of a session that is still running, and has no verdict yet.
    pub fn into_live(self) -> Self {
        Self { status: Status::Live, reason: None, grade: None, explanation: Vec::new(), ..self }
    }

    /// Why the session can have no grade. This never looks at how well it went.
    fn obstacle(&self, session: &Session) -> Option<(Status, String)> {
        if session.is_a_judges() {
            Some((Status::Excluded, "banditd's judge command started this session".to_owned()))
        } else if self.ending == Ending::ProviderError {
            Some((Status::Excluded, "the last turn ended in a provider error".to_owned()))
        } else if let Some(reason) = self.blind_spots() {
            Some((Status::Held, reason))
        } else if !session.has_reply() && session.first().summary.own_steps_only {
            let reason =
                "the model never replied, except in history that another session's log has too";
            Some((Status::Excluded, reason.to_owned()))
        } else if !session.has_reply() {
            Some((Status::Excluded, "the model never replied".to_owned()))
        } else if self.model.is_none() {
            Some((Status::Held, "the log names no model".to_owned()))
        } else {
            None
        }
    }

    fn blind_spots(&self) -> Option<String> {
        let mut blind: Vec<_> = self.unread_examples.iter().filter(|unread| unread.work).collect();
        blind.sort_by_key(|unread| unread.line);
        let places: Vec<String> = blind
            .iter()
            .take(3)
            .map(|unread| format!("{} (line {})", unread.kind, unread.line))
            .collect();
        let mut reason = format!("unread work: {}", places.join(", "));
        if let Some(remedy) = blind.iter().find_map(|unread| unread.remedy.as_ref()) {
            let purpose = match remedy.ends_with("\"no work\" }") {
                true => "no mapping reads it; to pass over its work",
                false => "to read it",
            };
            reason += &format!("; {purpose}, add at the top of the configuration: {remedy}");
        }
        (!blind.is_empty()).then_some(reason)
    }
}

pub fn reader_revision(harness: &str) -> String {
    let revision = crate::sessions::harness::reader_of(harness).revision;
    format!("{revision}.{}", crate::sessions::work::REVISION)
}

fn display(part: &Part) -> String {
    part.path.to_string_lossy().into_owned()
}

/// The model with most replies. Sub-agents do not vote, since the operator did not pick theirs.
pub(super) fn main_model(session: &Session) -> Option<String> {
    let mut votes: BTreeMap<String, (u64, &String)> = BTreeMap::new();
    for (raw, replies) in session.main_parts().flat_map(|part| &part.summary.replies) {
        votes.entry(names::model(raw)).or_insert((0, raw)).0 += replies;
    }
    let winner = votes.into_values().max().map(|(_, raw)| raw);
    winner
        .or_else(|| session.main_parts().find_map(|part| part.summary.requested.as_ref()))
        .cloned()
}

fn unread(session: &Session) -> (BTreeMap<String, u64>, Vec<UnreadExample>) {
    let mut counts = BTreeMap::new();
    let mut examples: BTreeMap<&str, (&Part, &Gap)> = BTreeMap::new();
    for part in session.parts() {
        for (kind, gap) in &part.summary.unread {
            *counts.entry(kind.clone()).or_default() += gap.count;
            if examples.get(kind.as_str()).is_none_or(|(_, known)| gap.work && !known.work) {
                examples.insert(kind, (part, gap));
            }
        }
    }
    if let missing @ 1.. = session.missing_sub_agents()
        && let Some(part) = session.parts().find(|part| part.summary.delegated.count > 0)
    {
        counts.insert(MISSING_SUB_AGENT.to_owned(), missing);
        examples.insert(MISSING_SUB_AGENT, (part, &part.summary.delegated));
    }
    let examples = examples.into_iter().map(|(kind, (part, gap))| UnreadExample {
        kind: kind.to_owned(),
        work: gap.work,
        log: display(part),
        line: gap.line,
        remedy: gap.remedy.as_ref().map(|remedy| config_line(&session.harness, remedy)),
    });
    (counts, examples.collect())
}

fn config_line(harness: &str, Remedy { tool, mapping }: &Remedy) -> String {
    // JSON's string syntax is a subset of TOML's, and always fits one line.
    let quote = |text: &str| serde_json::Value::from(text).to_string();
    let (kind, argument) = match mapping {
        ToolMapping::Command { argument } => ("command", argument),
        ToolMapping::FileWrite { argument } => ("file write", argument),
        ToolMapping::Patch { argument } => ("patch", argument),
        ToolMapping::NoWork {} => ("no work", &None),
        ToolMapping::Bookkeeping {} => ("bookkeeping", &None),
    };
    let argument = argument.as_deref().map(|name| format!(", argument = {}", quote(name)));
    format!(
        "tools.{harness}.{} = {{ as = \"{kind}\"{} }}",
        quote(tool),
        argument.unwrap_or_default()
    )
}
