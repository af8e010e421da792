//! What the prompt and the files beside a log say about the session as a whole.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use memchr::memmem;

use super::folder;
use crate::json::{Json, with_json};
use crate::sessions::event::{Event, Identity, Mode, Sink};
use crate::sessions::harness::definition;
use crate::sessions::harness::interface::{LogContext, SideFiles};

pub struct Metadata {
    /// Whether the prompt asks for calls in XML.
    pub xml: bool,
    pub mode: Option<Mode>,
    pub start_dir: Option<String>,
    /// How many of a sub-agent's first messages are a copy of its parent's.
    pub inherited: usize,
    pub identity: Identity,
    /// The major and minor version.
    release: Option<(u32, u32)>,
    zone: Option<TimeZone>,
    /// This is `None` for a log outside a session's folder, because the files beside it are not its
    /// own.
    side_files: Option<Arc<dyn SideFiles>>,
}

impl Metadata {
    pub fn new(context: &LogContext) -> Self {
        let session_folder = folder::session_folder(&context.path);
        let thread = session_folder.map_or(context.path.file_stem(), Path::file_name);
        let identity = Identity {
            fallback: definition::name(&context.path) != folder::LOSSLESS,
            segment: folder::undo_number(&context.path)
                .map(|number| format!("undo-{number:010}"))
                .unwrap_or_default(),
            ..Identity::main(thread.unwrap_or_default().to_string_lossy())
        };
        let side_files = session_folder.map(|_| Arc::clone(&context.side_files));
        Self {
            xml: false,
            mode: None,
            start_dir: None,
            inherited: 0,
            identity,
            release: None,
            zone: None,
            side_files,
        }
    }

    /// Reports the session's identity. This is called before the first message.
    pub fn identify(&mut self, sink: &mut dyn Sink) {
        let meta =
            if self.is_named_as_sub_agent() { self.side_file("subagent-meta.json") } else { None };
        if let Some(meta) = &meta {
            with_json(meta, |meta| self.read_sub_agent(meta));
        }
        sink.emit(Event::Identified(&self.identity));
        if !self.identity.segment.is_empty() {
            sink.emit(Event::Backup);
        } else if self.identity.parent.is_none() {
            if meta.is_some() {
                sink.emit(Event::unread_work("unlinked-sub-agent"));
            }
            self.read_config(sink);
            match self.original() {
                Some(log) if self.has_side_file(&log) => sink.emit(Event::ForkedUnmarked),
                // With the original gone, this folder may just have been renamed.
                Some(_) => sink.emit(Event::Forked),
                None => {}
            }
        }
    }

    pub fn read_prompt(&mut self, text: &str, sink: &mut dyn Sink) {
        if self.release.is_none()
            && let Some(version) = line_after(text, " gptme v").and_then(first_word)
        {
            self.release = release(version);
            sink.emit(Event::Version(version));
        }
        if let Some(model) = line_after(text, "Currently using model: ").and_then(first_word) {
            sink.emit(Event::Requested { model });
        }
        let tagged = line_after(text, "<working-directory>")
            .and_then(|rest| rest.strip_suffix("</working-directory>"));
        if let Some(dir) = tagged.or_else(|| line_after(text, "**Working Directory:** "))
            && dir.starts_with('/')
        {
            self.xml = tagged.is_some();
            self.start_dir.get_or_insert_with(|| dir.to_owned());
        }
        if let Some(dir) = &self.start_dir {
            sink.emit(Event::StartDir(dir));
        }
        let date =
            line_after(text, "**Local date:**").or_else(|| line_after(text, "<current-date>\n"));
        if let Some(offset) = date.and_then(stated_offset) {
            self.zone = Some(TimeZone::fixed(offset));
        }
    }

    /// Parses a timestamp. Most are in local time and carry no offset.
    pub fn time(&mut self, stamp: &str) -> Option<Timestamp> {
        if let Ok(time) = stamp.parse() {
            return Some(time);
        }
        if self.zone.is_none() {
            self.zone = Some(self.observed_offset().map_or_else(TimeZone::system, TimeZone::fixed));
        }
        self.zone.as_ref()?.to_timestamp(stamp.parse().ok()?).ok()
    }

