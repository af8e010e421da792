//! Pairs calls with their results by id, whichever comes first.

use super::calls::{Deferred, Waiting, report};
use crate::json::Json;
use crate::sessions::event::{Event, Operation, Outcome, Sink};

/// What a reader makes of a call.
pub trait Purpose {
    /// Returns the call's operation, or `None` if the call is no action.
    fn operation(&self) -> Option<&Operation>;
}

impl Purpose for Option<Operation> {
    fn operation(&self) -> Option<&Operation> {
        self.as_ref()
    }
}

pub struct OpenCall<P> {
    pub tool: String,
    pub purpose: P,
    pub unread: Deferred,
    /// The sub-agent that made it, where several threads share a log.
    pub agent: Option<u64>,
    /// The outcome to report if no result comes, or `None` while the conversation is waiting for
    /// one.
    pub unanswered: Option<Outcome>,
}

impl<P: Purpose> OpenCall<P> {
    pub fn new(tool: &str, sink: &dyn Sink, read: impl FnOnce(&mut Deferred) -> P) -> Self {
        let mut unread = Deferred::before(sink);
        Self {
            tool: tool.to_owned(),
            purpose: read(&mut unread),
            unread,
            agent: None,
            unanswered: None,
        }
    }

    /// Reports the call as an action with no output, unless it is no action.
    pub fn report(&self, outcome: Outcome, sink: &mut dyn Sink) {
        if let Some(operation) = self.purpose.operation() {
            report(operation, outcome, &"", sink);
        }
    }

    fn report_unanswered(&self, sink: &mut dyn Sink) {
        self.unread.report(sink);
        self.report(self.unanswered.unwrap_or(Outcome::CutOff), sink);
    }
}

pub struct OpenCalls<P>(Waiting<OpenCall<P>>);

impl<P> Default for OpenCalls<P> {
    fn default() -> Self {
        Self(Waiting::default())
    }
}

impl<P: Purpose> OpenCalls<P> {
    pub fn open(&mut self, id: &str, call: OpenCall<P>, sink: &mut dyn Sink) {
        if let Some(displaced) = self.0.insert(id, call) {
            displaced.report_unanswered(sink);
        }
    }

    pub fn take(&mut self, id: &str) -> Option<OpenCall<P>> {
        self.0.take(id)
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut OpenCall<P>> {
        self.0.get_mut(id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &OpenCall<P>> {
        self.0.iter().map(|(_, call)| call)
    }

    /// Notes that the threads which `which` selects went on without their results. The results may
    /// still come.
    pub fn mark_unanswered(&mut self, which: impl Fn(Option<u64>) -> bool, outcome: Outcome) {
        for call in self.0.values_mut().filter(|call| which(call.agent)) {
            call.unanswered.get_or_insert(outcome);
        }
    }

    pub fn conclude(&self, sink: &mut dyn Sink) {
        for call in self.iter() {
            call.report_unanswered(sink);
        }
    }
}

/// The records of results whose calls have not come.
#[derive(Clone, Default)]
pub struct EarlyResults(Waiting<Box<str>>);

impl EarlyResults {
    /// A result is written only a few records early, and may be long.
    const LIMIT: usize = 32;

    /// Keeps a result until its call comes. Returns false if there is no room, and then the caller
    /// must account for it.
    #[must_use]
    pub fn keep(&mut self, id: &str, record: Json<'_>) -> bool {
        self.0.len() < Self::LIMIT && self.0.insert(id, record.raw().into()).is_none()
    }

    pub fn take(&mut self, id: &str) -> Option<Box<str>> {
        self.0.take(id)
    }

    /// Reports each result as unread work, because its call never came.
    pub fn report_unmatched(&self, sink: &mut dyn Sink) {
        for _ in 0..self.0.len() {
            sink.emit(Event::unread_work("result-without-call"));
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(id, record)| (id, &**record))
    }
}
