//! banditd's own format, which a wrapper writes for a harness that we do not read.
//! `docs/reference/protocol.md` defines it. Since it is ours, whatever departs from it holds the session.

use super::calls::report;
use super::definition::{Harness, Nearby, Storage};
use super::interface::{Content, Reader};
use super::provider_errors::provider_error;
use super::tools::Call;
use crate::json::Json;
use crate::sessions::event::{
    Clipped, Event, Identity, Mode, Operation, Outcome, Sink, Tokens, Turn,
};

pub const HARNESS: Harness = Harness {
    name: "events",
    revision: 2,
    roots: |environment| vec![environment.data_home().join("banditd/events")],
    storage: Storage::LINES,
    is_side_file: |_| false,
    neighbours: |log| Vec::from_iter(log.parent().map(|folder| Nearby::new(folder, 1))),
    recognises: |record| record.get("banditd").exists() && record.get("type").is("session"),
    work_marks: &["command", "write", "patch", "tool", "delegate"],
    echoes: &[],
    reader: |_| Box::new(Events),
    permission: "grant the agent permission to write files and run commands",
    launch: &[],
};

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

/// The name of a field that is missing or malformed.
type Read<T> = Result<T, &'static str>;

#[derive(Clone, Copy)]
struct Fields<'a> {
    record: Json<'a>,
    kind: &'a str,
}

impl<'a> Fields<'a> {
    fn read(self, sink: &mut dyn Sink) -> Read<()> {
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
        self.optional("time", Json::time)?
            .into_iter()
            .for_each(|time| sink.emit(Event::Time(time)));
        Ok(())
    }

    fn text(self, name: &'static str) -> Read<String> {
        self.record.get(name).string().filter(|text| !text.is_empty()).ok_or(name)
    }

    fn optional<T>(
        self,
        name: &'static str,
        read: impl Fn(Json<'a>) -> Option<T>,
    ) -> Read<Option<T>> {
        let value = self.record.get(name);
        value.exists().then(|| read(value).ok_or(name)).transpose()
    }

    fn session(self, sink: &mut dyn Sink) -> Read<()> {
        let id = self.text("session");
        let thread = id.clone().unwrap_or_else(|_| format!("{:x}", self.record.fingerprint()));
        let parent = self.record.get("parent").string();
        sink.emit(Event::Identified(&Identity { parent, ..Identity::main(thread) }));
        let harness = self.text("harness")?;
        sink.emit(Event::Harness(
            Some(&*harness).filter(|name| is_free_name(name)).ok_or("harness")?,
        ));
        id?;
        self.record.get("banditd").number().filter(|&format: &u32| format == 1).ok_or("banditd")?;
        sink.emit(Event::StartDir(&self.text("cwd")?));
        self.optional("version", Json::str)?
            .iter()
            .for_each(|version| sink.emit(Event::Version(version)));
        let mode = |value: Json<'_>| match &*value.text() {
            "headless" => Some(Mode::Headless),
            "interactive" => Some(Mode::Interactive),
            _ => None,
        };
        self.optional("mode", mode)?.into_iter().for_each(|mode| sink.emit(Event::Mode(mode)));
        self.optional("model", Json::str)?
            .iter()
            .for_each(|model| sink.emit(Event::Requested { model }));
        Ok(())
    }

    fn reply(self, sink: &mut dyn Sink) -> Read<()> {
        sink.emit(Event::Reply { model: Some(&self.text("model")?) });
        let count = |name| self.record.get("tokens").get(name).number().unwrap_or(0);
        let [input, output, cache_read, cache_write] =
            ["input", "output", "cache_read", "cache_write"].map(count);
        let cost = self.record.get("cost").number().unwrap_or(0.0);
        sink.emit(Event::Paid(Tokens { input, output, cache_read, cache_write }, cost));
        Ok(())
    }

    fn action(self, sink: &mut dyn Sink) -> Read<()> {
        let (dir, name) = (self.optional("cwd", Json::string)?, self.optional("name", Json::str)?);
        let tool = name.as_deref().unwrap_or(self.kind);
        sink.emit(Event::Call { tool });
        sink.emit(Event::Turn(Turn::Open));
        let call = Call { tool, arguments: self.record.get("arguments"), dir: None };
        let mut output = String::new();
        let operation = match self.kind {
            "command" => {
                output = self.record.get("output").string().ok_or("output")?;
                Operation::Command {
                    script: crate::sessions::work::script_of(self.record.get("command"))
                        .ok_or("command")?,
                    dir,
                }
            }
            "write" => Operation::write(self.text("path")?, dir)
                .changing(super::tools::changes(self.record)),
            "patch" => Operation::Patch { text: self.text("patch")?, dir },
            _ => call.other(),
        };
        match self.record.get("truncated").is_true() {
            true => report(&operation, self.outcome()?, &Clipped(&output), sink),
            false => report(&operation, self.outcome()?, &output, sink),
        }
        Ok(())
    }

    fn outcome(self) -> Read<Outcome> {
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

    fn end(self, sink: &mut dyn Sink) -> Read<()> {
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
