//! `banditd consolidate`.

use std::path::PathBuf;

use anyhow::Context;
use serde::Serialize;

use super::output::Output;
use crate::config::{Config, Places};
use crate::exchange::{Repairs, State, consolidate};
use crate::files::{self, Backup};
use crate::policy::Names;
use crate::policy::names::LESSON_BANDIT;
use crate::text::count;

#[derive(clap::Args)]
pub struct Arguments {
    /// A bandit-state.json of gptme-sessions
    file: PathBuf,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    repairs: Repairs,
    /// `None` if nothing was written.
    backup: Option<String>,
}

pub fn run(arguments: &Arguments, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let report = repair(arguments, &Config::load(places)?.names)
        .with_context(|| format!("cannot consolidate {}", arguments.file.display()))?;
    if out.wants_json { out.json(&report) } else { show(&report, out) }
}

fn repair(Arguments { file, dry_run }: &Arguments, names: &Names) -> anyhow::Result<Report> {
    let old = files::read(file)?;
    let mut state = State::parse(&old)?;
    let repairs = consolidate(&mut state, |raw| names.arm(LESSON_BANDIT, raw));
    let backup = match repairs.are_needed() && !dry_run {
        true => files::replace(file, Some(old.as_bytes()), &state.render()?, Backup::Keep)?,
        false => None,
    };
    Ok(Report { repairs, backup: backup.map(|path| path.display().to_string()) })
}

fn show(Report { repairs, backup }: &Report, out: &mut Output) -> anyhow::Result<()> {
    let Repairs { arms_before, arms_after, merged, renamed, contextual, .. } = repairs;
    let before = count(*arms_before as u64, "arm");
    out.line(format!("{before} -> {arms_after}: {merged} merged, {renamed} renamed"))?;
    if *contextual > 0 {
        out.line(format!("{} merged or renamed", count(*contextual as u64, "contextual arm")))?;
    }
    for name in &repairs.left_alone {
        out.line(format!("left alone, as it is not a lesson's path: {name}"))?;
    }
    for (name, keys) in &repairs.disputed {
        for key in keys {
            out.line(format!("{name}: its twins differ in `{key}`, and only one value is kept"))?;
        }
    }
    out.line(match backup {
        Some(backup) => format!("written; the old file is kept as {backup}"),
        None if repairs.are_needed() => "dry run: nothing was written".to_owned(),
        None => "no changes to write".to_owned(),
    })
}
