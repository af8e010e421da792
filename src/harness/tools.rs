//! Tools and records that a reader has no rule for: the operator's mappings, and the test of
//! whether work may be hidden in the rest.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::event::{Deed, Event, Remedy, Sink, ToolMapping, Unread};
use crate::json::Json;

const COMMAND_KEYS: &[&str] =
    &["command", "cmd", "commands", "script", "argv", "commandline", "cmdline", "shell", "chars"];
const PATH_KEYS: &[&str] = &[
    "filepath",
    "path",
    "file",
    "filename",
    "paths",
    "notebookpath",
    "targetfile",
    "relativepath",
];
const CONTENT_KEYS: &[&str] = &[
    "content",
    "contents",
    "text",
    "filetext",
    "newstring",
    "newstr",
    "newtext",
    "newsource",
    "newcontent",
    "edits",
    "patch",
    "diff",
    "replacement",
    "codeedit",
    "data",
    "body",
    "repl",
];
const DIR_KEYS: &[&str] = &["workdir", "cwd", "dirpath", "directory", "workingdirectory"];
const CALL_ID_KEYS: &[&str] = &["callid", "tooluseid", "toolcallid"];
const PAYLOAD_KEYS: &[&str] = &["arguments", "args", "input", "toolinput", "parameters"];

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

    /// Reads a call to a tool that the operator has mapped or that the reader does not know,
    /// and reports what stays unread. `None` means that the call is no action.
    ///
    /// A mapping overrides the reader's own rule, so readers check [`Self::contains`] first.
    pub fn read(&self, call: Call<'_>, sink: &mut dyn Sink) -> Option<Deed> {
        let Some(mapping) = self.0.get(call.tool) else {
            call.report(&format!("tool:{}", call.tool), suspicion(call.arguments), sink);
            return Some(call.other());
        };
        match mapping {
            ToolMapping::Command { argument } => Some(call.command(argument.as_deref(), sink)),
            ToolMapping::FileWrite { argument } => Some(call.write(argument.as_deref(), sink)),
            ToolMapping::Patch { argument } => Some(call.patch(argument.as_deref(), sink)),
            ToolMapping::NoWork {} => Some(call.other()),
            ToolMapping::Bookkeeping {} => None,
        }
    }
}

/// Each method takes the name of the argument to read, or `None` for free-text input. If the
/// argument is missing, it reports that and returns a deed that delivers nothing.
impl Call<'_> {
    pub fn command(self, argument: Option<&str>, sink: &mut dyn Sink) -> Deed {
        match script(self.argument(argument)) {
            Some(script) => Deed::Command { script, dir: self.dir() },
            None => self.missing(argument, sink),
        }
    }

    pub fn write(self, argument: Option<&str>, sink: &mut dyn Sink) -> Deed {
        let value = self.argument(argument);
        let paths: Vec<String> =
            value.string().into_iter().chain(value.items().filter_map(Json::string)).collect();
        if paths.is_empty() {
            return self.missing(argument, sink);
        }
        Deed::Write { paths, dir: self.dir() }
    }

    pub fn patch(self, argument: Option<&str>, sink: &mut dyn Sink) -> Deed {
        match self.argument(argument).string() {
            Some(text) => Deed::Patch { text, dir: self.dir() },
            None => self.missing(argument, sink),
        }
    }

    /// An action that delivers nothing.
    pub fn other(self) -> Deed {
        Deed::Other { fingerprint: crate::hash::chain(self.arguments.fingerprint(), self.tool) }
    }

    fn argument(&self, name: Option<&str>) -> Json<'_> {
        name.map_or(self.arguments, |name| self.arguments.get(name))
    }

    fn dir(self) -> Option<String> {
        let own = field(self.arguments, DIR_KEYS).and_then(|(_, value)| value.string());
        match (own, self.dir) {
            (Some(own), Some(base)) if !own.starts_with('/') => Some(format!("{base}/{own}")),
            (own, base) => own.or(base.map(str::to_owned)),
        }
    }

    fn missing(self, argument: Option<&str>, sink: &mut dyn Sink) -> Deed {
        let kind = format!("field:{}.{}", self.tool, argument.unwrap_or("input"));
        match suspicion(self.arguments) {
            None => sink.emit(Event::blind(&kind)),
            mapping => self.report(&kind, mapping, sink),
        }
        self.other()
    }

    fn report(self, kind: &str, mapping: Option<ToolMapping>, sink: &mut dyn Sink) {
        let remedy = mapping.map(|mapping| Remedy { tool: self.tool.to_owned(), mapping });
        sink.emit(Event::Unread(Unread { kind, work: remedy.is_some(), remedy: remedy.as_ref() }));
    }
}

