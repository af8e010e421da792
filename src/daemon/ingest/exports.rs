//! Keeps the configured exports up to date. A failure is a warning, and is tried again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use crate::config::Config;
use crate::daemon::state::State;
use crate::exchange::{self, is_export_of};
use crate::policy::Bandit;
use crate::store::Store;
use crate::util::files::{self, Backup};

pub struct Exports {
    store: PathBuf,
    /// The files that could not be written, so that each is warned of once.
    failures: BTreeSet<PathBuf>,
}

impl Exports {
    pub fn new(store: PathBuf) -> Self {
        Self { store, failures: BTreeSet::new() }
    }

    pub fn refresh_if_stale(&mut self, state: &State) {
        if !state.exports_stale.swap(false, Ordering::SeqCst) && self.failures.is_empty() {
            return;
        }
        let config = state.config();
        let known = std::mem::take(&mut self.failures);
        for (bandit, path) in &config.exports.0 {
            let Err(error) = self.refresh(bandit, &path.0, &config) else { continue };
            if !known.contains(&path.0) {
                tracing::warn!("cannot export {bandit} to {}: {error:#}", path.0.display());
            }
            self.failures.insert(path.0.clone());
        }
    }

    /// Reads through a connection of its own, so that no request waits for it.
    fn refresh(&self, bandit: &Bandit, path: &Path, config: &Config) -> anyhow::Result<()> {
        let stored = Store::open_to_read(&self.store)?
            .read(|store| store.bandit_totals(bandit, config.names()))?;
        let catalog = (*bandit == Bandit::Lessons).then(|| config.lesson_catalog()).flatten();
        let new =
            exchange::StateFile::of(&stored, config.names(), &catalog.unwrap_or_default().files)
                .render()?;
        let old = files::content(path)?;
        if old.as_deref() == Some(new.as_bytes()) {
            return Ok(());
        }
        let is_ours = |old: &[u8]| is_export_of(&String::from_utf8_lossy(old), stored.created);
        let backup = if old.as_deref().is_some_and(is_ours) { Backup::Skip } else { Backup::Keep };
        if let Some(backup) = files::replace(path, old.as_deref(), &new, backup)? {
            tracing::warn!(
                "{} was not written by this store, and is kept as {}; `banditd import` takes it in",
                path.display(),
                backup.display()
            );
        }
        Ok(())
    }
}
