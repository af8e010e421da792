//! Tools and records that a reader has no rule for: the operator's mappings, and the report
//! of the rest.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::calls::Deferred;
use crate::json::Json;
use crate::sessions::event::{Change, Event, Operation, Remedy, Sink, Text, ToolMapping, Unread};
use crate::sessions::work::suspicion::{field, is_call_like, suspicion};
use crate::sessions::work::{github_tools, paths, script_of};
use crate::util::hash;

const DIR_KEYS: &[&str] = &["workdir", "cwd", "dirpath", "directory", "workingdirectory"];

/// One harness's entries in the configuration's `tools` table.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct ToolMap(Arc<BTreeMap<String, ToolMapping>>);

/// A call as the model made it.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub tool: &'a str,
    /// An object, or a string for a tool whose input is free text.
    pub arguments: Json<'a>,
    /// The directory that the harness runs the call in, if the log says.
    pub dir: Option<&'a str>,
}

impl ToolMap {
    pub fn contains(&self, tool: &str) -> bool {
        self.0.contains_key(tool)
    }

    pub fn get(&self, tool: &str) -> Option<&ToolMapping> {
        self.0.get(tool)
    }

    /// Reads a call to a tool that the operator has mapped or that the reader does not know,
    /// and reports what stays unread. `None` means that the call is no action.
    ///
    /// A mapping overrides the reader's own rule, so readers check [`Self::contains`] first.
    pub fn read(&self, call: Call<'_>, sink: &mut dyn Sink) -> Option<Operation> {
        let Some(mapping) = self.0.get(call.tool) else {
            if let Some(known) = call.on_github() {
                return Some(known);
            }
            call.report_unknown(sink);
            return Some(call.other());
        };
        call.mapped(mapping, sink)
    }
}

/// Each method takes the name of the argument to read, or `None` for free-text input. If the
/// argument is missing, it reports that and returns an operation that delivers nothing.
impl Call<'_> {
    pub fn command(self, argument: Option<&str>, sink: &mut dyn Sink) -> Operation {
        match script_of(self.argument(argument)) {
            Some(script) => Operation::Command { script, dir: self.dir() },
            None => self.missing(argument, sink),
        }
    }

    /// A command whose script the reader has already extracted from the arguments.
    pub fn with_script(self, script: String) -> Operation {
        Operation::Command { script, dir: self.dir.map(str::to_owned) }
    }

    pub fn write(self, argument: Option<&str>, sink: &mut dyn Sink) -> Operation {
        let value = self.argument(argument);
        let paths: Vec<String> =
            value.string().into_iter().chain(value.items().filter_map(Json::string)).collect();
        if paths.is_empty() {
            return self.missing(argument, sink);
        }
        let write = Operation::Write { paths, edits: Vec::new(), dir: self.dir() };
        if sink.wants_edits() { write.changing(changes(self.arguments)) } else { write }
    }

    pub fn patch(self, argument: Option<&str>, sink: &mut dyn Sink) -> Operation {
        match self.argument(argument).string() {
            Some(text) => Operation::Patch { text, dir: self.dir() },
            None => self.missing(argument, sink),
        }
    }

    pub fn on_github(self) -> Option<Operation> {
        let known = || Operation::GitHub {
            tool: self.tool.to_owned(),
            arguments: self.arguments.raw().to_owned(),
        };
        github_tools::is_known(self.tool, self.arguments).then(known)
    }

    /// An action that delivers nothing.
    pub fn other(self) -> Operation {
        Operation::Other { fingerprint: hash::chain(self.arguments.fingerprint(), self.tool) }
    }

    fn argument(&self, name: Option<&str>) -> Json<'_> {
        name.map_or(self.arguments, |name| self.arguments.get(name))
    }

    fn dir(self) -> Option<String> {
        let own = field(self.arguments, DIR_KEYS).and_then(|(_, value)| value.string());
        match (own, self.dir) {
            (Some(own), Some(base)) => Some(paths::resolve(base, &own)),
            (own, base) => own.or(base.map(str::to_owned)),
        }
    }

    fn missing(self, argument: Option<&str>, sink: &mut dyn Sink) -> Operation {
        // A mapping would replace the rule that reads the tool's other calls, so none is suggested.
        let kind = format!("field:{}.{}", self.tool, argument.unwrap_or("input"));
        sink.emit(Event::unread_work(&kind));
        self.other()
    }

    fn mapped(self, mapping: &ToolMapping, sink: &mut dyn Sink) -> Option<Operation> {
        match mapping {
            ToolMapping::Command { argument } => Some(self.command(argument.as_deref(), sink)),
            ToolMapping::FileWrite { argument } => Some(self.write(argument.as_deref(), sink)),
            ToolMapping::Patch { argument } => Some(self.patch(argument.as_deref(), sink)),
            ToolMapping::NoWork {} => Some(self.other()),
            ToolMapping::Bookkeeping {} => None,
        }
    }

    fn report_unknown(self, sink: &mut dyn Sink) {
        let suspected = suspicion(self.tool, self.arguments);
        let work = suspected.is_some();
        let reads_call = |mapping: &ToolMapping| {
            let mut unread = Deferred::default();
            self.mapped(mapping, &mut unread);
            unread.is_empty()
        };
        let remedy = suspected
            .filter(reads_call)
            .map(|mapping| Remedy { tool: self.tool.to_owned(), mapping });
        let kind = &format!("tool:{}", self.tool);
        sink.emit(Event::Unread(Unread { kind, work, remedy: remedy.as_ref() }));
    }
}

/// What an editing tool's arguments say that it does, under the names that harnesses give them.
pub fn changes(arguments: Json<'_>) -> Vec<Change> {
    let text = |object: Json<'_>, keys: &[&str]| {
        keys.iter().map(|key| object.get(key)).find(|value| value.is_string()).and_then(Text::of)
    };
    let replacement = |edit| {
        let old = text(edit, &["old_string", "old_str", "oldString", "oldText", "old_text"])?;
        let new = text(edit, &["new_string", "new_str", "newString", "newText", "new_text"])?;
        Some(Change::Replace { old, new })
    };
    let whole = text(arguments, &["content", "file_text", "contents"]).map(Change::Whole);
    arguments.get("edits").items().chain([arguments]).filter_map(replacement).chain(whole).collect()
}

/// Translates a command for a tool whose shell is PowerShell.
pub fn in_powershell(operation: Operation) -> Operation {
    match operation {
        Operation::Command { script, dir } => {
            Operation::Command { script: crate::sessions::work::in_powershell(&script), dir }
        }
        other => other,
    }
}

/// Reports a record or block of an unknown type. It is unread work if it is shaped like a call or a
/// result.
pub fn unknown_record(kind: &str, record: Json<'_>, sink: &mut dyn Sink) {
    sink.emit(if is_call_like(record) { Event::unread_work(kind) } else { Event::harmless(kind) });
}
