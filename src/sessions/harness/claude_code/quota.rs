//! Reads how much of a subscription's quota is used.

use jiff::Timestamp;

use crate::json::Json;
use crate::sessions::event::{Event, QuotaWindow, Sink};

/// The windows that hold for every model, with their lengths in minutes.
const WINDOWS: [(&str, u64); 2] = [("five_hour", 5 * 60), ("seven_day", 7 * 24 * 60)];

/// `limits` has every window in `unifiedWindows`, or only the one that is nearest its end.
pub fn report(limits: Json<'_>, sink: &mut dyn Sink) {
    let window = |&(name, minutes): &(&str, u64)| {
        let nearest = Some(limits).filter(|_| limits.get("rateLimitType").is(name));
        let window =
            Some(limits.get("unifiedWindows").get(name)).filter(|it| it.exists()).or(nearest)?;
        let used = window.get("utilization").number::<f64>();
        let used = used.or(window.get("status").is("rejected").then_some(1.0))?;
        let resets = window.get("resetsAt").number().and_then(|it| Timestamp::from_second(it).ok());
        Some(QuotaWindow { minutes: Some(minutes), used_percent: used * 100.0, resets })
    };
    let windows = Vec::from_iter(WINDOWS.iter().filter_map(window));
    // Paid usage beyond the plan is not held to its quota.
    if !windows.is_empty() && !limits.get("isUsingOverage").is_true() {
        sink.emit(Event::Quota(&windows));
    }
}
