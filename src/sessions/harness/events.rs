//! banditd's own format, which a wrapper writes for a harness that has no reader.
//! `docs/reference/protocol.md` defines it, so any departure from it holds the session.

use super::calls::report;
use super::definition::{FirstUse, Harness, SearchFolder, Storage};
use super::interface::{Content, Reader};
use super::provider_errors::provider_error;
use super::tools::{Call, changes};
use super::worktree::WorktreeNeeds;
use crate::json::Json;
use crate::sessions::event::{
    Clipped, Event, Identity, Mode, Operation, Outcome, Sink, Tokens, Turn,
};
use crate::sessions::work::script_of;

pub const HARNESS: Harness = Harness {
    name: "events",
    revision: 2,
    roots: |environment| vec![environment.data_home().join("banditd/events")],
    storage: Storage::LINES,
    is_side_file: |_| false,
    neighbours: |log| Vec::from_iter(log.parent().map(|folder| SearchFolder::new(folder, 1))),
    recognises: |record| record.get("banditd").exists() && record.get("type").is("session"),
    work_markers: &["command", "write", "patch", "tool", "delegate"],
    redundant_types: &[],
    reader: |_| Box::new(Events),
    permission: "grant the agent permission to write files and run commands",
    first_use: FirstUse::with_flags(&[]),
    launch: &[],
    channel: |_| None,
    refusal_codes: &[],
    worktree: WorktreeNeeds::NONE,
};

const FORMAT_VERSION: u32 = 1;

/// Each record stands alone, so there is nothing to remember.
struct Events;

impl Reader for Events {
    fn record(&mut self, record: Json<'_>, sink: &mut dyn Sink) -> Content {
        let kind = record.get("type").text();
        let fields = Fields { record, kind: &kind };
        if let Err(field) = fields.read(sink) {
            sink.emit(Event::unread_work(&format!("field:{kind}.{field}")));
        }
        Content::Conversation
    }

    fn conclude(&self, _: &mut dyn Sink) {}
}

/// The error is the name of a field that is missing or malformed.
type FieldResult<T> = Result<T, &'static str>;

#[derive(Clone, Copy)]
struct Fields<'a> {
    record: Json<'a>,
    kind: &'a str,
}

impl<'a> Fields<'a> {
    fn read(self, sink: &mut dyn Sink) -> FieldResult<()> {
        // The time comes first, so that the record's cost is charged to it.
        let time = self.optional("time", Json::time);
        if let Ok(Some(time)) = time {
            sink.emit(Event::Time(time));
        }
        match self.kind {
            "session" => self.session(sink)?,
            "prompt" => sink.emit(Event::Turn(Turn::Open)),
            "reply" => self.reply(sink)?,
            "command" | "write" | "patch" | "tool" => self.action(sink)?,
            "delegate" => sink.emit(Event::Delegated),
            "lesson" => sink.emit(Event::Lesson(&self.text("path")?)),
            "end" => self.end(sink)?,
            unknown => sink.emit(Event::unread_work(&format!("record:{unknown}"))),
        }
        time.map(|_| ())
    }

    fn text(self, name: &'static str) -> FieldResult<String> {
        self.record.get(name).string().filter(|text| !text.is_empty()).ok_or(name)
    }

