//! Whether work may be hidden in a tool call or a record that no reader knows.

use super::patch::holds_patch;
use super::shell::script_of;
use crate::json::Json;
use crate::sessions::event::ToolMapping;

const COMMAND_KEYS: &[&str] = &[
    "command",
    "cmd",
    "commands",
    "script",
    "argv",
    "commandline",
    "cmdline",
    "commandstring",
    "commandtext",
    "shellcommand",
    "shell",
    "chars",
];
const PATH_KEYS: &[&str] = &[
    "filepath",
    "path",
    "file",
    "filename",
    "paths",
    "notebookpath",
    "targetfile",
    "relativepath",
    "pathinproject",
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
    "replace",
    "new",
    "newcode",
    "newname",
];
const CALL_ID_KEYS: &[&str] = &["callid", "tooluseid", "toolcallid"];
const PAYLOAD_KEYS: &[&str] = &["arguments", "args", "input", "toolinput", "parameters", "params"];

/// Words in the names of MCP tools.
const READING: &[&str] = &[
    "check", "describe", "fetch", "find", "get", "grep", "list", "lookup", "query", "read",
    "search", "show", "view",
];
const CHANGING: &[&str] = &[
    "add", "append", "apply", "close", "copy", "create", "delete", "edit", "exec", "execute",
    "insert", "merge", "move", "patch", "push", "rename", "replace", "reply", "run", "save",
    "submit", "update", "write",
];
const REPORTS: &[&str] = &["base", "diff", "history", "log", "status"];
const RUNNING: &[&str] =
    &["bash", "command", "console", "exec", "execute", "run", "sh", "shell", "terminal"];
const BROWSING: &[&str] = &["browser", "chrome", "devtools", "playwright", "puppeteer"];
const FORGE_SUBJECTS: &[&str] =
    &["comment", "commit", "file", "files", "issue", "pr", "pull", "review"];
const PROGRAMS: &[&str] = &[
    "bash", "cargo", "cat", "cd", "cp", "echo", "gh", "git", "make", "mkdir", "mv", "npm",
    "printf", "sed", "sh", "tee", "touch",
];

/// The mapping to suggest for a call that may have done work. It is "no work" when no mapping
/// could read the call, so that the operator hears of it and can choose to pass over it.
pub fn suspicion(tool: &str, arguments: Json<'_>) -> Option<ToolMapping> {
    let name = ToolName::of(tool);
    let is_read_only = name.own_part().is_read_only();
    // A browser's scripts run in the page.
    if name.is_mcp() && (is_read_only || name.has(BROWSING)) {
        return None;
    }
    if !is_read_only && name.delivers(arguments) {
        return Some(ToolMapping::NoWork {});
    }
    match fitting_mapping(arguments) {
        Some(ToolMapping::FileWrite { .. }) if is_read_only => None,
        None if !name.is_mcp() && name.0.split(['_', '-']).all(|word| RUNNING.contains(&word)) => {
            let (key, _) = arguments.entries().find(|(_, value)| value.is_string())?;
            Some(ToolMapping::Command { argument: Some(key.into_owned()) })
        }
        fitting => fitting,
    }
}

/// Whether a record is shaped like a call or a result, or holds something that is.
pub fn is_call_like(record: Json<'_>) -> bool {
    record.descendants().filter(|value| value.is_object()).any(|object| {
        let has = |keys| field(object, keys).is_some();
        let defines_tool = object.get("parameters").get("properties").is_object();
        let tells_of_hook = has(&["hookname", "hookevent"]);
        let shaped = (has(&["name", "tool", "toolname"]) && has(PAYLOAD_KEYS))
            || (has(CALL_ID_KEYS) && has(&["output", "result", "content", "action", "changes"]))
            || has(&["exitcode", "aggregatedoutput", "unifieddiff"])
            || (has(CALL_ID_KEYS) && (has(PAYLOAD_KEYS) || fitting_mapping(object).is_some()))
            || (has(&["name", "tool", "toolname"])
                && object.entries().any(|(_, it)| holds_work(it)))
            || (has(&["id"]) && has(&["command", "cmd", "changes"]));
        shaped && !defines_tool && !tells_of_hook
    })
}

/// Whether a result that passes for a success has a field that says otherwise.
pub fn hints_at_failure(result: Json<'_>) -> bool {
    field(result, &["exitcode", "returncode", "exitstatus", "error", "iserror"])
        .is_some_and(|(_, value)| !matches!(value.raw(), "0" | "false" | "\"\""))
}

/// A tool's name in lower case, with its server's.
struct ToolName(String);

impl ToolName {
    fn of(tool: &str) -> Self {
        Self(tool.to_ascii_lowercase())
    }

    fn own_part(&self) -> Self {
        Self::of(self.0.rsplit("__").next().unwrap_or_default())
    }

