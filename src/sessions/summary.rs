//! Folds one file's events into a summary that is small enough to store.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::hash;
use crate::sessions::event::{Event, Identity, Mode, Remedy, Sink, Tokens, Turn, Unread};
use crate::sessions::work::Work;

/// A fork's copied history is recognised up to this many steps; a longer copy holds the session.
const MAX_STEPS: usize = 20_000;
/// Further kinds of unread material are counted together.
const MAX_UNREAD_KINDS: usize = 64;
/// Begins the id of a session whose log gives none.
pub const UNNAMED: &str = "unnamed-";
const COPIED_HISTORY: &str = "copied-history";

/// One file's share of a session.
#[derive(Clone, Debug)]
pub struct Part {
    pub harness: String,
    pub path: PathBuf,
    pub modified: Timestamp,
    pub identity: Identity,
    pub summary: Summary,
    pub steps: Vec<u64>,
}

impl Part {
    pub fn is_main(&self) -> bool {
        self.identity.parent.is_none()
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
    /// The first step, which all members of a family share.
    pub lineage: Option<u64>,
    pub forked: bool,
    /// The steps of the family's elders were left out.
    pub own_steps_only: bool,
    pub requested: Option<String>,
    pub replied: bool,
    /// Replies by model, as the log spells it.
    pub replies: BTreeMap<String, u64>,
    pub tokens: Tokens,
    pub lessons: BTreeSet<String>,
    pub work: Work,
    /// How many sub-agents were started, and the line on which the latest was.
    pub delegated: Gap,
    pub turn: Turn,
    /// How many turns ended in a provider error.
    pub provider_errors: u64,
    pub exited: bool,
    /// The prompt is one that banditd wrote for a judge.
    pub asked_to_judge: bool,
    pub unread: BTreeMap<String, Gap>,
}

impl Summary {
    /// For a fork whose file is gone before its own work could be told from its elders'.
    pub fn give_up_on_copied_history(&mut self) {
        self.own_steps_only = true;
        self.unread
            .insert(COPIED_HISTORY.into(), Gap { count: 1, work: true, line: 1, remedy: None });
    }
}

/// All the unread material of one kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub count: u64,
    pub work: bool,
    /// The first line with work in it, else the first line.
    pub line: u64,
    pub remedy: Option<Remedy>,
}

/// The steps that a fork may have copied from its elders.
#[derive(Clone, Debug)]
pub struct Inheritance(Arc<HashSet<u64>>);

impl Inheritance {
    pub fn new(steps: impl IntoIterator<Item = u64>) -> Self {
        Self(Arc::new(steps.into_iter().collect()))
    }

    pub fn contains(&self, step: u64) -> bool {
        self.0.contains(&step)
    }
}

#[derive(Clone)]
pub struct Tally {
    harness: Option<String>,
    identity: Option<Identity>,
    summary: Summary,
    steps: Vec<u64>,
    inheritance: Option<Inheritance>,
    in_copy: bool,
    /// The tool and line of the latest call, which a reader may look into only at its result.
    latest_call: (u64, u64),
    line: u64,
}

impl Tally {
    pub fn new(inheritance: Option<Inheritance>) -> Self {
        let summary = Summary { own_steps_only: inheritance.is_some(), ..Summary::default() };
        Self {
            harness: None,
            identity: None,
            summary,
            steps: Vec::new(),
            inheritance,
            in_copy: false,
            latest_call: (0, 0),
            line: 0,
        }
    }

    pub fn begin_record(&mut self, line: u64) {
        self.line = line;
        self.summary.records += 1;
    }

    /// The marker counts only before the model has acted, when no tool can have printed it.
    pub fn look_for_judge_marker(&mut self, record: &str) {
        let summary = &mut self.summary;
        let may_have_acted =
            summary.replied || self.in_copy || summary.unread.values().any(|gap| gap.work);
        summary.asked_to_judge |= !may_have_acted && record.contains(crate::judge::MARKER);
    }

    /// Whether the log has yet to show its first step, which tells whose fork it is.
    pub fn is_at_opening(&self) -> bool {
        self.summary.lineage.is_none() && !self.summary.replied
    }

    /// Counts text that never reached the reader.
    pub fn lost(&mut self, kind: &str, work: bool, line: u64) {
        self.unread(Unread { kind, work, remedy: None }, line);
    }

