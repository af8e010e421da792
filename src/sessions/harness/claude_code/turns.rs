//! What a record says about the state of the turn. There is no record for a session's end.

use jiff::Timestamp;

use super::record::{Record, joined};
use crate::json::Json;
use crate::sessions::event::Turn;

/// How text opens that the harness or a person's own `!` command put in the user's mouth.
const NO_PROMPT: &[&str] = &[
    "<command-name>",
    "<command-message>",
    "<local-command-",
    "<task-notification>",
    "<bash-",
    "<system-reminder>",
    "<user-prompt-submit-hook>",
    "<session-start-hook>",
    "<user-memory-input>",
];

pub fn after_user_text(record: &Record<'_>, text: &str) -> Option<Turn> {
    if text.starts_with("[Request interrupted by user") {
        return Some(Turn::Interrupted);
    }
    let from_harness = ["isMeta", "isCompactSummary", "isSynthetic"]
        .into_iter()
        .any(|flag| record.json.get(flag).is_true());
    let is_prompt = !from_harness && !NO_PROMPT.iter().any(|tag| text.starts_with(tag));
    is_prompt.then_some(Turn::Open)
}

/// Some releases never log a stop reason, so there text with no call after it ends the turn.
pub fn after_reply(record: &Record<'_>, awaits_results: bool) -> Turn {
    let finished = match record.message.get("stop_reason").str().as_deref() {
        Some("tool_use" | "pause_turn") => false,
        Some(_) => true,
        None => record.has_block("text") || record.content().is_string(),
    };
    if finished && !awaits_results { Turn::Completed } else { Turn::Open }
}

/// The failure that a reply stands for. The harness also writes replies that are mere filler.
pub fn provider_error(record: &Record<'_>) -> Option<Turn> {
    let text = || joined(record.content());
    let failed = record.json.get("isApiErrorMessage").bool().unwrap_or_else(|| {
        record.is_synthetic()
            && (record.json.get("error").exists() || text().starts_with("API Error"))
    });
    failed.then(|| Turn::ProviderError { reset: reset(&text()) })
}

/// Only 1.0 gives the time in a form that does not depend on the locale.
fn reset(text: &str) -> Option<Timestamp> {
    let (_, seconds) = text.split_once("usage limit reached|")?;
    Timestamp::from_second(seconds.trim().parse().ok()?).ok()
}

/// The `result` line that closes a turn in `stream-json`.
pub fn after_result(result: Json<'_>) -> Turn {
    let ran_its_course = result.get("subtype").is("success");
    let failed = result.get("is_error").is_true();
    if result.get("api_error_status").exists() || (ran_its_course && failed) {
        Turn::ProviderError { reset: reset(&result.get("result").text()) }
    } else if ran_its_course {
        Turn::Completed
    } else {
        Turn::Interrupted
    }
}
