//! Tells why a provider refused, from the status and the words that a harness logged.

use std::sync::LazyLock;

use jiff::Timestamp;
use regex::bytes::RegexSet;

use crate::sessions::event::{Cause, Turn};

/// These patterns are matched against lower-case text. The first that matches wins.
const PATTERNS: [(Cause, &str); 4] = [
    (
        Cause::ModelLimit,
        concat!(
            r"(opus|sonnet|haiku|fable)( weekly)? limit|seven_day_(opus|sonnet)",
            r"|limit (reached )?for (model|gpt|gemini|claude)|per[ _]?model|on this model",
        ),
    ),
    (
        Cause::BadKey,
        concat!(
            r"\b401\b|authenticat|auth_?error|unauthorized",
            r"|(invalid|incorrect)[ _]?(x-)?api[ _-]?key|api key not valid|/login",
        ),
    ),
    (
        Cause::RateLimit,
        concat!(
            r"\b(402|429)\b|rate[ _-]?limit|usage[ _]?limit|quota|hit your|limit reached",
            r"|resource_exhausted|credit balance|billing_error",
        ),
    ),
    (
        Cause::UnknownModel,
        concat!(
            r"\b404\b|model[ _](not[ _]found|unavailable)|not_found_error|unknown model",
            r"|issue with the selected model",
        ),
    ),
];

/// `words` is all that the log says of the error, such as its JSON.
pub fn provider_error(status: Option<u16>, words: &str, reset: Option<Timestamp>) -> Turn {
    static SET: LazyLock<RegexSet> = LazyLock::new(|| {
        RegexSet::new(PATTERNS.map(|(_, pattern)| format!("(?-u){pattern}"))).unwrap_or_default()
    });
    let matched = SET
        .matches(words.to_ascii_lowercase().as_bytes())
        .into_iter()
        .next()
        .map(|at| PATTERNS[at].0);
    let cause = match (status, matched) {
        (Some(401), _) => Cause::BadKey,
        (Some(404), _) => Cause::UnknownModel,
        (Some(402 | 429), matched) if matched != Some(Cause::ModelLimit) => Cause::RateLimit,
        (Some(500..), _) => Cause::Other,
        (_, None) if reset.is_some() => Cause::RateLimit,
        (_, matched) => matched.unwrap_or_default(),
    };
    Turn::ProviderError { reset, cause }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn causes_are_told_apart() {
        for (status, words, cause) in [
            (Some(401), "over quota", Cause::BadKey),
            (None, "unexpected status 401 Unauthorized", Cause::BadKey),
            (None, "error: model_unavailable", Cause::UnknownModel),
            (None, "exceeded retry limit, last status: 429 Too Many Requests", Cause::RateLimit),
            (Some(429), "You've hit your Opus limit", Cause::ModelLimit),
            (Some(529), "Overloaded; this is no usage limit", Cause::Other),
            (None, "stream closed after 4290 ms", Cause::Other),
        ] {
            assert_eq!(
                provider_error(status, words, None),
                Turn::ProviderError { reset: None, cause },
                "{words}"
            );
        }
    }
}
