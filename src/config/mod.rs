//! Reads the configuration file, and hands each module its own settings.

mod file;
mod log;
mod places;

use anyhow::Context;
use jiff::Timestamp;

use crate::util::bounded::UserPath;
use crate::util::program::Program;
use crate::{exchange, judge, launch, ledger, lessons, policy, runs, sessions};
pub use log::{Log, LogFormat};
pub use places::{Overrides, Places, config_home, state_home, xdg};

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub sessions: sessions::Settings,
    pub policy: policy::Settings,
    pub ledger: ledger::Settings,
    pub lessons: lessons::Settings,
    pub judge: Option<judge::Settings>,
    pub launch: launch::Settings,
    pub tasks: runs::Settings,
    pub exports: exchange::Exports,
    pub on_alarm: Option<Program>,
    pub log: Log,
}

impl Config {
    /// A missing file means the defaults, unless the user named it.
    pub fn load(places: &Places) -> anyhow::Result<Self> {
        let path = &places.config;
        let is_optional = places.named.config.is_none();
        match std::fs::read_to_string(path) {
            Err(error) if is_optional && error.kind() == std::io::ErrorKind::NotFound => {
                Ok(Self::default())
            }
            text => {
                let text = text.with_context(|| format!("cannot read {}", path.display()))?;
                let mut file = file::parse(&text, path)?;
                let prices = file.prices.take().map(|UserPath(path)| {
                    let read = || sessions::Prices::from_litellm(&crate::util::files::read(&path)?);
                    read().with_context(|| format!("cannot read the prices in {}", path.display()))
                });
                let mut config = Self::from(file);
                config.sessions.prices = prices.transpose()?.unwrap_or_default();
                Ok(config)
            }
        }
    }

    pub fn rules(&self, now: Timestamp) -> ledger::Rules<'_> {
        ledger::Rules { ledger: &self.ledger, sessions: &self.sessions, policy: &self.policy, now }
    }

    pub fn names(&self) -> &policy::Names {
        &self.policy.names
    }

    /// `None` if no lesson folder is configured.
    pub fn lesson_catalog(&self) -> Option<lessons::Catalog> {
        lessons::Catalog::scan(&self.lessons, self.names())
    }

    /// Reads every lesson. `None` if no lesson folder is configured.
    pub fn lesson_index(&self) -> anyhow::Result<Option<lessons::Index>> {
        let index = |catalog| lessons::Index::new(catalog, self.names(), self.lessons.budget);
        self.lesson_catalog().map(index).transpose()
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::from(file::File::default())
    }
}

impl From<file::File> for Config {
    fn from(file: file::File) -> Self {
        let usual = ledger::Settings::default();
        let names = file.lessons.names.clone();
        let review_categories = file.grade.review_categories.clone().into();
        Self {
            sessions: sessions::Settings {
                watch: file.watch,
                scan: file.scan.map(|span| span.0),
                tools: file.tools,
                weights: file.grade,
                filter: file.filter,
                ..Default::default()
            },
            policy: policy::Settings {
                policy: policy::Policy { review_categories, ..file.policy },
                arms: file.arms,
                costs: file.costs,
                cooldown: file.cooldown,
                accounts: file.accounts,
                fleet: file.fleet,
                names: policy::Names { aliases: file.aliases, lessons: names },
            },
            ledger: ledger::Settings {
                settle: file.settle.map_or(usual.settle, |span| span.0),
                idle: file.idle.map_or(usual.idle, |span| span.0),
                backfill: file.backfill.unwrap_or(usual.backfill),
                reflog: file.reflog.unwrap_or(usual.reflog),
                selection_expiry: file
                    .selection_expiry
                    .map_or(usual.selection_expiry, |span| span.0),
                outcome: file.outcome,
                judged_share: file.judge.as_ref().map(|judge| judge.sample),
            },
            lessons: file.lessons,
            judge: file.judge,
            launch: file.launch,
            tasks: file.tasks,
            exports: file.export,
            on_alarm: file.on_alarm,
            log: file.log,
        }
    }
}
