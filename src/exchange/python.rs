//! Times and context keys in the spelling of Python, which gptme-sessions is written in.

use jiff::Timestamp;
use serde_json::Value;

/// Parses a time to the microsecond, which is the precision of Python and of the store. A time
/// without an offset is UTC.
pub(super) fn parse_time(text: &str) -> Option<Timestamp> {
    if let Some((day, rest)) = text.split_once("T24:") {
        return parse_time(&format!("{day}T00:{rest}"))?
            .checked_add(jiff::SignedDuration::from_hours(24))
            .ok();
    }
    let time: Timestamp = text.parse().or_else(|_| format!("{text}Z").parse()).ok()?;
    Timestamp::from_microsecond(time.as_microsecond()).ok()
}

/// Formats a time as Python's `isoformat` does.
pub(super) fn format_time(time: Timestamp) -> String {
    format!("{time:.6}").replace('Z', "+00:00")
}

/// The category in a context key such as `["code", "sonnet"]`. The key `null` has none.
pub(super) fn parse_context(key: &str) -> Option<String> {
    let parts: Vec<Value> = serde_json::from_str(key).ok()?;
    parts.first()?.as_str().map(str::to_owned)
}

/// Keys are compared as text, so this escapes all that Python's `json.dumps` does.
pub(super) fn format_context(context: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ ..0x7f) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    Value::from([context]).to_string().encode_utf16().map(escape).collect()
}
