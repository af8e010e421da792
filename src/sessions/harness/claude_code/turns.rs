//! What a record says about the state of the turn. There is no record for a session's end.

use jiff::civil::Time;
use jiff::tz::TimeZone;
use jiff::{Timestamp, fmt::strtime};

use super::record::{Record, joined};
use crate::json::Json;
use crate::sessions::event::Turn;
use crate::sessions::harness::provider_errors;

/// The prefixes of user messages that are not prompts, because the harness or a `!` command wrote
/// them.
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

const LONGEST_WAIT_DAYS: usize = 32;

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
    if !failed {
        return None;
    }
    let text = text();
    let limits = record.json.get("quotaLimits");
    let reset = rejected_until(limits).or_else(|| parse_reset_time(&text, record.time()));
    let error = record.json.get("error").text();
    let words = format!("{error} {text} {}", limits.get("rateLimitType").text());
    Some(provider_errors::provider_error(record.json.get("apiErrorStatus").number(), &words, reset))
}

/// When a limit that turned a request down is lifted.
pub fn rejected_until(limit: Json<'_>) -> Option<Timestamp> {
    if !limit.get("status").is("rejected") {
        return None;
    }
    Timestamp::from_second(limit.get("resetsAt").number()?).ok()
}

/// Parses release 1.0's `usage limit reached|1797775200`, and the later form `resets Dec 25, 2pm
/// (Europe/Berlin)`.
fn parse_reset_time(text: &str, now: Option<Timestamp>) -> Option<Timestamp> {
    if let Some((_, seconds)) = text.split_once("usage limit reached|") {
        return Timestamp::from_second(seconds.trim().parse().ok()?).ok();
    }
    let (when, zone) = text.split_once("resets ")?.1.split_once(" (")?;
    let zone = TimeZone::get(zone.split(')').next()?).ok()?;
    let now = now?;
    let (day, clock) = when.rsplit_once(' ').unwrap_or(("", when));
    let clock: Time = ["%I:%M%P", "%I%P"]
        .iter()
        .find_map(|form| strtime::parse(form, clock).ok()?.to_time().ok())?;
    let day = day.trim_end_matches(" at").trim_end_matches(',');
    let today = now.to_zoned_datetime(zone.clone()).date();
    let days =
        std::iter::successors(Some(today), |date| date.tomorrow().ok()).take(LONGEST_WAIT_DAYS);
    let named = days.filter(|date| day.is_empty() || date.strftime("%b %-d").to_string() == day);
    named
        .filter_map(|date| zone.to_timestamp(date.to_datetime(clock)).ok())
        .find(|&time| time > now)
}

/// The `result` line that closes a turn in `stream-json`.
pub fn after_result(result: Json<'_>, quota_reset: Option<Timestamp>) -> Turn {
    let ran_its_course = result.get("subtype").is("success");
    let failed = result.get("is_error").is_true();
    if result.get("api_error_status").exists() || (ran_its_course && failed) {
        let text = result.get("result").text();
        provider_errors::provider_error(
            result.get("api_error_status").number(),
            &text,
            quota_reset.or_else(|| parse_reset_time(&text, None)),
        )
    } else if ran_its_course {
        Turn::Completed
    } else {
        Turn::Interrupted
    }
}