    fn optional<T>(
        self,
        name: &'static str,
        read: impl Fn(Json<'a>) -> Option<T>,
    ) -> FieldResult<Option<T>> {
        let value = self.record.get(name);
        value.exists().then(|| read(value).ok_or(name)).transpose()
    }

    fn session(self, sink: &mut dyn Sink) -> FieldResult<()> {
        let id = self.text("session");
        let thread = id.clone().unwrap_or_else(|_| format!("{:x}", self.record.fingerprint()));
        let parent = self.record.get("parent").string();
        sink.emit(Event::Identified(&Identity { parent, ..Identity::main(thread) }));
        let harness = self.text("harness")?;
        if !is_free_name(&harness) {
            return Err("harness");
        }
        sink.emit(Event::Harness(&harness));
        // A session without an id is reported only now, so that it is listed under its harness.
        id?;
        if self.record.get("banditd").number() != Some(FORMAT_VERSION) {
            return Err("banditd");
        }
        sink.emit(Event::StartDir(&self.text("cwd")?));
        if let Some(version) = self.optional("version", Json::str)? {
            sink.emit(Event::Version(&version));
        }
        let mode = |value: Json<'_>| match &*value.text() {
            "headless" => Some(Mode::Headless),
            "interactive" => Some(Mode::Interactive),
            _ => None,
        };
        if let Some(mode) = self.optional("mode", mode)? {
            sink.emit(Event::Mode(mode));
        }
        if let Some(model) = self.optional("model", Json::str)? {
            sink.emit(Event::Requested { model: &model });
        }
        Ok(())
    }

    fn reply(self, sink: &mut dyn Sink) -> FieldResult<()> {
        sink.emit(Event::Reply { model: Some(&self.text("model")?) });
        let count = |name| self.record.get("tokens").get(name).number().unwrap_or(0);
        let [input, output, cache_read, cache_write] =
            ["input", "output", "cache_read", "cache_write"].map(count);
        let cost = self.record.get("cost").number().unwrap_or(0.0);
        sink.emit(Event::Paid(Tokens { input, output, cache_read, cache_write }, cost));
        Ok(())
    }

    fn action(self, sink: &mut dyn Sink) -> FieldResult<()> {
        let dir = self.optional("cwd", Json::string)?;
        let name = self.optional("name", Json::str)?;
        let tool = name.as_deref().unwrap_or(self.kind);
        sink.emit(Event::Call { tool });
        sink.emit(Event::Turn(Turn::Open));
        let call = Call { tool, arguments: self.record.get("arguments"), dir: None };
        let mut output = String::new();
        let operation = match self.kind {
            "command" => {
                output = self.record.get("output").string().ok_or("output")?;
                let script = script_of(self.record.get("command")).ok_or("command")?;
                Operation::Command { script, dir }
            }
            "write" => Operation::write(self.text("path")?, dir).changing(changes(self.record)),
            "patch" => Operation::Patch { text: self.text("patch")?, dir },
            _ => call.other(),
        };
        if self.record.get("truncated").is_true() {
            report(&operation, self.outcome()?, &Clipped(&output), sink);
        } else {
            report(&operation, self.outcome()?, &output, sink);
        }
        Ok(())
    }

    fn outcome(self) -> FieldResult<Outcome> {
        if let Some(code) = self.optional("exit_code", Json::number)? {
            return Ok(Outcome::Exited(code));
        }
        match &*self.text("outcome")? {
            "ok" => Ok(Outcome::SUCCESS),
            "failed" => Ok(Outcome::Failed),
            "refused" => Ok(Outcome::Refused),
            "interrupted" => Ok(Outcome::CutOff),
            "unknown" => Ok(Outcome::Unknown),
            _ => Err("outcome"),
        }
    }

    fn end(self, sink: &mut dyn Sink) -> FieldResult<()> {
        sink.emit(Event::Turn(match &*self.text("ending")? {
            "completed" => Turn::Completed,
            "interrupted" => Turn::Interrupted,
            "provider_error" => provider_error(
                self.record.get("status").number(),
                &self.record.get("message").text(),
                self.optional("reset", Json::time)?,
            ),
            _ => return Err("ending"),
        }));
        sink.emit(Event::Exited);
        Ok(())
    }
}

/// The harnesses that have a reader. A wrapper for one of them would count its runs twice.
pub const RESERVED: &[&str] =
    &["claude-code", "codex", "copilot", "gemini", "gptme", "opencode", "pi", "events"];

fn is_free_name(name: &str) -> bool {
    let is_plain =
        |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_.".contains(&byte);
    name.len() <= 64 && name.bytes().all(is_plain) && !RESERVED.contains(&name)
}
