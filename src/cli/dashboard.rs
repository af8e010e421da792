//! `banditd dashboard`. It only reads the store.

use std::path::PathBuf;

use anyhow::Context;
use jiff::Timestamp;

use super::output::Output;
use crate::config::{Config, Places};
use crate::store::Store;
use crate::util::files::{self, Backup};
use crate::{queries, report};

#[derive(clap::Args)]
pub struct Arguments {
    /// The page to write, or to replace in one step
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(
    Arguments { output }: &Arguments,
    places: &Places,
    out: &mut Output,
) -> anyhow::Result<()> {
    let config = Config::load(places)?;
    let now = Timestamp::now();
    let facts = match Store::open_if_present(&places.store)? {
        Some(store) => {
            let (lessons, terms) = (config.lesson_index()?, config.tasks.terms());
            Some(store.read(|store| {
                queries::dashboard::gather(store, config.rules(now), terms, lessons.as_ref())
            })?)
        }
        None => None,
    };
    let status = super::discover::status(&mut places.clone()).ok().flatten();
    let health = super::health::assess(status.map(|status| status.health), places);
    let page = report::dashboard::page(facts.as_ref(), &health, now);
    let write = || files::replace(output, files::content(output)?.as_deref(), &page, Backup::Skip);
    write().with_context(|| format!("cannot write {}", output.display()))?;
    out.present(&serde_json::json!({ "output": output.to_string_lossy() }), |_, _| ())
}
