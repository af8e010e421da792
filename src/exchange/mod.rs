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
pub use state::StateFile;

use crate::ledger::imports::Import;
use crate::ledger::{Entry, Score};
use crate::policy::{Bandit, Names};
use crate::util::files;

/// A file that was read and checked in full.
pub enum Contents {
    Evidence(Import),
    /// Past sessions, and the numbers of the lines that were skipped because they are not JSON.
    History(Vec<(Entry, Option<Score>)>, Vec<usize>),
}

impl Contents {
    /// Reads a file, and detects its format from its content. `bandit` may be left out only if
    /// every arm is a `harness:model`.
    pub fn read(path: &Path, bandit: Option<Bandit>, names: &Names) -> anyhow::Result<Self> {
        Self::read_file(path, bandit, names)
            .with_context(|| format!("nothing was imported from {}", path.display()))
    }

    fn read_file(path: &Path, bandit: Option<Bandit>, names: &Names) -> anyhow::Result<Self> {
        let bytes = files::content(path)?.context("there is no such file")?;
        let text = String::from_utf8_lossy(&bytes);
        if records::is_records_file(&text) {
            let (sessions, skipped) = records::parse(&text)?;
            return Ok(Self::History(sessions, skipped));
        }
        let state = StateFile::parse(str::from_utf8(&bytes)?)?;
        let bandit = match bandit {
            Some(bandit) => bandit,
            None if state.arms.iter().all(|(name, _)| name.contains(':')) => Bandit::Harness,
            None => anyhow::bail!("name the bandit, as with `--bandit lessons`"),
        };
        if bandit == Bandit::Harness
            && let Some((lesson, _)) = state.arms.iter().find(|(name, _)| name.ends_with(".md"))
        {
            anyhow::bail!("{lesson:?} is a lesson, not a harness; use `--bandit lessons`");
        }
        Ok(Self::Evidence(state.to_import(&bandit, path, names)))
    }
}

#[cfg(test)]
mod tests;
