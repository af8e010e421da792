//! The calls in a reply, brought to one form whichever of the three formats spells them.

use serde_json::json;

use super::{markdown, xml};
use crate::json::{Index, Json, with_json};
use crate::sessions::event::Text;
use crate::sessions::harness::ToolMap;

/// The most calls read from one reply. The results of any more are reported as unread.
pub const LIMIT: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Shell,
    /// Edits the one file that it names.
    Edit,
    PatchMany,
    Python,
    Gh,
    Tmux,
    /// An action that delivers nothing.
    Plain,
    Bookkeeping,
    /// From a plugin or an MCP server, or mapped by the operator.
    Foreign,
}

impl Tool {
    fn built_in(name: &str) -> Self {
        match name {
            "shell" => Self::Shell,
            "save" | "append" | "patch" | "morph" | "hashline_edit" => Self::Edit,
            "patch_many" => Self::PatchMany,
            "ipython" | "py" => Self::Python,
            "gh" => Self::Gh,
            "tmux" => Self::Tmux,
            "read" | "mcp" | "memory" | "recall" | "convert" | "browser" | "computer" | "rag"
            | "vision" | "screenshot" | "chats" | "lessons" => Self::Plain,
            "complete"
            | "todo"
            | "todoread"
            | "todowrite"
            | "progress"
            | "vent"
            | "watch"
            | "clarify"
            | "choice"
            | "form"
            | "elicit"
            | "restart"
            | "request_tool_change" => Self::Bookkeeping,
            _ => Self::Foreign,
        }
    }
}

#[derive(Clone)]
pub struct Request {
    pub name: String,
    pub tool: Tool,
    pub id: Option<String>,
    /// JSON text, with the keys of the `tool` format.
    pub arguments: String,
    /// The text of an edit that was written as a block.
    pub body: Option<Text>,
    /// Whether the reply says that this tool ran. If not, only a result can show that it did.
    pub dispatched: bool,
}

impl Request {
    pub fn with_arguments<T>(&self, read: impl FnOnce(Json<'_>) -> T) -> T {
        with_json(&self.arguments, read)
    }

    /// Whether the name is this call's tool, perhaps before it was made safe for a provider.
    pub fn is_to(&self, name: &str) -> bool {
        self.name == name
            || (self.tool == Tool::Python && Tool::built_in(name) == Tool::Python)
            || (name.contains('.') && self.name.starts_with(&name.replace('.', "_")))
    }
}

pub struct Reply<'a> {
    pub text: &'a str,
    /// The tools that ran. Empty if none did, and also if the log does not say.
    pub dispatched: &'a [String],
    pub expects_xml: bool,
    pub tools: &'a ToolMap,
}

impl Reply<'_> {
    /// The calls that ran or may have, in the order of their results.
    pub fn requests(&self) -> Vec<Request> {
        // A resumed session can change format without a new prompt, so the other is tried too.
        let mut formats = [Self::fenced_and_native, Self::tagged];
        if self.expects_xml {
            formats.reverse();
        }
        formats.iter().map(|find| find(self)).find(|found| !found.is_empty()).unwrap_or_default()
    }

    fn tagged(&self) -> Vec<Request> {
        let calls = xml::calls(self.text);
        calls.iter().filter_map(|call| self.block(call.name, &call.header, &call.body)).collect()
    }

    fn fenced_and_native(&self) -> Vec<Request> {
        let fenced = markdown::blocks(self.text).into_iter().filter_map(|block| {
            let (name, header) = block.info.split_once(' ').unwrap_or((block.info, ""));
            self.block(name, header.trim(), &block.body)
        });
        fenced.chain(self.native()).take(LIMIT).collect()
    }

    fn block(&self, name: &str, header: &str, body: &str) -> Option<Request> {
        let mut request = self.request(if name == "py" { "ipython" } else { name });
        let may_have_run = || {
            let is_mcp_call = name.contains('.') && body.starts_with('{');
            request.tool != Tool::Foreign || self.tools.contains(name) || is_mcp_call
        };
        if !(request.dispatched || (self.dispatched.is_empty() && may_have_run())) {
            return None;
        }
        request.arguments = arguments(name, header, body.trim());
        request.body = matches!(request.tool, Tool::Edit | Tool::PatchMany).then(|| body.into());
        Some(request)
    }

    /// The lines of the form `@name(id): {arguments}` that are outside every fence.
    fn native(&self) -> impl Iterator<Item = Request> {
        let has_any = self.text.contains('@');
        unfenced_lines(if has_any { self.text } else { "" }).filter_map(move |(at, line)| {
            let line = line.strip_prefix('@')?;
            let call = line.match_indices(':').find_map(|(at, _)| line[..at].strip_suffix(')'))?;
            let (name, id) = call.rsplit_once('(')?;
            let rest = self.text.get(at + "@):".len() + call.len()..)?.trim_start();
            let is_id = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | ':' | '.');
            if !id.chars().all(is_id) || !rest.starts_with('{') {
                return None;
            }
            let length = Index::with(|index| Some(index.parse_prefix(rest)?.0.root().raw().len()));
            let arguments = length.map_or("{}", |length| &rest[..length]).to_owned();
            Some(Request { id: Some(id.to_owned()), arguments, ..self.request(name) })
        })
    }

    fn request(&self, name: &str) -> Request {
        let tool = if self.tools.contains(name) { Tool::Foreign } else { Tool::built_in(name) };
        let mut request = Request {
            name: name.to_owned(),
            tool,
            id: None,
            arguments: String::new(),
            body: None,
            dispatched: false,
        };
        request.dispatched = self.dispatched.iter().any(|name| request.is_to(name));
        request
    }
}

/// A block's header and body as the `tool` format would pass them, less the files' contents.
fn arguments(name: &str, header: &str, body: &str) -> String {
    let header_or = |other| if header.is_empty() { other } else { header };
    let value = match Tool::built_in(name) {
        Tool::Shell | Tool::Tmux => json!({ "command": body.strip_prefix("$ ").unwrap_or(body) }),
        Tool::Gh => json!({ "command": header_or(body) }),
        Tool::Python => json!({ "code": body }),
        Tool::Edit => json!({ "path": header }),
        Tool::PatchMany => {
            let headed =
                body.lines().filter_map(|l| l.strip_prefix("=== PATH: ")?.strip_suffix(" ==="));
            let paths = header.split_whitespace().chain(headed);
            json!({ "patches": paths.map(|path| json!({ "path": path })).collect::<Vec<_>>() })
        }
        _ if header.is_empty() && with_json(body, |json| json.is_object()) => {
            return body.to_owned();
        }
        _ if header.is_empty() || body.is_empty() => json!(header_or(body)),
        _ => json!({ "path": header, "content": body }),
    };
    value.to_string()
}

/// Each line outside a closed fence, with its offset.
fn unfenced_lines<'a>(text: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    let lines = |text: &'a str| {
        let starts = memchr::memchr_iter(b'\n', text.as_bytes()).map(|newline| newline + 1);
        std::iter::once(0).chain(starts).zip(text.lines())
    };
    let last_closer: crate::util::hash::Map<usize, usize> =
        lines(if markdown::has_fence(text) { text } else { "" })
            .filter_map(|(at, line)| Some((markdown::bare_fence(line)?, at)))
            .collect();
    let mut open = None;
    lines(text).filter(move |&(at, line)| {
        let was_open = open;
        open = match open {
            Some(_) => open.filter(|_| markdown::bare_fence(line) != open),
            None => markdown::fence(line).filter(|width| last_closer.get(width) > Some(&at)),
        };
        was_open.is_none()
    })
}
