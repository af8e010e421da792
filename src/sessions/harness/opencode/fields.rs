//! The fields that messages of every version have.

use jiff::Timestamp;
use percent_encoding::percent_decode_str;

use crate::json::Json;
use crate::sessions::event::{Event, Sink, Tokens};
use crate::sessions::harness::lessons;

pub fn time(info: Json<'_>, which: &str) -> Option<Timestamp> {
    Timestamp::from_millisecond(info.get("time").get(which).number()?).ok()
}

/// `output` leaves out the reasoning.
fn tokens(usage: Json<'_>) -> Tokens {
    let count = |value: Json<'_>| value.number::<u64>().unwrap_or(0);
    Tokens {
        input: count(usage.get("input")),
        output: count(usage.get("output")).saturating_add(count(usage.get("reasoning"))),
        cache_read: count(usage.get("cache").get("read")),
        cache_write: count(usage.get("cache").get("write")),
    }
}

pub fn report_payment(message: Json<'_>, sink: &mut dyn Sink) {
    let cost = message.get("cost").number().unwrap_or(0.0);
    sink.emit(Event::Paid(tokens(message.get("tokens")), cost));
}

pub fn report_effort(variant: Json<'_>, sink: &mut dyn Sink) {
    if let Some(effort) = variant.str().filter(|effort| effort != "default") {
        sink.emit(Event::Effort(&effort));
    }
}

pub fn report_attachment(url: Json<'_>, sink: &mut dyn Sink) {
    if let Some(path) = url.text().strip_prefix("file://") {
        lessons::from_file(&percent_decode_str(path).decode_utf8_lossy(), sink);
    }
}
