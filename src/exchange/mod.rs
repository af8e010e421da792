//! The files of gptme-sessions: `bandit-state.json` and `session-records.jsonl`.

mod arm;
mod consolidate;
mod export;
mod import;
mod object;
mod records;
mod state;

use std::path::Path;

use anyhow::Context;

pub use consolidate::{Repairs, consolidate};
pub use export::{Holdings, is_export_of};
pub use import::{Import, Outcome};
pub use records::{IMPORTED_EPOCH, IMPORTED_JUDGE, PastSession};
pub use state::State;

use crate::files;
use crate::policy::Names;
use crate::policy::names::HARNESS_BANDIT;

/// A file that was read and checked in full.
pub enum Cargo {
    Evidence(Import),
    History(Vec<PastSession>),
}

impl Cargo {
    /// The format is told by content. Only `harness:model` arms may go without a bandit's name.
    pub fn read(path: &Path, bandit: Option<&str>, names: &Names) -> anyhow::Result<Self> {
        let read = || {
            let text = files::read(path)?;
            if records::are_in(&text) {
                return records::parse(&text, names).map(Self::History);
            }
            let state = State::parse(&text)?;
            let is_of_harnesses = state.arms.iter().all(|(name, _)| name.contains(':'));
            let bandit = bandit.or(is_of_harnesses.then_some(HARNESS_BANDIT));
            let bandit = bandit.context("name the bandit, as with `--bandit lessons`")?;
            let mut arms = state.arms.iter().map(|(name, _)| name);
            if let Some(lesson) =
                arms.find(|name| bandit == HARNESS_BANDIT && name.ends_with(".md"))
            {
                anyhow::bail!("{lesson:?} is a lesson, not a harness; use `--bandit lessons`");
            }
            Ok(Self::Evidence(Import::of(&state, bandit, path, names)))
        };
        read().with_context(|| format!("nothing was imported from {}", path.display()))
    }
}

#[cfg(test)]
mod tests;
