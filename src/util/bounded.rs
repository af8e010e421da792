//! Numbers, names, paths and spans of time that are checked as they are parsed, so that an error
//! can say where the bad value stands.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::Context;
use jiff::SpanRelativeTo;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct NonNegative(pub f64);

impl TryFrom<f64> for NonNegative {
    type Error = String;

    fn try_from(value: f64) -> Result<Self, String> {
        let valid = value.is_finite() && value >= 0.0;
        valid.then_some(Self(value)).ok_or_else(|| format!("must be 0 or more, not {value}"))
    }
}

impl FromStr for NonNegative {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse::<f64>().map_err(|_| "must be a number, 0 or more".to_owned())?.try_into()
    }
}

/// A number from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Fraction(pub f64);

impl TryFrom<f64> for Fraction {
    type Error = String;

    fn try_from(value: f64) -> Result<Self, String> {
        let valid = (0.0..=1.0).contains(&value);
        valid.then_some(Self(value)).ok_or_else(|| format!("must be from 0 to 1, not {value}"))
    }
}

impl FromStr for Fraction {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse::<f64>().map_err(|_| "must be a number from 0 to 1".to_owned())?.try_into()
    }
}

/// A length of time, written like `500ms`, `10m`, `1h30m` or `7d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Span(pub Duration);

impl Span {
    /// Adding this much to any clock cannot overflow.
    const LONGEST: Duration = Duration::from_hours(100 * 365 * 24);

    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let span: jiff::Span = text.trim().parse().ok()?;
            let duration = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
            Duration::try_from(duration).ok().filter(|&duration| duration <= Self::LONGEST)
        };
        let error =
            || format!("{text:?} is not a length of time such as \"2s\", \"10m\" or \"7d\"");
        parse().map(Self).ok_or_else(error)
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        format!("{}ms", span.0.as_millis())
    }
}

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// A name that a caller chose: of a bandit, an arm, a context or a key. A whole number will do.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub struct Name(pub String);

impl Name {
    const LONGEST: usize = 1024;
}

impl FromStr for Name {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::try_from(serde_json::Value::from(text))
    }
}

impl TryFrom<serde_json::Value> for Name {
    type Error = String;

    fn try_from(value: serde_json::Value) -> Result<Self, String> {
        use serde_json::Value;
        match value {
            Value::String(text) if text.trim().is_empty() => Err("must not be empty".to_owned()),
            Value::String(text) if text.len() > Self::LONGEST => {
                Err(format!("must have at most {} bytes", Self::LONGEST))
            }
            Value::String(text) => Ok(Self(text)),
            Value::Number(number) if !number.is_f64() => Ok(Self(number.to_string())),
            _ => Err("must be a string".to_owned()),
        }
    }
}

impl std::ops::Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// An absolute path, which may be written with a leading `~`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "PathBuf")]
pub struct UserPath(pub PathBuf);

impl TryFrom<PathBuf> for UserPath {
    type Error = String;

    fn try_from(path: PathBuf) -> Result<Self, String> {
        match path.strip_prefix("~") {
            Ok(below) => Ok(Self(home().map_err(|error| error.to_string())?.join(below))),
            Err(_) if path.is_absolute() => Ok(Self(path)),
            Err(_) => Err(format!("{path:?} must be an absolute path, or begin with ~/")),
        }
    }
}

pub fn home() -> anyhow::Result<PathBuf> {
    std::env::home_dir().context("cannot find the home folder: set HOME")
}
