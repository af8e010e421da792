//! `banditd verify`.

use std::process::ExitCode;

use super::output::Output;
use crate::config::Places;
use crate::store::Store;
use crate::util::text::count;

pub fn run(places: &Places, out: &mut Output) -> anyhow::Result<ExitCode> {
    let store = Store::open_to_read(&places.store)?;
    let verification = super::progress::during("verifying", || store.read(|store| store.verify()))?;
    if out.wants_json {
        out.json(&verification)?;
    } else if verification.ok {
        let observations = count(verification.observations.unsigned_abs(), "observation");
        out.line(format!("the posteriors agree with the ledger's {observations}"))?;
    } else {
        verification.problems.iter().try_for_each(|problem| out.line(problem))?;
    }
    Ok(if verification.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
