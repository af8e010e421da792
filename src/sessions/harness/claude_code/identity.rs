//! Works out which session a log belongs to, and how it was run.

use std::path::Path;

use super::delegation::teammate;
use super::places;
use super::record::Record;
use crate::sessions::event::{Event, Identity, Mode, Sink};

pub struct Origin {
    file_stem: String,
    /// The session id in the records before the first message. A fork's first messages may have its
    /// parent's.
    noted: Option<String>,
    identity: Option<Identity>,
    described: bool,
}

impl Origin {
    pub fn new(log: &Path) -> Self {
        let file_stem = places::stem(log).to_owned();
        Self { file_stem, noted: None, identity: None, described: false }
    }

    /// Identifies the session at its first message, so that a file without messages is no session.
    pub fn read(&mut self, record: &Record<'_>, sink: &mut dyn Sink) {
        if self.identity.is_some() {
            return;
        }
        if let Some(session) = record.stream_session() {
            let segment = format!("{:016x}", record.json.fingerprint());
            self.identity = Some(Identity { segment, fallback: true, ..Identity::main(session) });
        } else if record.is_chained() {
            self.identity = Some(self.of_transcript(record, sink));
        } else if self.noted.is_none() {
            self.noted = record.json.get("sessionId").string();
        }
        if let Some(identity) = &self.identity {
            sink.emit(Event::Identified(identity));
        }
    }

    fn of_transcript(&self, record: &Record<'_>, sink: &mut dyn Sink) -> Identity {
        let stem = &self.file_stem;
        let session = record.json.get("sessionId").string().unwrap_or_else(|| {
            // Without it, the session's sub-agents cannot be joined to it.
            sink.emit(Event::unread_work("field:sessionId"));
            stem.clone()
        });
        let by_field = record.json.get("agentId").string().filter(|_| *stem != session);
        let by_name = stem.strip_prefix("agent-").map(str::to_owned);
        let agent = match record.json.get("isSidechain").bool() {
            Some(false) => None,
            _ => by_field.or(by_name),
        };
        if let Some(agent) = agent {
            return Identity::sub_agent(format!("{session}/{agent}"), session);
        }
        if let Some(team) = record.json.get("teamName").str()
            && let Some(name) = record.json.get("agentName").str()
            && name != "team-lead"
        {
            return Identity::sub_agent(session, teammate(&team, &name, record));
        }
        let by_name = places::is_uuid(stem).then(|| stem.clone());
        Identity::main(self.noted.clone().or(by_name).unwrap_or(session))
    }

    /// The session's id, if this is its main transcript: the only kind of log that a fork makes.
    pub fn main_transcript(&self) -> Option<&str> {
        let identity = self.identity.as_ref()?;
        (identity.parent.is_none() && !identity.fallback).then_some(&identity.thread)
    }

    pub fn is_sub_agent(&self) -> bool {
        self.identity.as_ref().is_some_and(|own| own.parent.is_some())
    }

    pub fn is_stream(&self) -> bool {
        self.identity.as_ref().is_some_and(|identity| identity.fallback)
    }

    /// Whether a record is part of the conversation that the log is about.
    pub fn is_main_thread(&self, record: &Record<'_>) -> bool {
        !record.sidechain || self.is_sub_agent()
    }

    /// Reports the version and the directory from the first record that has them.
    pub fn describe(&mut self, record: &Record<'_>, sink: &mut dyn Sink) {
        if self.described {
            return;
        }
        let Some(dir) = record.json.get("cwd").str() else { return };
        self.described = true;
        sink.emit(Event::StartDir(&dir));
        if let Some(version) =
            record.json.get("version").or(record.json.get("claude_code_version")).str()
        {
            sink.emit(Event::Version(&version));
        }
    }

    /// Reads the line that opens a run in `stream-json`.
    pub fn init(&mut self, record: &Record<'_>, sink: &mut dyn Sink) {
        if record.stream_session().as_ref() != self.identity.as_ref().map(|own| &own.thread) {
            sink.emit(Event::unread_work("second-session"));
        }
        self.describe(record, sink);
        sink.emit(Event::Mode(Mode::Headless));
        if let Some(model) = record.json.get("model").str() {
            sink.emit(Event::Requested { model: &model });
        }
    }
}

/// How the run that wrote a record was started, in releases that say.
pub fn mode(record: &Record<'_>) -> Option<Mode> {
    match &*record.json.get("entrypoint").str()? {
        "cli" | "claude-vscode" | "claude-desktop" => Some(Mode::Interactive),
        other => other.starts_with("sdk-").then_some(Mode::Headless),
    }
}
