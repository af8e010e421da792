//! Tokens, counted once, and the time at which a spent quota comes back.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use crate::json::Json;
use crate::sessions::event::{QuotaWindow, Tokens};

const MAX_BUCKETS: usize = 64;

#[derive(Default)]
pub struct Usage {
    total: Tokens,
    /// Whether the log has a usage record for each response, which its running totals only repeat.
    itemised: bool,
    /// When each rate-limit bucket that is used up resets.
    resets: BTreeMap<String, Timestamp>,
    /// The windows of the account's own rate-limit bucket.
    pub quota: Vec<QuotaWindow>,
}

impl Usage {
    /// Reads a `token_usage_record`.
    pub fn response(&mut self, payload: Json<'_>) -> Option<Tokens> {
        let used = tokens(payload.get("usage"))?;
        self.itemised = true;
        Some(used)
    }

    /// Reads a `token_count`, and returns the tokens that are new in it.
    pub fn count(&mut self, payload: Json<'_>, now: Option<Timestamp>) -> Option<Tokens> {
        let limits = payload.get("rate_limits");
        if limits.exists() {
            let bucket = limits.get("limit_id").text();
            let windows: Vec<_> = limits.values().filter_map(|value| window(value, now)).collect();
            let reset = windows
                .iter()
                .filter(|window| window.used_percent >= 100.0)
                .filter_map(|window| window.resets)
                .max();
            if matches!(&*bucket, "" | "codex") && !windows.is_empty() {
                self.quota = windows;
            }
            match reset {
                Some(reset) if self.resets.len() < MAX_BUCKETS => {
                    self.resets.insert(bucket.into_owned(), reset);
                }
                _ => {
                    self.resets.remove(&*bucket);
                }
            }
        }
        let info = payload.get("info");
        let total = tokens(info.get("total_token_usage"))?;
        let earlier = std::mem::replace(&mut self.total, total);
        // Totals start from the parent's in a fork, and from zero again in some resumed threads.
        (total != earlier && !self.itemised)
            .then(|| tokens(info.get("last_token_usage")).unwrap_or(total.since(earlier)))
    }

    /// Whether a `token_count` tells of a response that the last one did not.
    pub fn has_new_output(&self, payload: Json<'_>) -> bool {
        let output = payload.get("info").get("total_token_usage").get("output_tokens").number();
        output > Some(self.total.output)
    }

    pub fn reset_after(&self, now: Option<Timestamp>) -> Option<Timestamp> {
        self.resets.values().copied().max().filter(|&reset| Some(reset) > now)
    }
}

fn tokens(usage: Json<'_>) -> Option<Tokens> {
    let count = |key| usage.get(key).number::<u64>().unwrap_or(0);
    let cache_read = count("cached_input_tokens");
    let cache_write = count("cache_write_input_tokens");
    let input = count("input_tokens").saturating_sub(cache_read).saturating_sub(cache_write);
    let output = count("output_tokens");
    usage.is_object().then_some(Tokens { input, output, cache_read, cache_write })
}

fn window(window: Json<'_>, now: Option<Timestamp>) -> Option<QuotaWindow> {
    let used_percent =
        window.get("used_percent").number().filter(|percent: &f64| percent.is_finite())?;
    let at = window.get("resets_at");
    let resets = at.time().or_else(|| Timestamp::from_second(at.number()?).ok()).or_else(|| {
        now?.checked_add(SignedDuration::from_secs(window.get("resets_in_seconds").number()?)).ok()
    });
    Some(QuotaWindow { minutes: window.get("window_minutes").number(), used_percent, resets })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::with_json;

    #[test]
    fn only_a_spent_window_gives_a_reset_time() {
        let at = |second| Timestamp::from_second(second).ok();
        let reset = |secondary: &str| {
            let primary = r#"{"used_percent": 40.0, "resets_at": 9000}"#;
            let count =
                format!(r#"{{"rate_limits": {{"primary": {primary}, "secondary": {secondary}}}}}"#);
            let mut usage = Usage::default();
            with_json(&count, |count| usage.count(count, at(1000)));
            usage.reset_after(at(1000))
        };
        assert_eq!(reset("null"), None);
        assert_eq!(reset(r#"{"used_percent": 100.0, "resets_at": 5000}"#), at(5000));
        assert_eq!(reset(r#"{"used_percent": 100, "resets_in_seconds": 60}"#), at(1060));
        assert_eq!(reset(r#"{"used_percent": 100, "resets_at": 500}"#), None);
    }
}
