//! The two HTTP back ends: OpenAI's chat completions, and Anthropic's messages.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use ureq::http::{StatusCode, Uri};

use super::{Failure, Question, Retry};

const MAX_TOKENS: &str = "max_tokens";
const MAX_COMPLETION_TOKENS: &str = "max_completion_tokens";
const LONGEST_REPLY: u64 = 1 << 20;
const LONGEST_WAIT: Duration = Duration::from_hours(24);

#[derive(Clone, Debug, PartialEq)]
pub struct Api {
    pub dialect: Dialect,
    pub endpoint: Uri,
    pub model: String,
    pub max_tokens: u32,
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    OpenAi,
    Anthropic,
}

impl Dialect {
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
        }
    }

    pub fn path(self) -> &'static str {
        match self {
            Self::OpenAi => "/chat/completions",
            Self::Anthropic => "/messages",
        }
    }

    /// The model's text, if it came to a natural end.
    fn text(self, reply: &Value) -> Result<String, Failure> {
        let choice = &reply["choices"][0];
        let (stop, content) = match self {
            Self::OpenAi => (&choice["finish_reason"], &choice["message"]["content"]),
            Self::Anthropic => (&reply["stop_reason"], &reply["content"]),
        };
        let refused = choice["message"]["refusal"].as_str().is_some_and(|why| !why.is_empty());
        match (if refused { Some("refusal") } else { stop.as_str() }, content) {
            (Some("length" | "model_length" | "max_tokens"), _) => {
                Err(Failure::permanent("the reply was cut off; raise `max_tokens`"))
            }
            (Some("error"), _) => Err(Failure::passing("the reply ended in an error")),
            (Some(stop), _) if !matches!(stop, "stop" | "eos" | "end_turn" | "stop_sequence") => {
                Err(Failure::permanent(format!("the reply ended in {stop}")))
            }
            (_, Value::String(text)) => Ok(text.clone()),
            (_, Value::Array(blocks)) => {
                Ok(blocks.iter().filter_map(|block| block["text"].as_str()).collect())
            }
            _ => Err(Failure::passing(format!("the reply holds no message: {reply}"))),
        }
    }
}

impl Api {
    /// No temperature is set, since reasoning models reject one.
    pub fn body(&self, question: &Question) -> Value {
        self.body_with(question, self.limit_field())
    }

    fn body_with(&self, question: &Question, limit_field: &str) -> Value {
        let user = json!({ "role": "user", "content": question.transcript });
        match self.dialect {
            Dialect::OpenAi => json!({
                "model": self.model,
                limit_field: self.max_tokens,
                "messages": [{ "role": "system", "content": question.instructions }, user],
            }),
            Dialect::Anthropic => json!({
                "model": self.model,
                "max_tokens": self.max_tokens,
                "system": question.instructions,
                "messages": [user],
            }),
        }
    }

    pub fn ask(
        &self,
        question: &Question,
        key: Option<&str>,
        timeout: Duration,
    ) -> Result<String, Failure> {
        let usual = self.limit_field();
        let other = if usual == MAX_TOKENS { MAX_COMPLETION_TOKENS } else { MAX_TOKENS };
        // A gateway's address does not tell which name the model behind it takes.
        let is_misnamed = |cause: &str| {
            self.dialect == Dialect::OpenAi
                && ["HTTP 400", "HTTP 422"].iter().any(|prefix| cause.starts_with(prefix))
                && cause.contains(usual)
        };
        match self.send(&self.body_with(question, usual), key, timeout) {
            Err(failure) if is_misnamed(&failure.cause) => {
                self.send(&self.body_with(question, other), key, timeout)
            }
            answer => answer,
        }
    }

    fn send(&self, body: &Value, key: Option<&str>, timeout: Duration) -> Result<String, Failure> {
        let mut request = super::connection::agent(self, timeout)?
            .post(&self.endpoint)
            .content_type("application/json");
        if self.dialect == Dialect::Anthropic {
            request = request.header("anthropic-version", "2023-06-01");
        }
        request = match (self.dialect, key) {
            (Dialect::OpenAi, Some(key)) => {
                request.header("authorization", format!("Bearer {key}"))
            }
            (Dialect::Anthropic, Some(key)) => request.header("x-api-key", key),
            (_, None) => request,
        };
        let (head, body) = request.send(body.to_string()).map_err(Failure::passing)?.into_parts();
        let body = body.into_with_config().limit(LONGEST_REPLY).lossy_utf8(true).read_to_string();
        if !head.status.is_success() {
            let wait = head.headers.get("retry-after").and_then(|wait| wait.to_str().ok());
            let wait = wait.and_then(|wait| retry_after(wait, Timestamp::now()));
            return Err(rejection(head.status, wait, &body.unwrap_or_default()));
        }
        let body = body.map_err(Failure::passing)?;
        let reply = serde_json::from_str(&body)
            .map_err(|_| Failure::passing(format!("the reply is not JSON: {body}")))?;
        error_within(&reply).map_or_else(|| self.dialect.text(&reply), Err)
    }

    /// OpenAI's newer models take only the one name, Mistral only the other, and Ollama ignores the first.
    fn limit_field(&self) -> &'static str {
        let host = self.endpoint.host().unwrap_or_default();
        let is_openais = [".openai.com", ".azure.com"].iter().any(|domain| host.ends_with(domain));
        if is_openais { MAX_COMPLETION_TOKENS } else { MAX_TOKENS }
    }
}

/// OpenRouter answers 200 once a model has begun, and puts a later error in the body.
fn error_within(reply: &Value) -> Option<Failure> {
    let error =
        [&reply["error"], &reply["choices"][0]["error"]].into_iter().find(|it| it.is_object())?;
    let status =
        error["code"].as_u64().and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
    Some(rejection(status.unwrap_or(StatusCode::BAD_GATEWAY), None, &error.to_string()))
}

fn rejection(status: StatusCode, wait: Option<Duration>, body: &str) -> Failure {
    // OpenAI and Anthropic answer 429 when the money has run out, which waiting does not mend.
    let unpaid = ["insufficient_quota", "credit_balance_exhausted", "spend_limit_reached"];
    let is_unpaid = status == 402 || unpaid.iter().any(|code| body.contains(code));
    let retry = match status.as_u16() {
        _ if is_unpaid => Retry::Never,
        408 | 409 | 429 | 500.. => wait.map_or(Retry::Later, Retry::After),
        _ => Retry::Never,
    };
    let hint = if is_unpaid { " (the credit is spent)" } else { "" };
    Failure { cause: format!("HTTP {}{hint}: {body}", status.as_u16()), retry }
}

/// The header holds seconds or a date.
fn retry_after(header: &str, now: Timestamp) -> Option<Duration> {
    let seconds = header.parse().ok().or_else(|| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok()?;
        Some((date.as_second() - now.as_second()) as f64)
    })?;
    Some(Duration::try_from_secs_f64(seconds).ok()?.min(LONGEST_WAIT))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2026-01-01T00:00:00Z".parse().unwrap();
        let seconds = |header| retry_after(header, now).map(|wait| wait.as_secs());
        assert_eq!(seconds("7"), Some(7));
        assert_eq!(seconds("Thu, 01 Jan 2026 00:01:30 GMT"), Some(90));
        assert_eq!(seconds("99999999999"), Some(86_400));
        assert_eq!(["-1", "NaN", "soon"].map(seconds), [None; 3]);
    }
}
