//! `banditd export`. It only reads the store.

use anyhow::ensure;

use super::output::Output;
use crate::bounded::Name;
use crate::config::{Config, Places};
use crate::lessons::Catalog;
use crate::policy::names::{HARNESS_BANDIT, LESSON_BANDIT};
use crate::store::Store;

#[derive(clap::Args)]
pub struct Arguments {
    /// The bandit to export
    #[arg(long, default_value = HARNESS_BANDIT)]
    bandit: Name,
    /// Name each lesson by its file's absolute path, as gptme-sessions' hook looks it up
    #[arg(long)]
    paths: bool,
}

pub fn run(arguments: &Arguments, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let (config, bandit) = (Config::load(places)?, &*arguments.bandit);
    let catalog = arguments.paths.then(|| Catalog::scan(&config)).flatten();
    if arguments.paths {
        ensure!(bandit == LESSON_BANDIT, "--paths needs `--bandit {LESSON_BANDIT}`");
        ensure!(catalog.is_some(), "--paths needs `lessons.folders` in the configuration");
    }
    let holdings = Store::open_to_read(&places.store)?
        .read(|ledger| ledger.holdings(bandit, &config.names))?;
    out.json_text(&holdings.to_state(&config.names, catalog.as_ref()).render()?)
}
