//! Warns of arms that have never run, since a misspelt one never will.

use std::collections::BTreeSet;

use super::arm::Arm;
use super::availability::Availability;
use super::evidence::BanditEvidence;
use super::selection::Candidate;
use crate::sessions::Prices;

/// A known model's name this near is likely what was meant, even on a new store.
const NEAR: usize = 2;
const MAX_WARNINGS: usize = 5;

/// Returns a warning for each of the first few candidates that have never run.
pub fn never_run(
    candidates: &[Candidate],
    evidence: &BanditEvidence,
    availability: &Availability,
) -> Vec<String> {
    let mut unobserved = candidates
        .iter()
        .map(|candidate| availability.runs_as(&candidate.arm))
        .filter(|arm| evidence.totals(arm, None).observations == 0)
        .peekable();
    if unobserved.peek().is_none() {
        return Vec::new();
    }
    let have_run = evidence.seen().chain(availability.known_to_run()).collect();
    warnings(unobserved, &have_run, &Vec::from_iter(Prices::built_in_models()))
}

/// `have_run` are pooled arms. `models` are the names of well-known models.
fn warnings<'a>(
    arms: impl Iterator<Item = &'a Arm>,
    have_run: &BTreeSet<&Arm>,
    models: &[&str],
) -> Vec<String> {
    let warning = |arm: Arm| {
        let harness = arm.harness().unwrap_or_default();
        let usual = Vec::from_iter(models.iter().map(|model| format!("{harness}:{model}")));
        let known = have_run.iter().map(|arm| arm.as_str()).chain(usual.iter().map(String::as_str));
        let (distance, nearest) = known
            .map(|known| (strsim::damerau_levenshtein(arm.as_str(), known), known))
            .min_by_key(|it| it.0)?;
        match distance {
            _ if have_run.is_empty() && !(1..=NEAR).contains(&distance) => None,
            0 => Some(format!("{arm} has never run")),
            _ => Some(format!("{arm} has never run; the nearest known name is {nearest}")),
        }
    };
    let new = BTreeSet::from_iter(arms.map(Arm::pooled).filter(|arm| !have_run.contains(arm)));
    new.into_iter().take(MAX_WARNINGS).filter_map(warning).collect()
}
