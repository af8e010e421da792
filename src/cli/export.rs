//! `banditd export`. It only reads the store.

use anyhow::ensure;

use super::output::Output;
use crate::config::{Config, Places};
use crate::exchange::StateFile;
use crate::policy::Bandit;
use crate::store::Store;

#[derive(clap::Args)]
pub struct Arguments {
    /// The bandit to export
    #[arg(long, default_value_t)]
    bandit: Bandit,
    /// Name each lesson by its file's absolute path, as gptme-sessions' hook looks it up
    #[arg(long)]
    paths: bool,
}

pub fn run(arguments: &Arguments, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let config = Config::load(places)?;
    let bandit = &arguments.bandit;
    let catalog = arguments.paths.then(|| config.lesson_catalog()).flatten();
    if arguments.paths {
        ensure!(*bandit == Bandit::Lessons, "--paths needs `--bandit lessons`");
        ensure!(catalog.is_some(), "--paths needs `lessons.folders` in the configuration");
    }
    let stored = Store::open_to_read(&places.store)?
        .read(|store| store.bandit_totals(bandit, config.names()))?;
    out.json_text(
        &StateFile::of(&stored, config.names(), &catalog.unwrap_or_default().files).render()?,
    )
}