    /// gptme removes this marker when it starts, and makes it when it exits.
    pub fn has_exited(&self) -> bool {
        self.has_side_file(Path::new("prompt-queue-closed"))
    }

    pub fn is_named_as_sub_agent(&self) -> bool {
        self.identity.thread.starts_with("subagent-")
    }

    /// Before version 0.34, nothing links a sub-agent's log to its parent's.
    pub fn loses_sub_agents(&self) -> bool {
        self.release.is_some_and(|release| release < (0, 34))
    }

    fn read_sub_agent(&mut self, meta: Json<'_>) {
        self.identity.parent = meta.get("parent_logdir").str().map(|path| last_part(&path));
        self.inherited = meta.get("fork_message_count").number().unwrap_or(0);
        self.start_dir = meta.get("workdir").string();
    }

    fn read_config(&mut self, sink: &mut dyn Sink) {
        let config =
            self.side_file("config.toml").and_then(|text| text.parse::<toml::Table>().ok());
        let Some(chat) = config.as_ref().and_then(|config| config.get("chat")) else { return };
        if let Some(model) = chat.get("model").and_then(toml::Value::as_str) {
            sink.emit(Event::Requested { model });
        }
        if let Some(interactive) = chat.get("interactive").and_then(toml::Value::as_bool) {
            let mode = if interactive { Mode::Interactive } else { Mode::Headless };
            self.mode = Some(mode);
            sink.emit(Event::Mode(mode));
        }
    }

    /// Finds the log that this session was forked from. `/fork` copies the lesson receipts too, and
    /// each names the session that wrote it.
    fn original(&self) -> Option<std::path::PathBuf> {
        let author =
            self.first_record("lesson-emissions.jsonl", |record| record.get("session_id").string());
        let name = last_part(author.as_ref()?);
        (name != self.identity.thread).then(|| format!("../{name}/conversation.jsonl").into())
    }

    /// Infers the UTC offset from `events.jsonl`, where an event is stamped in UTC shortly after
    /// its message is stamped in local time.
    fn observed_offset(&self) -> Option<Offset> {
        const QUARTER_HOUR: i64 = 15 * 60;
        self.first_record("events.jsonl", |event| {
            let stamp = event.get("payload").get("message").get("timestamp").str()?;
            let local = Offset::UTC.to_timestamp(stamp.parse::<DateTime>().ok()?).ok()?;
            let gap = local.as_second() - event.get("ts").time()?.as_second();
            let rounded = (gap + QUARTER_HOUR / 2).div_euclid(QUARTER_HOUR) * QUARTER_HOUR;
            Offset::from_seconds(rounded.try_into().ok()?).ok()
        })
    }

    fn first_record<T>(&self, name: &str, read: impl Fn(Json<'_>) -> Option<T>) -> Option<T> {
        self.side_file(name)?.lines().find_map(|line| with_json(line, &read))
    }

    fn has_side_file(&self, path: &Path) -> bool {
        self.side_files.as_ref().is_some_and(|files| files.exists(path))
    }

    fn side_file(&self, name: &str) -> Option<String> {
        self.side_files.as_ref()?.read(Path::new(name))
    }
}

fn release(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.split('.').map(|number| number.parse().ok());
    numbers.next()?.zip(numbers.next()?)
}

fn last_part(path: &str) -> String {
    definition::name(Path::new(path)).to_owned()
}

fn line_after<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    let start = memmem::find(text.as_bytes(), label.as_bytes())? + label.len();
    text[start..].lines().next()
}

fn first_word(text: &str) -> Option<&str> {
    text.split([' ', ',', '\n']).next().filter(|word| !word.is_empty())
}

/// Reads `2026-12-25 JST (UTC+09:00)`.
fn stated_offset(date: &str) -> Option<Offset> {
    let offset = date.rsplit_once("UTC")?.1.get(.."+00:00".len())?;
    jiff::fmt::strtime::parse("%:z", offset).ok()?.offset()
}