    /// A conversation that does not say whose it is goes by its path, and is held.
    pub fn into_part(mut self, reader: &str, path: PathBuf, modified: Timestamp) -> Option<Part> {
        if self.identity.is_none() && (self.summary.replied || self.summary.work.has_actions()) {
            self.identity = Some(Identity::main(format!(
                "{UNNAMED}{:016x}",
                hash::of(&path.to_string_lossy())
            )));
            self.lost("field:session-id", true, 1);
        }
        let Self { harness, identity, summary, steps, .. } = self;
        Some(Part {
            harness: harness.unwrap_or_else(|| reader.to_owned()),
            path,
            modified,
            identity: identity?,
            summary,
            steps,
        })
    }

    fn step(&mut self, step: u64) {
        self.in_copy = self.inheritance.as_ref().is_some_and(|steps| steps.contains(step));
        if self.in_copy && self.summary.work.has_actions() {
            // A copy comes first, so what passed for this log's own work may be copied too.
            self.lost(COPIED_HISTORY, true, self.line);
        }
        if self.summary.lineage.is_none() {
            self.summary.lineage = Some(step);
            if self.in_copy {
                // What came before the first step was copied with it.
                (self.summary.started, self.summary.ended) = (None, None);
                self.summary.lessons.clear();
            }
        }
        if self.steps.len() < MAX_STEPS {
            self.steps.push(step);
            if self.in_copy && self.steps.len() == MAX_STEPS {
                self.lost(COPIED_HISTORY, true, self.line);
            }
        }
    }

    fn unread(&mut self, unread: Unread<'_>, line: u64) {
        let gaps = &mut self.summary.unread;
        let has_room = gaps.len() < MAX_UNREAD_KINDS || gaps.contains_key(unread.kind);
        let kind = if has_room { unread.kind } else { "other" };
        let gap = gaps.entry(kind[..kind.floor_char_boundary(120)].to_owned()).or_default();
        if gap.count == 0 || (unread.work && !gap.work) {
            (gap.work, gap.line, gap.remedy) = (unread.work, line, unread.remedy.cloned());
        }
        gap.count += 1;
    }
}

impl Sink for Tally {
    fn emit(&mut self, event: Event<'_>) {
        let summary = &mut self.summary;
        let keep_first = |slot: &mut Option<String>, text: &str| {
            slot.get_or_insert_with(|| text.to_owned());
        };
        match event {
            Event::Identified(identity) => {
                _ = self.identity.get_or_insert_with(|| identity.clone())
            }
            Event::Harness(name) => keep_first(&mut self.harness, name),
            Event::Version(version) => keep_first(&mut summary.version, version),
            Event::StartDir(dir) => keep_first(&mut summary.start_dir, dir),
            Event::Mode(mode) => _ = summary.mode.get_or_insert(mode),
            Event::Step(step) => self.step(step),
            Event::Forked => summary.forked = true,
            Event::ForkedUnmarked => {
                summary.forked = true;
                if self.inheritance.is_none() {
                    self.lost(COPIED_HISTORY, true, self.line);
                }
            }
            Event::Requested { model } => summary.requested = Some(model.to_owned()),
            Event::Turn(turn) => {
                let is_error = |turn| matches!(turn, Turn::ProviderError { .. });
                summary.provider_errors += u64::from(is_error(turn) && !is_error(summary.turn));
                summary.turn = turn;
                summary.exited &= turn != Turn::Open;
            }
            Event::Exited => summary.exited = true,

            _ if self.in_copy => {}
            Event::Time(time) => {
                summary.started = Some(summary.started.map_or(time, |started| started.min(time)));
                summary.ended = summary.ended.max(Some(time));
            }
            Event::Reply { model } => {
                summary.replied = true;
                if let Some(model) = model {
                    match summary.replies.get_mut(model) {
                        Some(count) => *count += 1,
                        None => _ = summary.replies.insert(model.to_owned(), 1),
                    }
                }
            }
            Event::Tokens(tokens) => summary.tokens += tokens,
            Event::Lesson(path) => _ = summary.lessons.insert(path.to_owned()),
            Event::Call { tool } => {
                summary.work.call(tool);
                self.latest_call = (hash::of(tool), self.line);
            }
            Event::Action(action) => {
                if let Some(kind) = summary.work.add(action, summary.start_dir.as_deref()) {
                    self.lost(kind, true, self.line);
                }
            }
            Event::Delegated => {
                let count = summary.delegated.count + 1;
                summary.delegated = Gap { count, work: true, line: self.line, remedy: None };
            }
            Event::Unread(unread) => {
                let (tool, call_line) = self.latest_call;
                let is_of_call = unread.kind.strip_prefix("tool:").map(hash::of) == Some(tool);
                self.unread(unread, if is_of_call { call_line } else { self.line });
            }
        }
    }
}
