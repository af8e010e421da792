//! The files of gptme-sessions: `bandit-state.json` and `session-records.jsonl`.

mod arm;
mod consolidate;
mod export;
mod import;
mod object;
mod python;
mod records;
mod settings;
mod state;

use std::path::Path;

use anyhow::Context;

pub use consolidate::{Repairs, consolidate};
pub use export::is_export_of;
pub use settings::Exports;
pub use state::State;

use crate::ledger::imports::Import;
use crate::ledger::{Entry, Score};
use crate::policy::{Bandit, Names};
use crate::util::files;

/// A file that was read and checked in full.
pub enum Contents {
    Evidence(Import),
    /// With the numbers of the lines that are no whole record.
    History(Vec<(Entry, Option<Score>)>, Vec<usize>),
}

impl Contents {
    /// The format is told by content. Only `harness:model` arms may go without a bandit's name.
    pub fn read(path: &Path, bandit: Option<Bandit>, names: &Names) -> anyhow::Result<Self> {
        let read = || {
            let bytes = files::content(path)?.context("there is no such file")?;
            let text = String::from_utf8_lossy(&bytes);
            if records::are_in(&text) {
                return records::parse(&text)
                    .map(|(sessions, skipped)| Self::History(sessions, skipped));
            }
            let state = State::parse(str::from_utf8(&bytes)?)?;
            let is_of_harnesses = state.arms.iter().all(|(name, _)| name.contains(':'));
            let bandit = bandit.or(is_of_harnesses.then_some(Bandit::Harness));
            let bandit = bandit.context("name the bandit, as with `--bandit lessons`")?;
            let mut arms = state.arms.iter().map(|(name, _)| name);
            if let Some(lesson) =
                arms.find(|name| bandit == Bandit::Harness && name.ends_with(".md"))
            {
                anyhow::bail!("{lesson:?} is a lesson, not a harness; use `--bandit lessons`");
            }
            Ok(Self::Evidence(state.to_import(&bandit, path, names)))
        };
        read().with_context(|| format!("nothing was imported from {}", path.display()))
    }
}

#[cfg(test)]
mod tests;
