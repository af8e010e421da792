//! `banditd init`: writes a first configuration from what this machine has.

mod harnesses;
mod likely_check;
mod proposal;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::output::Output;
use crate::config::{Config, Places};
use proposal::Proposal;

#[derive(clap::Args)]
pub struct Arguments {
    /// The project whose check is to be guessed
    #[arg(long, default_value = ".")]
    dir: PathBuf,
}

pub fn run(Arguments { dir }: &Arguments, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    ensure!(dir.is_dir(), "--dir {} is not a folder", dir.display());
    crate::util::pool::start()?;
    let path = &places.config;
    let config = if path.exists() { Config::load(places)? } else { Config::default() };
    let check = likely_check::of(&crate::util::files::absolute(dir));
    let mut proposal = Proposal::new(path, harnesses::installed(&config)?, check);
    proposal.written = write_if_absent(path, &proposal.text)
        .with_context(|| format!("cannot write {}", path.display()))?;
    out.present(&proposal, Proposal::show)
}

/// Returns false if something of that name is there already.
fn write_if_absent(path: &Path, text: &str) -> io::Result<bool> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    match File::create_new(path) {
        Ok(mut file) => file.write_all(text.as_bytes()).map(|()| true),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(error),
    }
}
