//! Finds the score in a judge's reply. Anything doubtful is no score.

use super::failure::Failure;
use crate::json::{Index, Json};
use crate::util::bounded::Fraction;

/// Bounds the search in a reply that is mostly braces.
const MAX_OBJECTS: usize = 1000;

#[derive(Debug, PartialEq)]
pub struct Opinion {
    pub score: f64,
    pub reason: Option<String>,
}

/// Takes a bare number, or a JSON object with a `score`, which prose or a fence may surround.
pub fn parse(reply: &str) -> Result<Opinion, Failure> {
    let answer = if reply.trim_start().starts_with("<think>") {
        reply.split_once("</think>").map_or("", |(_, answer)| answer)
    } else {
        reply
    };
    if let Ok(Fraction(score)) = answer.trim().parse() {
        return Ok(Opinion { score, reason: None });
    }
    let refuse = |fault| Failure::permanent(format!("the reply {fault}: {reply}"));
    let mut index = Index::default();
    let mut rest = answer;
    let mut found: Option<Opinion> = None;
    for _ in 0..MAX_OBJECTS {
        let Some(start) = rest.find('{') else {
            return found.ok_or_else(|| refuse("has no score"));
        };
        let Some((parsed, tail)) = index.parse_prefix(&rest[start..]) else {
            rest = &rest[start + 1..];
            continue;
        };
        rest = &rest[rest.len() - tail.len()..];
        let object = parsed.root();
        // The transcript never contains this exact spelling, so an object that has it was not
        // quoted from the log.
        if !object.raw().contains("\"score\"") {
            continue;
        }
        for (_, value) in object.entries().filter(|(key, _)| key == "score") {
            let score = fraction(value).ok_or_else(|| refuse("has no score from 0 to 1"))?;
            if found.is_some_and(|earlier| earlier.score != score) {
                return Err(refuse("has several scores"));
            }
            found = Some(Opinion { score, reason: object.get("reason").string() });
        }
    }
    Err(refuse("is too long"))
}

fn fraction(value: Json<'_>) -> Option<f64> {
    let text = value.str().unwrap_or(value.raw().into());
    text.parse().ok().map(|Fraction(score)| score)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_score_may_be_bare_or_wrapped() {
        for reply in [
            " 0.7\n",
            r#"{"score": "0.7"}"#,
            "Well {so}:\n```json\n{\"reason\": \"a } é\", \"score\": 0.7}\n```",
            r#"<think>{"score": 0.1}?</think>{"score": 0.7}"#,
            r#"{"score": 0.7} I repeat: {"score": 0.7}"#,
        ] {
            assert_eq!(parse(reply).unwrap().score, 0.7, "{reply}");
        }
    }

    #[test]
    fn anything_doubtful_is_no_score() {
        for reply in [
            "",
            "NaN",
            "7",
            "I count 1 commit.",
            r#"{"score": 7}"#,
            r#"{"score": -0.1}"#,
            r#"{"score": null}"#,
            r#"{"score": true}"#,
            r#"{"score": 0.7, "reason": "cut"#,
            r#"{"score": 0.2} or {"score": 0.9}"#,
            r#"{"sc\u006fre": 1}"#,
            r#"<think>{"score": 0.7}"#,
        ] {
            assert!(parse(reply).is_err(), "{reply}");
        }
    }
}
