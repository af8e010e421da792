//! Accounts for text that is no record: whether anything was lost, and whether it may be work.

use std::collections::VecDeque;

use super::source::{Damage, top_level_type};
use super::tally::Tally;
use crate::sessions::event::{Event, Outcome, Sink};
use crate::sessions::harness::{Harness, Reader};

/// A cut record's whole copy is looked for this many records before and after it.
const NEARBY: usize = 16;
/// Records are compared by their length and this many of their first bytes.
const HEAD_BYTES: usize = 1024;
const WRITTEN_TWICE: &str = "record-written-twice";

#[derive(Clone)]
struct Head {
    room: [u8; HEAD_BYTES],
    length: usize,
}

impl Default for Head {
    fn default() -> Self {
        Self { room: [0; HEAD_BYTES], length: 0 }
    }
}

impl Head {
    fn set(&mut self, text: &str) {
        let kept = text.len().min(HEAD_BYTES);
        self.room[..kept].copy_from_slice(&text.as_bytes()[..kept]);
        self.length = text.len();
    }

    fn opens(&self, whole: &Self) -> bool {
        self.length <= whole.length
            && whole.room.starts_with(&self.room[..self.length.min(HEAD_BYTES)])
    }
}

#[derive(Clone)]
pub struct Fragment {
    kind: &'static str,
    line: u64,
    head: Head,
    holds: bool,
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
        let is_echo = top_level_type(text).is_some_and(|kind| harness.echoes.contains(&kind));
        let mut head = Head::default();
        head.set(text);
        let shows_work = harness.work_marks.iter().any(|mark| text.contains(mark));
        // Without its opening records, a fork would get credit for the work that it copied.
        let may_hide_origin = tally.is_at_opening() && text.starts_with('{');
        Self {
            kind,
            line,
            head,
            holds: !is_echo && (shows_work || may_hide_origin),
            may_be_result: !is_echo && has_open_calls(reader),
            records_since: 0,
        }
    }

    fn report(&self, tally: &mut Tally) {
        tally.lost(self.kind, self.holds, self.line);
    }
}

#[derive(Clone, Default)]
pub struct Losses {
    /// The latest whole records, and how many there have been.
    recent: [Head; NEARBY],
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
        self.lost_result = self.lost_result.or(fragment.may_be_result.then_some(fragment.line));
        if self.recent.iter().take(self.records).any(|whole| fragment.head.opens(whole)) {
            return tally.lost(WRITTEN_TWICE, false, fragment.line);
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
            if fragment.head.opens(whole) {
                tally.lost(WRITTEN_TWICE, false, fragment.line);
            } else if fragment.records_since == NEARBY {
                fragment.report(tally);
            } else {
                return true;
            }
            false
        });
    }

    /// Where a reader's events go, so that a call left unanswered after a fragment is noticed.
    pub fn sink<'a>(&self, tally: &'a mut Tally) -> impl Sink + use<'a> {
        LostResults { tally, lost_result: self.lost_result }
    }

    /// Once no call waits, no result can have been in an earlier fragment.
    pub fn review(&mut self, reader: &dyn Reader) {
        self.lost_result = self.lost_result.filter(|_| has_open_calls(reader));
    }

    /// Reports what is still open, as if the log ended here.
    pub fn conclude(&self, tally: &mut Tally) {
        self.unmatched.iter().for_each(|fragment| fragment.report(tally));
    }
}

fn has_open_calls(reader: &dyn Reader) -> bool {
    let mut open = OpenCalls(false);
    reader.conclude(&mut open);
    open.0
}

struct OpenCalls(bool);

impl Sink for OpenCalls {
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
        if let (Some(line), Event::Action(action)) = (self.lost_result, &event)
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
