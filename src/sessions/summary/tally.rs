//! Folds one stream's events into its summary.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;

use super::judge_marks::JUDGE_MARKER;
use super::part::{COPIED_HISTORY, Inheritance, Part, Summary, UnreadKind};
use crate::sessions::event::{Event, Identity, Outcome, Remedy, Sink, Tokens, Turn, Unread};
use crate::sessions::prices::Spending;
use crate::sessions::record::SessionKey;
use crate::sessions::work::{LOST, Work};
use crate::util::hash;

/// A fork's copied history is recognised up to this many steps; a longer copy holds the session.
pub const MAX_STEPS: usize = 20_000;
/// Further kinds of unread material are counted together.
const MAX_UNREAD_KINDS: usize = 64;
const MAX_LINKS: usize = 1024;
/// What was spent before so many hours of activity is counted with the first of them.
const MAX_SPENDING_HOURS: usize = 48;

#[derive(Clone)]
pub struct Tally {
    harness: Option<String>,
    identity: Option<Identity>,
    summary: Summary,
    steps: Vec<u64>,
    inheritance: Option<Inheritance>,
    in_copy: bool,
    effort: Option<String>,
    /// The model that tokens are charged to.
    model: String,
    /// That of the latest request.
    length_class: u64,
    pub links: Vec<String>,
    /// The tool and line of the latest call, which a reader may look into only at its result.
    latest_call: (u64, u64),
    line: u64,
    /// The time of the latest record that had one.
    time: Timestamp,
}

impl Tally {
    pub fn new(inheritance: Option<Inheritance>, keeps_lines: bool) -> Self {
        Self {
            harness: None,
            identity: None,
            summary: Summary { work: Work::new(keeps_lines), ..Summary::default() },
            steps: Vec::new(),
            inheritance,
            in_copy: false,
            effort: None,
            model: String::new(),
            length_class: 0,
            links: Vec::new(),
            latest_call: (0, 0),
            line: 0,
            time: Timestamp::UNIX_EPOCH,
        }
    }

    pub fn begin_record(&mut self, line: u64) {
        self.line = line;
        self.summary.records += 1;
    }

    /// Notes whether a record has the judge's marker. It counts only before the model has acted,
    /// when no tool can have printed it.
    pub fn look_for_judge_marker(&mut self, record: &str) {
        let summary = &mut self.summary;
        let may_have_acted =
            summary.replied || self.in_copy || summary.unread.values().any(|known| known.work);
        summary.asked_to_judge |= !may_have_acted && record.contains(JUDGE_MARKER);
    }

    /// Whether the log has yet to show its first step, which tells whose fork it is.
    pub fn is_at_opening(&self) -> bool {
        self.summary.family.is_none() && !self.summary.replied
    }

    /// Counts text that never reached the reader.
    pub fn lost(&mut self, kind: &str, work: bool, line: u64) {
        self.unread(Unread { kind, work, remedy: None }, line);
    }

    /// Finishes the part. A conversation without a session id is named after its stream or its
    /// path, and is held.
    pub fn into_part(
        mut self,
        reader: &str,
        path: &Path,
        stream: &str,
        modified: Timestamp,
    ) -> Option<Part> {
        if self.identity.is_none()
            && !stream.is_empty()
            && self.summary.unread.values().any(|unread| unread.work)
        {
            self.identity = Some(Identity::main(stream));
        } else if self.identity.is_none()
            && (self.summary.replied || self.summary.work.has_actions())
        {
            self.identity = Some(Identity::main(SessionKey::unnamed(path)));
            self.lost("field:session-id", true, 1);
        }
        let Self { harness, identity, mut summary, steps, inheritance, .. } = self;
        summary.inherited = inheritance.map(|inheritance| inheritance.overlap(&steps));
        Some(Part {
            harness: harness.unwrap_or_else(|| reader.to_owned()),
            path: path.to_owned(),
            stream: stream.to_owned(),
            modified,
            identity: identity?,
            summary,
            steps,
        })
    }

