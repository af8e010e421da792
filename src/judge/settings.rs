//! The configuration's `[judge]` table.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::Deserialize;
use ureq::http::Uri;

use super::api::{Api, Dialect};
use super::digest;
use super::failure::Retry;
use crate::util::bounded::{Fraction, Name, Span, UserPath};
use crate::util::program::Program;

const MAX_TRIES: u32 = 6;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Table")]
pub struct Settings {
    pub(super) backend: Backend,
    pub(super) key: Option<KeySource>,
    pub(super) timeout: Duration,
    pub(super) digest_bytes: usize,
    pub sample: f64,
    retry: Duration,
    pub daily_cap: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Backend {
    Api(Api),
    Command(Program),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum KeySource {
    Variable(Name),
    File(UserPath),
}

impl Settings {
    pub fn program(&self) -> Option<&Program> {
        match &self.backend {
            Backend::Command(program) => Some(program),
            Backend::Api(_) => None,
        }
    }

    pub fn key_variable(&self) -> Option<&str> {
        match &self.key {
            Some(KeySource::Variable(name)) => Some(name),
            _ => None,
        }
    }

    /// What to do after a request has failed for the `failures`th time.
    pub fn after_failure(&self, failures: u32, retry: Retry) -> Waits {
        let gives_up = retry == Retry::Never || failures >= MAX_TRIES;
        let backed_off = self.retry.saturating_mul(3_u32.pow(failures.saturating_sub(1)));
        let queue = match retry {
            Retry::Never => None,
            Retry::Later => Some(self.retry),
            Retry::After(wait) => Some(wait),
        };
        Waits { session: (!gives_up).then_some(backed_off), queue }
    }
}

pub struct Waits {
    /// How long until this session is tried again, or `None` to give up on it.
    pub session: Option<Duration>,
    /// How long the whole queue pauses. Without a pause, an outage would use up the day's cap at
    /// once.
    pub queue: Option<Duration>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    OpenAi,
    Anthropic,
    Command,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    backend: Kind,
    url: Option<String>,
    model: Option<Name>,
    command: Option<Program>,
    key_env: Option<Name>,
    key_file: Option<UserPath>,
    ca_file: Option<UserPath>,
    max_tokens: Option<NonZeroU32>,
    digest_bytes: Option<usize>,
    timeout: Option<Span>,
    retry: Option<Span>,
    sample: Option<Fraction>,
    daily_cap: Option<u32>,
}

impl TryFrom<Table> for Settings {
    type Error = &'static str;

    fn try_from(table: Table) -> Result<Self, Self::Error> {
        let backend = table.backend()?;
        let key = match (table.key_env, table.key_file) {
            (Some(_), Some(_)) => return Err("give only one of `key_env` and `key_file`"),
            (Some(name), _) if name.contains(|c: char| !c.is_ascii_alphanumeric() && c != '_') => {
                return Err("`key_env` must name a variable, and not hold the key");
            }
            (name, file) => name.map(KeySource::Variable).or(file.map(KeySource::File)),
        };
        let digest_bytes = table.digest_bytes.unwrap_or(digest::DEFAULT_BYTES);
        if !(2_000..=1_000_000).contains(&digest_bytes) {
            return Err("`digest_bytes` must be from 2000 to 1000000");
        }
        Ok(Self {
            backend,
            key,
            digest_bytes,
            timeout: table.timeout.unwrap_or(Span::seconds(120)).0,
            retry: table.retry.unwrap_or(Span::seconds(30)).0,
            sample: table.sample.map_or(1.0, |share| share.0),
            daily_cap: table.daily_cap.unwrap_or(200),
        })
    }
}

impl Table {
    fn backend(&self) -> Result<Backend, &'static str> {
        let dialect = match self.backend {
            Kind::OpenAi => Dialect::OpenAi,
            Kind::Anthropic => Dialect::Anthropic,
            Kind::Command => {
                return match (&self.command, &self.url, &self.model) {
                    (Some(program), None, None) => Ok(Backend::Command(program.clone())),
                    _ => Err("this back end takes `command`, and no `url` or `model`"),
                };
            }
        };
        let (None, Some(url), Some(model)) = (&self.command, &self.url, &self.model) else {
            return Err("this back end takes `url` and `model`, and no `command`");
        };
        Ok(Backend::Api(Api {
            dialect,
            endpoint: endpoint(url, dialect.path())?,
            model: model.0.clone(),
            max_tokens: self.max_tokens.map_or(2048, u32::from),
            ca_file: self.ca_file.clone().map(|file| file.0),
        }))
    }
}

/// Builds the endpoint's address from a bare host, a base such as `/v1`, or the whole endpoint.
/// Providers document all three.
fn endpoint(url: &str, path: &str) -> Result<Uri, &'static str> {
    const INVALID: &str = "`url` must be an http:// or https:// address with no password in it";
    let uri: Uri = url.parse().map_err(|_| INVALID)?;
    let (Some(scheme @ ("http" | "https")), Some(host)) = (uri.scheme_str(), uri.authority())
    else {
        return Err(INVALID);
    };
    if host.as_str().contains('@') {
        return Err(INVALID);
    }
    let base = match uri.path().trim_end_matches('/') {
        "" => "/v1",
        given => given.strip_suffix(path).unwrap_or(given),
    };
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    format!("{scheme}://{host}{base}{path}{query}").parse().map_err(|_| INVALID)
}
