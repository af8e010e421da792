//! Accounts for damaged text: whether a record was lost, and whether it may have held work.

use std::collections::VecDeque;

use super::tally::Tally;
use crate::sessions::event::{Event, Outcome, Sink};
use crate::sessions::harness::{Harness, Reader};
use crate::sessions::source::{Damage, top_level_type};

/// A cut record's whole copy is looked for this many records before and after it.
const NEARBY: usize = 16;
/// Records are compared by their length and this many of their first bytes.
const PREFIX_BYTES: usize = 1024;
const WRITTEN_TWICE: &str = "record-written-twice";

#[derive(Clone)]
struct Prefix {
    bytes: [u8; PREFIX_BYTES],
    length: usize,
}

impl Default for Prefix {
    fn default() -> Self {
        Self { bytes: [0; PREFIX_BYTES], length: 0 }
    }
}

impl Prefix {
    fn set(&mut self, text: &str) {
        let kept = text.len().min(PREFIX_BYTES);
        self.bytes[..kept].copy_from_slice(&text.as_bytes()[..kept]);
        self.length = text.len();
    }

    fn is_prefix_of(&self, whole: &Self) -> bool {
        self.length <= whole.length
            && whole.bytes.starts_with(&self.bytes[..self.length.min(PREFIX_BYTES)])
    }
}

#[derive(Clone)]
pub struct Fragment {
    kind: &'static str,
    line: u64,
    prefix: Prefix,
    may_hide_work: bool,
    /// A call was waiting, and too little is left to say that this was not its result.
    may_be_result: bool,
    records_since: usize,
}

impl Fragment {
    pub fn new(
        Damage { kind, text, line, .. }: Damage<'_>,
        harness: &Harness,
        reader: &dyn Reader,
        tally: &Tally,
    ) -> Self {
        // A cut may fall inside a character.
        let text = text.trim_end_matches(char::REPLACEMENT_CHARACTER);
        let kind = if crate::json::has_too_many_values(text) { "too-many-values" } else { kind };
        let is_redundant =
            top_level_type(text).is_some_and(|kind| harness.redundant_types.contains(&kind));
        let mut prefix = Prefix::default();
        prefix.set(text);
        let shows_work = harness.work_markers.iter().any(|mark| text.contains(mark));
        // Without its opening records, a fork would get credit for the work that it copied.
        let may_hide_origin = tally.is_at_opening() && text.starts_with('{');
        Self {
            kind,
            line,
            prefix,
            may_hide_work: !is_redundant && (shows_work || may_hide_origin),
            may_be_result: !is_redundant && has_open_calls(reader),
            records_since: 0,
        }
    }

    fn report(&self, tally: &mut Tally) {
        tally.lost(self.kind, self.may_hide_work, self.line);
    }
}

#[derive(Clone, Default)]
pub struct Losses {
    /// The latest whole records, and how many there have been.
    recent: [Prefix; NEARBY],
    records: usize,
    /// Fragments whose whole copy may yet follow, oldest first.
    unmatched: VecDeque<Fragment>,
    /// The line of a fragment that may have been the result of a call that still waits.
    lost_result: Option<u64>,
    any: bool,
}

impl Losses {
    pub fn any(&self) -> bool {
        self.any
    }

    pub fn fragment(&mut self, fragment: Fragment, tally: &mut Tally) {
        self.any = true;
        if fragment.may_be_result && self.lost_result.is_none() {
            self.lost_result = Some(fragment.line);
        }
        if self.recent.iter().take(self.records).any(|whole| fragment.prefix.is_prefix_of(whole)) {
            tally.lost(WRITTEN_TWICE, false, fragment.line);
            return;
        }
        self.unmatched.push_back(fragment);
        if self.unmatched.len() > NEARBY
            && let Some(oldest) = self.unmatched.pop_front()
        {
            oldest.report(tally);
        }
    }

    /// Notes a whole record.
    pub fn record(&mut self, text: &str, tally: &mut Tally) {
        let whole = &mut self.recent[self.records % NEARBY];
        self.records += 1;
        whole.set(text);
        self.unmatched.retain_mut(|fragment| {
            fragment.records_since += 1;
            if fragment.prefix.is_prefix_of(whole) {
                tally.lost(WRITTEN_TWICE, false, fragment.line);
            } else if fragment.records_since == NEARBY {
                fragment.report(tally);
            } else {
                return true;
            }
            false
        });
    }

    /// Wraps `tally` in a sink that notices a call which is left unanswered after a fragment.
    pub fn sink<'a>(&self, tally: &'a mut Tally) -> impl Sink + use<'a> {
        LostResults { tally, lost_result: self.lost_result }
    }

    /// Forgets a possibly lost result once no call is waiting for one.
    pub fn review(&mut self, reader: &dyn Reader) {
        if self.lost_result.is_some() && !has_open_calls(reader) {
            self.lost_result = None;
        }
    }

    /// Reports what is still open, as if the log ended here.
    pub fn conclude(&self, tally: &mut Tally) {
        for fragment in &self.unmatched {
            fragment.report(tally);
        }
    }
}

fn has_open_calls(reader: &dyn Reader) -> bool {
    let mut open = OpenCallProbe(false);
    reader.conclude(&mut open);
    open.0
}

struct OpenCallProbe(bool);

impl Sink for OpenCallProbe {
    fn emit(&mut self, event: Event<'_>) {
        self.0 |= matches!(event, Event::Action(_) | Event::Call { .. } | Event::Unread(_));
    }
}

struct LostResults<'a> {
    tally: &'a mut Tally,
    lost_result: Option<u64>,
}

impl Sink for LostResults<'_> {
    fn emit(&mut self, event: Event<'_>) {
        if let Some(line) = self.lost_result
            && let Event::Action(action) = &event
            && matches!(action.outcome, Outcome::CutOff | Outcome::Lost)
        {
            self.tally.lost("lost-result", true, line);
        }
        self.tally.emit(event);
    }

    fn wants_edits(&self) -> bool {
        self.tally.wants_edits()
    }
}