    /// A budget must not charge a resumed session's past to today.
    fn note_spending_before(&mut self, time: Timestamp) {
        let Summary { ended: Some(last), spending, earlier_spending, .. } = &mut self.summary
        else {
            return;
        };
        let hour = |time: Timestamp| time.as_second().div_euclid(3600);
        let has_grown = || match earlier_spending.last() {
            Some((_, earlier)) => earlier != spending,
            None => *spending != Default::default(),
        };
        if hour(time) > hour(*last) && has_grown() {
            if earlier_spending.len() == MAX_SPENDING_HOURS {
                earlier_spending.remove(0);
            }
            earlier_spending.push((*last, spending.clone()));
        }
    }

    fn note_time(&mut self, time: Timestamp) {
        self.note_spending_before(time);
        let summary = &mut self.summary;
        let (first, last) = summary.whole_span.unwrap_or((time, time));
        summary.whole_span = Some((first.min(time), last.max(time)));
        if !self.in_copy {
            summary.started = Some(summary.started.map_or(time, |started| started.min(time)));
            summary.ended = summary.ended.max(Some(time));
        }
        self.time = time;
    }

    fn step(&mut self, step: u64) {
        self.in_copy = self.inheritance.as_ref().is_some_and(|steps| steps.contains(step));
        if self.in_copy && self.summary.work.has_actions() {
            // A copy comes first, so what passed for this log's own work may be copied too.
            self.lost(COPIED_HISTORY, true, self.line);
        }
        if self.summary.family.is_none() {
            self.summary.family = Some(step);
            if self.in_copy {
                // What came before the first step was copied with it.
                self.summary.started = None;
                self.summary.ended = None;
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

    fn forget_copy(&mut self) {
        let Summary { records, version, start_dir, mode, whole_span, work, .. } =
            std::mem::take(&mut self.summary);
        self.summary = Summary {
            records,
            version,
            start_dir,
            mode,
            whole_span,
            work: Work::new(work.keeps_lines()),
            ..Summary::default()
        };
        self.links.clear();
        self.summary.has_left_out_copy = true;
    }

    fn unread(&mut self, unread: Unread<'_>, line: u64) {
        let kinds = &mut self.summary.unread;
        let has_room = kinds.len() < MAX_UNREAD_KINDS || kinds.contains_key(unread.kind);
        let kind = if has_room { unread.kind } else { "other" };
        let known = kinds.entry(kind[..kind.floor_char_boundary(120)].to_owned()).or_default();
        if known.count == 0 || (unread.work && !known.work) {
            known.work = unread.work;
            known.line = line;
        }
        known.remedy = match known.count {
            0 => unread.remedy.cloned(),
            _ => Remedy::for_both(known.remedy.as_ref(), unread.remedy),
        };
        known.count += 1;
    }
}

impl Sink for Tally {
    fn wants_edits(&self) -> bool {
        self.summary.work.keeps_lines()
    }

    fn emit(&mut self, event: Event<'_>) {
        let summary = &mut self.summary;
        let keep_first = |slot: &mut Option<String>, text: &str| {
            slot.get_or_insert_with(|| text.to_owned());
        };
        match event {
            Event::Identified(identity) => {
                self.identity.get_or_insert_with(|| identity.clone());
            }
            Event::Harness(name) => keep_first(&mut self.harness, name),
            Event::Version(version) => keep_first(&mut summary.version, version),
            Event::StartDir(dir) => keep_first(&mut summary.start_dir, dir),
            Event::Remote(url) => summary.work.note_remote(url),
            Event::Mode(mode) => {
                summary.mode.get_or_insert(mode);
            }
            Event::Step(step) => self.step(step),
            Event::Forked => summary.forked = true,
            Event::ForkedUnmarked => {
                summary.forked = true;
                if self.inheritance.is_none() {
                    self.lost(COPIED_HISTORY, true, self.line);
                }
            }
            Event::Requested { model } => {
                summary.requested = Some(model.to_owned());
                model.clone_into(&mut self.model);
            }
            Event::BilledTo(model) => model.clone_into(&mut self.model),
            Event::Quota(windows) => summary.quota = windows.to_vec(),
            Event::Turn(turn) => {
                let is_error = |turn| matches!(turn, Turn::ProviderError { .. });
                summary.provider_errors += u64::from(is_error(turn) && !is_error(summary.turn));
                summary.turn = turn;
                summary.exited &= turn != Turn::Open;
            }
            Event::Exited => summary.exited = true,
            Event::Helper => summary.is_helper = true,
            Event::Backup => summary.is_backup = true,
            Event::Effort(effort) => self.effort = Some(effort.to_owned()),
            Event::EndOfCopy => self.forget_copy(),

            Event::Time(time) => self.note_time(time),
            _ if self.in_copy => {}
            Event::Reply { model } => {
                summary.replied = true;
                if let Some(model) = model {
                    add_one(&mut summary.replies, model);
                    model.clone_into(&mut self.model);
                    if let Some(effort) = &self.effort {
                        add_one(&mut summary.efforts, effort);
                    }
                }
            }
            Event::Paid(tokens, dollars) if is_price(dollars) => {
                summary.tokens += tokens;
                *summary.spending.logged.get_or_insert_default() += dollars;
            }
            Event::Tokens(tokens) | Event::Paid(tokens, _) => {
                summary.tokens += tokens;
                self.length_class = Spending::length_class(tokens).unwrap_or(self.length_class);
                summary.spending.add(&self.model, self.length_class, tokens, 0);
            }
            Event::SummedTokens(tokens) => {
                summary.tokens += tokens;
                summary.spending.add(&self.model, 0, tokens, 0);
            }
            Event::InputMissing => summary.spending.lacks_input = true,
            Event::LongCacheWrite(count) => {
                summary.spending.add(&self.model, self.length_class, Tokens::default(), count)
            }
            Event::TotalCost(dollars) => {
                summary.spending.total = is_price(dollars).then_some(dollars);
            }
            Event::Lesson(path) => {
                summary.lessons.insert(path.to_owned());
            }
            Event::Call { tool } => {
                summary.work.call(tool);
                self.latest_call = (hash::of(tool), self.line);
            }
            Event::Link(thread) | Event::SubAgent(thread) => {
                if self.links.len() < MAX_LINKS {
                    if matches!(event, Event::SubAgent(_)) {
                        summary.sub_agents.insert(thread.to_owned());
                    }
                    self.links.push(thread.to_owned());
                }
            }
            Event::Escalation(script) => summary.work.escalate(script),
            Event::Action(action) => {
                summary.work.set_time(self.time);
                match summary.work.add(action, summary.start_dir.as_deref()) {
                    Some(kind) => self.lost(kind, true, self.line),
                    None if action.outcome == Outcome::Lost => self.lost(LOST, false, self.line),
                    None => {}
                }
            }
            Event::Delegated => {
                let count = summary.delegated.count + 1;
                summary.delegated = UnreadKind { count, work: true, line: self.line, remedy: None };
            }
            Event::Unread(unread) => {
                let (tool, call_line) = self.latest_call;
                let is_of_call = unread.kind.strip_prefix("tool:").map(hash::of) == Some(tool);
                self.unread(unread, if is_of_call { call_line } else { self.line });
            }
        }
    }
}

/// Whether a logged amount is a real price. Harnesses log 0 when they know none.
fn is_price(dollars: f64) -> bool {
    dollars.is_normal() && dollars > 0.0
}

fn add_one(counts: &mut BTreeMap<String, u64>, name: &str) {
    match counts.get_mut(name) {
        Some(count) => *count += 1,
        None => {
            counts.insert(name.to_owned(), 1);
        }
    }
}