    /// Harnesses spell an MCP tool as `mcp__server__tool`, `server__tool` or `server.tool`.
    fn is_mcp(&self) -> bool {
        self.0.starts_with("mcp") || self.0.contains("__") || self.0.contains('.')
    }

    fn is_read_only(&self) -> bool {
        let ends_in_report =
            self.0.rsplit(['_', '-']).next().is_some_and(|it| REPORTS.contains(&it));
        let asks = self.has(READING) || self.has(&["git"]);
        (self.has(READING) && !self.has(CHANGING))
            || (asks && ends_in_report && !self.has(&["apply"]))
    }

    fn has(&self, words: &[&str]) -> bool {
        self.0.split(['_', '-', '.']).any(|word| words.contains(&word))
    }

    /// Whether the tool commits, posts to GitHub or moves a file, which no argument shows.
    fn delivers(&self, arguments: Json<'_>) -> bool {
        let has = |keys| field(arguments, keys).is_some();
        let on_github = self.has(&["github", "gh"]) || (has(&["owner"]) && has(&["repo"]));
        (on_github && self.has(CHANGING) && self.has(FORGE_SUBJECTS))
            || (self.has(&["git"]) && self.has(&["commit", "merge", "cherry", "revert"]))
            || (self.has(&["move", "copy"]) && has(&["source"]) && has(&["destination"]))
    }
}

/// The mapping that fits arguments which look like a command, a patch or a file with content.
fn fitting_mapping(arguments: Json<'_>) -> Option<ToolMapping> {
    if arguments.is_string() {
        return Some(if arguments.text().contains("await tools.") {
            // It is a script that calls other tools.
            ToolMapping::NoWork {}
        } else if is_patch(arguments) {
            ToolMapping::Patch { argument: None }
        } else {
            ToolMapping::Command { argument: None }
        });
    }
    let key_where = |test: &dyn Fn(&str, Json<'_>) -> bool| {
        arguments.entries().find(|(key, value)| test(key, *value)).map(|(key, _)| key.into_owned())
    };
    if let Some(key) = key_where(&|key, value| is_patch(value) && !COMMAND_KEYS.contains(&key)) {
        return Some(ToolMapping::Patch { argument: Some(key) });
    }
    if let Some((content, _)) = field(arguments, CONTENT_KEYS)
        && let Some(key) = field(arguments, PATH_KEYS)
            .map(|(key, _)| key)
            .or_else(|| key_where(&|key, value| key != content && reads_as_file(&value.text())))
    {
        return Some(ToolMapping::FileWrite { argument: Some(key) });
    }
    let by_content =
        || key_where(&|_, value| script_of(value).is_some_and(|text| reads_as_command(&text)));
    if let Some(key) = command_key(arguments).or_else(by_content) {
        return Some(ToolMapping::Command { argument: Some(key) });
    }
    // The arguments may be a batch of edits or commands.
    arguments.descendants().skip(1).any(holds_work).then_some(ToolMapping::NoWork {})
}

fn holds_work(object: Json<'_>) -> bool {
    command_key(object).is_some()
        || (field(object, PATH_KEYS).is_some() && field(object, CONTENT_KEYS).is_some())
}

/// Many tools have a `command` that only picks one of their operations, like `replace_content`.
fn command_key(arguments: Json<'_>) -> Option<String> {
    let (key, value) = field(arguments, COMMAND_KEYS)?;
    let text = script_of(value)?;
    let is_operation = text.contains('_') && text.chars().all(|c| c == '_' || c.is_alphabetic());
    (!is_operation).then_some(key)
}

fn is_patch(value: Json<'_>) -> bool {
    let text = value.text();
    holds_patch(&text) || (text.contains("\n+++ ") && text.contains("\n@@"))
}

fn reads_as_file(text: &str) -> bool {
    let plain = !text.contains(char::is_whitespace) && !text.contains("://");
    plain && text.contains('/') && std::path::Path::new(text).extension().is_some()
}

fn reads_as_command(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    let openings = [
        "bash' '",
        "sh' '",
        "cd /",
        "cat >",
        "sed -i",
        "git commit -",
        "git add ",
        "gh pr ",
        "gh issue ",
    ];
    let runs_program = |command: &str| PROGRAMS.contains(&command.split(' ').next().unwrap_or(""));
    openings.iter().any(|opening| text.starts_with(opening))
        || text.contains("&& git commit -")
        || (text.contains(" && ") && runs_program(text))
}

/// The first field whose name is one of `keys`, however it is cased or separated.
pub fn field<'a>(object: Json<'a>, keys: &[&str]) -> Option<(String, Json<'a>)> {
    let is_key = |name: &str| {
        let first = letters(name).next();
        keys.iter().any(|key| key.bytes().next() == first && letters(name).eq(key.bytes()))
    };
    object
        .entries()
        .find(|(name, value)| value.exists() && is_key(name))
        .map(|(name, value)| (name.into_owned(), value))
}

fn letters(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase())
}