/// A script given as text or as an argument vector.
pub fn script(command: Json<'_>) -> Option<String> {
    if !command.is_array() {
        return command.string();
    }
    let quote = |word: Json<'_>| Some(format!("'{}'", word.str()?.replace('\'', r"'\''")));
    Some(command.items().map(quote).collect::<Option<Vec<_>>>()?.join(" "))
}

/// Reports a record or block of an unknown type, as blind if it is shaped like a call or a result.
pub fn unknown_record(kind: &str, record: Json<'_>, sink: &mut dyn Sink) {
    let call_like = record.descendants().filter(|value| value.is_object()).any(|object| {
        let has = |keys| field(object, keys).is_some();
        (has(&["name", "tool", "toolname"]) && has(PAYLOAD_KEYS))
            || (has(CALL_ID_KEYS) && has(&["output", "result", "content", "action", "changes"]))
            || has(&["exitcode", "aggregatedoutput", "unifieddiff"])
            || (has(CALL_ID_KEYS) && (has(PAYLOAD_KEYS) || suspicion(object).is_some()))
            || (has(&["id"]) && has(&["command", "cmd"]))
    });
    sink.emit(if call_like { Event::blind(kind) } else { Event::harmless(kind) });
}

/// The mapping that fits arguments which look like a command, a patch or a file with content.
fn suspicion(arguments: Json<'_>) -> Option<ToolMapping> {
    let is_patch = |value: Json<'_>| {
        let text = value.text();
        text.contains("*** Begin Patch") || (text.contains("\n+++ ") && text.contains("\n@@"))
    };
    if arguments.is_string() {
        return Some(match is_patch(arguments) {
            true => ToolMapping::Patch { argument: None },
            false => ToolMapping::Command { argument: None },
        });
    }
    let key_where = |test: &dyn Fn(Json<'_>) -> bool| {
        arguments.entries().find(|&(_, value)| test(value)).map(|(key, _)| key.into_owned())
    };
    if let Some(key) = key_where(&is_patch) {
        return Some(ToolMapping::Patch { argument: Some(key) });
    }
    if field(arguments, CONTENT_KEYS).is_some()
        && let Some(key) = field(arguments, PATH_KEYS)
            .map(|(key, _)| key)
            .or_else(|| key_where(&|value| reads_as_file(&value.text())))
    {
        return Some(ToolMapping::FileWrite { argument: Some(key) });
    }
    let by_name = field(arguments, COMMAND_KEYS).filter(|&(_, value)| script(value).is_some());
    let by_look = || key_where(&|value| script(value).is_some_and(|text| reads_as_command(&text)));
    if let Some(key) = by_name.map(|(key, _)| key).or_else(by_look) {
        return Some(ToolMapping::Command { argument: Some(key) });
    }
    // A batch of edits or commands: no mapping can read it, but the operator must hear of it.
    let holds_work = |inner: Json<'_>| {
        field(inner, COMMAND_KEYS).is_some()
            || (field(inner, PATH_KEYS).is_some() && field(inner, CONTENT_KEYS).is_some())
    };
    arguments.descendants().skip(1).any(holds_work).then_some(ToolMapping::NoWork {})
}

fn reads_as_file(text: &str) -> bool {
    let plain = !text.contains(char::is_whitespace) && !text.contains("://");
    plain && text.contains('/') && std::path::Path::new(text).extension().is_some()
}

fn reads_as_command(text: &str) -> bool {
    let opens = |program| text.trim_start_matches('\'').starts_with(program);
    ["bash' '", "sh' '", "cd /", "cat >", "sed -i"].into_iter().any(opens)
        || (!text.contains('\n') && text.contains(" && "))
}

/// The first field whose name is one of `keys`, however it is cased or separated.
fn field<'a>(object: Json<'a>, keys: &[&str]) -> Option<(String, Json<'a>)> {
    let matches = |name: &str, key: &&str| {
        let letters = name.bytes().filter(u8::is_ascii_alphanumeric);
        letters.map(|letter| letter.to_ascii_lowercase()).eq(key.bytes())
    };
    object
        .entries()
        .find(|(name, value)| value.exists() && keys.iter().any(|key| matches(name, key)))
        .map(|(name, value)| (name.into_owned(), value))
}
