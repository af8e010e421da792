//! A judge that is ready to be asked: its key is loaded, and whatever it says is redacted.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::digest::shorten;
use super::failure::Failure;
use super::prompt;
use super::question::Question;
use super::reply;
use super::settings::{Backend, KeySource, Settings};
use crate::ledger::Score;
use crate::sessions::JUDGE_FOLDER;
use crate::util::hash;
use crate::util::secrets::mask_with_key;

/// A judge's reason or error is shortened to this length.
const MAX_MESSAGE_BYTES: usize = 400;

pub struct Judge<'a> {
    settings: &'a Settings,
    key: Option<String>,
    folder: PathBuf,
}

impl<'a> Judge<'a> {
    pub fn new(settings: &'a Settings, store: &Path) -> Result<Self, Failure> {
        let key = settings.key.as_ref().map(KeySource::load).transpose()?;
        Ok(Self { settings, key, folder: store.with_file_name(JUDGE_FOLDER) })
    }

    pub fn ask(&self, question: &Question) -> Result<Score, Failure> {
        let sanitise = |text: &str| {
            shorten(mask_with_key(text, self.key.as_deref()).trim(), MAX_MESSAGE_BYTES)
        };
        let opinion = self
            .send(question)
            .and_then(|text| reply::parse(&text))
            .map_err(|failure| Failure { cause: sanitise(&failure.cause), ..failure })?;
        Ok(Score {
            judge: self.name(),
            prompt: Some(prompt::version()),
            score: opinion.score,
            reason: opinion.reason.as_deref().map(sanitise),
        })
    }

    fn send(&self, question: &Question) -> Result<String, Failure> {
        let timeout = self.settings.timeout;
        match &self.settings.backend {
            Backend::Api(api) => api.ask(question, self.key.as_deref(), timeout),
            Backend::Command(program) => {
                let run = || {
                    DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
                    program.run(&question.to_string(), &[], Some(&self.folder), timeout)
                };
                run().map_err(|error| Failure::retryable(format!("the command failed: {error}")))
            }
        }
    }

    /// A command line may hold a secret, so only its hash is stored.
    fn name(&self) -> String {
        match &self.settings.backend {
            Backend::Api(api) => format!("{}:{}", api.dialect.name(), api.model),
            Backend::Command(program) => {
                format!("command:{:08x}", hash::of(&format!("{program:?}")) >> 32)
            }
        }
    }
}

impl Settings {
    /// The body of the request, if the judge is asked over HTTP.
    pub fn request_body(&self, question: &Question) -> Option<serde_json::Value> {
        match &self.backend {
            Backend::Api(api) => Some(api.body(question)),
            Backend::Command(_) => None,
        }
    }
}

impl KeySource {
    /// Loads the key. This is done at each use, so that a key file can be replaced.
    pub(super) fn load(&self) -> Result<String, Failure> {
        let (place, text) = match self {
            Self::Variable(name) => ("key_env", std::env::var(&**name).ok()),
            Self::File(path) => ("key_file", std::fs::read_to_string(&path.0).ok()),
        };
        text.map(|text| text.trim().to_owned())
            .filter(|key| !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic()))
            .ok_or_else(|| Failure::retryable(format!("found no key where `{place}` points")))
    }
}
