//! The fields that records share, under their names in transcripts and in `stream-json`.

use std::borrow::Cow;

use jiff::Timestamp;

use crate::json::Json;

pub fn recognises(json: Json<'_>) -> bool {
    let has = |key| json.get(key).exists();
    let is = |key, value| json.get(key).is(value);
    let transcript = has("isSidechain") && (has("sessionId") || has("uuid"));
    let bookkeeping = has("sessionId")
        && (is("type", "queue-operation") || super::notices::is_record(&json.get("type").text()));
    let message = (is("type", "user") || is("type", "assistant"))
        && json.get("message").is_object()
        && (has("session_id") || (has("sessionId") && has("uuid")));
    transcript
        || bookkeeping
        || message
        || (is("type", "summary") && has("leafUuid"))
        || (is("type", "file-history-snapshot") && has("messageId"))
        || (is("type", "system") && is("subtype", "init") && has("session_id"))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    User,
    Assistant,
}

/// One record, with the fields that every step of reading needs.
pub struct Record<'a> {
    pub json: Json<'a>,
    pub kind: Cow<'a, str>,
    /// `None` for a record that is no message.
    pub role: Option<Role>,
    pub uuid: Option<Cow<'a, str>>,
    pub message: Json<'a>,
    content: Json<'a>,
    /// Whether a sub-agent wrote it.
    pub sidechain: bool,
}

impl<'a> Record<'a> {
    pub fn new(json: Json<'a>) -> Self {
        let kind = json.get("type").text();
        let role = match &*kind {
            "user" => Some(Role::User),
            "assistant" => Some(Role::Assistant),
            _ => None,
        };
        let sidechain = json.get("isSidechain").bool();
        let message = json.get("message");
        Self {
            json,
            kind,
            role,
            uuid: json.get("uuid").str(),
            message,
            content: message.get("content"),
            sidechain: sidechain.unwrap_or_else(|| json.get("parent_tool_use_id").exists()),
        }
    }

    /// Whether it is a link in the conversation, and not a note about the session.
    pub fn is_chained(&self) -> bool {
        self.role.is_some() || self.uuid.is_some()
    }

    /// The session's id, if this is a line of `stream-json`. Transcripts may carry the same key,
    /// where it can name an earlier session.
    pub fn stream_session(&self) -> Option<String> {
        let transcript = self.json.get("isSidechain").or_else(|| self.json.get("sessionId"));
        if transcript.exists() { None } else { self.json.get("session_id").string() }
    }

    pub fn content(&self) -> Json<'a> {
        self.content
    }

    pub fn time(&self) -> Option<Timestamp> {
        self.json.get("timestamp").time()
    }

    pub fn has_block(&self, kind: &str) -> bool {
        self.content().items().any(|block| block.get("type").is(kind))
    }

    /// The harness's own account of a tool's result. Sub-agents' logs often lack it.
    pub fn details(&self) -> Json<'a> {
        self.json.get("toolUseResult").or_else(|| self.json.get("tool_use_result"))
    }

    /// Whether the harness wrote this reply itself.
    pub fn is_synthetic(&self) -> bool {
        self.message.get("model").is("<synthetic>")
    }
}

/// The texts in a value that is a string, or a list of strings or of blocks.
pub fn texts<'a>(content: Json<'a>) -> impl Iterator<Item = Cow<'a, str>> {
    let parts = content.items().filter_map(|part| part.get("text").or(part).str());
    content.str().into_iter().chain(parts)
}

/// The texts in such a value, as one.
pub fn joined(content: Json<'_>) -> Cow<'_, str> {
    texts(content)
        .reduce(|all, next| Cow::Owned(all.into_owned() + "\n" + &next))
        .unwrap_or_default()
}

/// What stands between `<tag>` and the next `</tag>`.
pub fn tagged<'t>(text: &'t str, tag: &str) -> Option<&'t str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.split_once(&format!("</{tag}>"))?.0)
}
