//! Translates the messages of opencode 2, where a reply holds its own calls.

use std::borrow::Cow;

use jiff::SignedDuration;

use super::fields::{report_attachment, report_effort, report_payment, time};
use super::tools::{self, SHELLS, ToolUse, Tools};
use crate::json::Json;
use crate::sessions::event::{Event, Outcome, Sink, Turn};
use crate::sessions::harness::lessons;
use crate::sessions::harness::provider_errors::provider_error;
use crate::sessions::harness::tools::unknown_record;
use crate::sessions::work::suspicion::hints_at_failure;

/// A `shell` message is a command that the user typed.
const IGNORED_MESSAGES: &[&str] = &["agent-switched", "model-switched", "shell", "skill"];

/// Reads one message. Returns the state that it leaves the turn in, if it changes `turn`.
pub fn read(
    kind: &str,
    message: Json<'_>,
    turn: Turn,
    tools: &mut Tools,
    sink: &mut dyn Sink,
) -> Option<Turn> {
    match kind {
        "user" => {
            for file in message.get("files").items() {
                report_attachment(file.get("source").get("uri"), sink);
            }
            lessons::from_hook(&message.get("text").text(), sink);
            return Some(Turn::Open);
        }
        "assistant" => return Some(reply(message, tools, sink)),
        "idle" => match &*message.get("outcome").text() {
            "succeeded" => return Some(Turn::Completed),
            "interrupted" => return Some(Turn::Interrupted),
            "failed" if matches!(turn, Turn::ProviderError { .. }) => {}
            "failed" => return Some(turn_after_error(message)),
            _ => sink.emit(Event::unread_work("field:idle.outcome")),
        },
        "synthetic" | "system" => {
            let text = message.get("text").text();
            lessons::from_hook(&text, sink);
            tools.read_notice(&text, message.get("metadata"), sink);
        }
        "compaction" => {
            if let Some(model) = message.get("model").get("id").str() {
                sink.emit(Event::BilledTo(&model));
            }
            report_payment(message, sink);
        }
        // The session's row names only its last folder, so earlier paths would resolve wrongly.
        "location-switched" => sink.emit(Event::unread_work("message:location-switched")),
        known if IGNORED_MESSAGES.contains(&known) => {}
        _ if message.get("content").exists() => {
            sink.emit(Event::unread_work(&format!("message:{kind}")));
        }
        _ => unknown_record(&format!("message:{kind}"), message, sink),
    }
    None
}

fn reply(message: Json<'_>, tools: &mut Tools, sink: &mut dyn Sink) -> Turn {
    let content = message.get("content");
    if !content.is_array() {
        sink.emit(Event::unread_work("field:content"));
    }
    report_effort(message.get("model").get("variant"), sink);
    let has_failed = message.get("error").exists();
    let has_spoken =
        content.items().next().is_some() || (message.get("finish").exists() && !has_failed);
    match message.get("model").get("id").str().as_deref() {
        model if has_spoken => sink.emit(Event::Reply { model }),
        Some(model) => sink.emit(Event::Requested { model }),
        None => {}
    }
    report_payment(message, sink);
    for item in content.items() {
        match &*item.get("type").text() {
            "tool" => call(item, tools, sink),
            "text" | "reasoning" => {}
            kind if item.get("state").exists() => {
                sink.emit(Event::unread_work(&format!("content:{kind}")));
            }
            kind => unknown_record(&format!("content:{kind}"), item, sink),
        }
    }
    if has_failed {
        turn_after_error(message)
    } else if message.get("finish").is("stop") && time(message, "completed").is_some() {
        Turn::Completed
    } else {
        Turn::Open
    }
}

fn call(item: Json<'_>, tools: &mut Tools, sink: &mut dyn Sink) {
    let Some(tool) = item.get("name").str() else {
        sink.emit(Event::unread_work("field:name"));
        return;
    };
    let state = item.get("state");
    let output = || {
        let blocks = state.get("content").items().map(|block| block.get("text"));
        let texts = blocks.chain([state.get("error").get("message")]).filter_map(Json::str);
        Cow::Owned(Vec::from_iter(texts).join("\n"))
    };
    let used = ToolUse {
        tool: &tool,
        input: state.get("input"),
        metadata: state.get("metadata"),
        outcome: outcome(&tool, state),
        time: time(item, "completed").or_else(|| time(item, "created")),
        output: &output,
        has_output: state.get("status").is("completed"),
    };
    tools.report(&used, sink);
}

/// Returns a call's outcome, or `None` if its result has an unknown shape.
fn outcome(tool: &str, state: Json<'_>) -> Option<Outcome> {
    let metadata = state.get("metadata");
    let error = state.get("error");
    let is_stopped = ["timeout", "killed"].iter().any(|key| metadata.get(key).is_true())
        || metadata.get("signal").exists();
    match &*state.get("status").text() {
        "streaming" => Some(Outcome::Cancelled),
        "running" => Some(Outcome::CutOff),
        "error" => Some(match tools::failure(&error.get("message").text(), state) {
            Outcome::Failed => match &*error.get("type").text() {
                "permission.rejected" => Outcome::Refused,
                "aborted" | "tool.interrupted" => tools::interruption(state),
                "tool.result-missing" => Outcome::Lost,
                _ => Outcome::Failed,
            },
            outcome => outcome,
        }),
        "completed" if !state.get("content").is_array() => None,
        "completed" if !SHELLS.contains(&tool) => {
            (!hints_at_failure(state)).then_some(Outcome::SUCCESS)
        }
        // The command went to the background, and a later notice gives its end.
        "completed" if metadata.get("status").is("running") => Some(Outcome::Unknown),
        "completed" if is_stopped || metadata.get("exit").raw() == "null" => Some(Outcome::CutOff),
        "completed" => metadata.get("exit").number().map(Outcome::Exited),
        _ => None,
    }
}

fn turn_after_error(message: Json<'_>) -> Turn {
    let error = message.get("error");
    if error.get("type").is("aborted") {
        return Turn::Interrupted;
    }
    let reset = time(message, "completed")
        .or_else(|| time(message, "created"))
        .zip(error.get("retryAfterMs").number())
        .and_then(|(at, wait)| at.checked_add(SignedDuration::from_millis(wait)).ok());
    let status =
        error.get("status").number().or(error.get("type").is("provider.auth").then_some(401));
    let words = [error.get("type"), error.get("message"), error.get("response").get("body")];
    provider_error(status, &words.map(Json::text).join(" "), reset)
}
