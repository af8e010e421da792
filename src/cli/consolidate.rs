//! `banditd consolidate`.

use std::path::PathBuf;

use anyhow::Context;

use super::output::Output;
use crate::config::{Config, Places};
use crate::exchange::{StateFile, consolidate};
use crate::policy::Names;
use crate::report::exchange::{Consolidated, consolidated};
use crate::util::files::{self, Backup};

#[derive(clap::Args)]
pub struct Arguments {
    /// A bandit-state.json of gptme-sessions
    file: PathBuf,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(arguments: &Arguments, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let done = repair(arguments, Config::load(places)?.names())
        .with_context(|| format!("cannot consolidate {}", arguments.file.display()))?;
    out.present(&done, consolidated)
}

fn repair(Arguments { file, dry_run }: &Arguments, names: &Names) -> anyhow::Result<Consolidated> {
    let old = files::read(file)?;
    let mut state = StateFile::parse(&old)?;
    let repairs = consolidate(&mut state, |raw| names.lesson(raw));
    let backup = if repairs.are_needed() && !dry_run {
        files::replace(file, Some(old.as_bytes()), &state.render()?, Backup::Keep)?
    } else {
        None
    };
    Ok(Consolidated { repairs, backup: backup.map(|path| path.display().to_string()) })
}
