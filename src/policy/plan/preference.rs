//! The chain of arms that a new task would get, if nothing were left to explore.

use serde::Serialize;

use super::model::{Model, Question};
use crate::policy::arm::{Arm, Bandit};
use crate::policy::selection::Candidate;
use crate::policy::situation::Situation;

#[derive(Clone, Debug, Serialize)]
pub struct PlannedArm {
    /// As it was spelled.
    pub arm: String,
    #[serde(skip)]
    pub canonical: Arm,
    /// The chance that it passes, once the arms before it have failed.
    pub chance: f64,
    /// In dollars, if it has been measured.
    pub cost: Option<f64>,
    /// How many of its verdicts the figures rest on.
    pub verdicts: usize,
}

/// A cooldown soon passes, so only disabled arms are left out. It is empty before any verdict.
pub fn preferred_chain(situation: Situation<'_>, attempts: usize, worth: f64) -> Vec<PlannedArm> {
    let bandit = &Bandit::Harness;
    let all = candidates(situation);
    if all.is_empty() {
        return Vec::new();
    }
    let query = situation.query(bandit, None, all.clone());
    let model = Model::new(&query, &all, situation.evidence.get(bandit));
    let open = (0..all.len()).collect();
    let mut question = Question { open, failed: Vec::new(), attempts_left: attempts, worth };
    let likeliest = model.likeliest();
    let chain = likeliest.best_chain(&question).arms;
    let planned = |at: usize| {
        let forecast = likeliest.forecast(at, &question);
        question = question.after_failure(at);
        PlannedArm {
            arm: all[at].spelling.clone(),
            canonical: all[at].arm.clone(),
            chance: forecast.passes,
            cost: model.arms[at].spent.value().map(|_| forecast.cost),
            verdicts: model.arms[at].verdicts,
        }
    };
    chain.into_iter().map(planned).collect()
}

/// The configured arms if tasks go to them, and else the arms that have had a verdict.
fn candidates(situation: Situation<'_>) -> Vec<Candidate> {
    let Situation { settings, availability, now, .. } = situation;
    let bandit = &Bandit::Harness;
    let evidence = situation.evidence.get(bandit);
    let mut all = settings.configured_candidates();
    if !all.iter().any(|it| evidence.has_verdict(situation.runs_as(bandit, &it.arm))) {
        let checked = evidence.seen().filter(|arm| evidence.has_verdict(arm));
        all = settings.candidates(bandit, &Vec::from_iter(checked.map(Arm::as_str)));
    }
    all.retain(|it| !availability.standing(bandit, &it.arm, &it.spelling, now).disabled);
    all
}
