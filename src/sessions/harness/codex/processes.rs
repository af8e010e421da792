//! Commands that outlive their call, and what is typed into them.

use std::collections::VecDeque;

use super::completion::{Completion, Subject};
use super::response::{Response, Status, Transcript};
use crate::sessions::event::{Clipped, Event, Operation, Outcome, Sink};
use crate::sessions::harness::calls::report;

const INTERRUPT: char = '\u{3}';

#[derive(Clone, Default)]
pub struct Processes {
    /// Oldest first.
    open: VecDeque<Process>,
}

#[derive(Clone, Default)]
struct Process {
    /// Unknown while no script has printed it.
    id: Option<String>,
    script: String,
    dir: Option<String>,
    output: Transcript,
    /// The command itself has been sent as an action.
    reported: bool,
    /// Its call was interrupted.
    was_aborted: bool,
    inputs: Vec<String>,
    /// The output since the latest input, until that is sent as an action.
    answer: Option<Transcript>,
    /// The end of the output as an event showed it, in case no poll collects it.
    unpolled: Transcript,
}

impl Processes {
    const LIMIT: usize = 128;
    const INPUTS_KEPT: usize = 256;

    /// Follows a command that is, or may be, still running. `presumed` is how its call ended.
    pub fn open(
        &mut self,
        id: Option<String>,
        operation: Operation,
        presumed: Outcome,
        output: Transcript,
        sink: &mut dyn Sink,
    ) {
        let Operation::Command { script, dir } = operation else {
            return report(&operation, presumed, &output, sink);
        };
        let reused = self.position(id.as_deref());
        if let Some(at) = reused.or((self.open.len() >= Self::LIMIT).then_some(0)) {
            self.close(at, Outcome::Unknown, sink);
        }
        self.open.push_back(Process {
            id,
            script,
            dir,
            output,
            was_aborted: presumed == Outcome::CutOff,
            ..Process::default()
        });
    }

    /// Accounts for a `write_stdin` call. Without an id, it is meant for the newest process.
    pub fn input(
        &mut self,
        id: Option<&str>,
        text: String,
        response: Response,
        sink: &mut dyn Sink,
    ) {
        let newest = || self.open.iter().rposition(|process| id.is_none() || process.id.is_none());
        let at = self.position(id).or_else(newest);
        if let Status::Ended(outcome @ (Outcome::Refused | Outcome::Failed)) = response.status {
            if !text.is_empty() {
                let target = at.and_then(|at| self.open.get(at));
                let operation = target.unwrap_or(&Process::default()).typed(text);
                report(&operation, outcome, &response.output, sink);
            }
            return;
        }
        let Some((at, process)) = at.and_then(|at| Some((at, self.open.get_mut(at)?))) else {
            if text.contains(|key| key != INTERRUPT) {
                sink.emit(Event::blind("input-without-process"));
            }
            return;
        };
        process.id = process.id.take().or(id.map(str::to_owned));
        process.exchange(text, &response.output, sink);
        if let Status::Ended(outcome @ Outcome::Exited(_)) = response.status {
            self.close(at, outcome, sink);
        }
    }

    /// Takes in the event for a process that ended, if it is one of these.
    pub fn complete(&mut self, completion: &Completion, sink: &mut dyn Sink) -> bool {
        let Subject::Command { script, process: id, .. } = &completion.subject else {
            return false;
        };
        let by_script = || {
            let unnamed = |process: &Process| process.id.is_none() || id.is_none();
            self.open.iter().position(|p| !p.reported && unnamed(p) && p.script == *script)
        };
        let at = self.position(id.as_deref()).or_else(by_script);
        let Some(process) = at.and_then(|at| self.open.get_mut(at)) else { return false };
        // It stays listed, since the call that it ended in may not have returned yet.
        process.id = process.id.take().or_else(|| id.clone());
        process.unpolled = completion.output.after(&process.output);
        process.output = completion.output.clone();
        process.report_command(completion.outcome, sink);
        true
    }

    /// Gives up on the commands that nobody has named or polled.
    pub fn close_unnamed(&mut self, sink: &mut dyn Sink) {
        while let Some(at) = self.open.iter().position(|process| process.id.is_none()) {
            self.close(at, Outcome::Unknown, sink);
        }
    }

    pub fn close_all(&mut self, sink: &mut dyn Sink) {
        while !self.open.is_empty() {
            self.close(0, Outcome::Unknown, sink);
        }
    }

    fn position(&self, id: Option<&str>) -> Option<usize> {
        self.open.iter().rposition(|process| id.is_some() && process.id.as_deref() == id)
    }

    fn close(&mut self, at: usize, outcome: Outcome, sink: &mut dyn Sink) {
        if let Some(mut process) = self.open.remove(at) {
            process.report_input(sink);
            process.report_command(outcome, sink);
        }
    }
}

impl Process {
    fn exchange(&mut self, text: String, output: &Transcript, sink: &mut dyn Sink) {
        self.unpolled = Transcript::default();
        if !text.is_empty() {
            self.report_input(sink);
            if self.inputs.len() >= Processes::INPUTS_KEPT {
                self.inputs.remove(0);
            }
            self.inputs.push(text);
            self.answer = Some(Transcript::default());
        }
        self.output.append(output);
        if let Some(answer) = &mut self.answer {
            answer.append(output);
        }
    }

    fn typed(&self, text: String) -> Operation {
        let (into, dir) = (self.script.clone(), self.dir.clone());
        Operation::Typed { into, earlier: self.inputs.clone(), text, dir }
    }

    fn report_input(&mut self, sink: &mut dyn Sink) {
        if let Some(mut answer) = self.answer.take()
            && let Some(text) = self.inputs.pop()
        {
            answer.append(&self.unpolled);
            report(&self.typed(text.clone()), Outcome::Unknown, &answer, sink);
            self.inputs.push(text);
        }
    }

    fn report_command(&mut self, outcome: Outcome, sink: &mut dyn Sink) {
        if std::mem::replace(&mut self.reported, true) {
            return;
        }
        let stopped = self.was_aborted && outcome == Outcome::Unknown
            || self.inputs.last().is_some_and(|text| text.contains(INTERRUPT));
        let outcome =
            if stopped && outcome != Outcome::SUCCESS { Outcome::CutOff } else { outcome };
        let operation = Operation::Command { script: self.script.clone(), dir: self.dir.clone() };
        // One that was last seen running may have had more to say.
        match outcome == Outcome::Unknown && self.id.is_some() && self.inputs.is_empty() {
            true => report(&operation, outcome, &Clipped(&self.output), sink),
            false => report(&operation, outcome, &self.output, sink),
        }
    }
}
