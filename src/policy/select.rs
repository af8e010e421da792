//! One selection, from the request and what is known to the picks.

use rand::Rng;

use super::arm::{Arm, Bandit};
pub use super::cache::SamplerCache;
use super::evidence::BanditEvidence;
use super::plan::Plan;
use super::retry::next_attempt;
use super::sampler::{Explained, Pick};
use super::selection::Candidate;
use super::settings::Settings;
pub use super::situation::{Refusal, Request, Situation, TaskRequest};
use super::spelling;
use super::withholding::{Trial, withhold};

pub const MAX_CANDIDATES: usize = 2000;

#[derive(Default)]
pub struct Choice {
    /// The arms that could be picked, as they were spelled.
    pub candidates: Vec<String>,
    pub picks: Vec<Pick>,
    pub trial: Trial,
    pub explanation: Vec<Explained>,
    pub warnings: Vec<String>,
    pub plan: Option<Plan>,
}

pub fn select(
    situation: Situation<'_>,
    request: &Request<'_>,
    cache: &mut SamplerCache,
    random: &mut impl Rng,
) -> Result<Choice, Refusal> {
    let Situation { settings, availability, .. } = situation;
    let Request { bandit, task, .. } = *request;
    let evidence = situation.evidence.get(bandit);

    let all = candidates(request, evidence, settings)?;
    let warnings = match bandit {
        Bandit::Harness => {
            let never_run = spelling::never_run(&all, evidence, availability).into_iter();
            never_run.chain(availability.estimates(situation.now)).collect()
        }
        Bandit::Lessons | Bandit::Own(_) => Vec::new(),
    };
    // Until there is a verdict to plan by, rewards say more about a first attempt.
    let has_verdict = |it: &Candidate| evidence.has_verdict(situation.runs_as(bandit, &it.arm));
    let choice = match task.filter(|task| !task.failed.is_empty() || all.iter().any(has_verdict)) {
        Some(task) => plan_task(situation, request, task, &all, cache, random)?,
        None => sample(situation, request, all, cache, random)?,
    };
    Ok(Choice { warnings, ..choice })
}

fn sample(
    situation: Situation<'_>,
    request: &Request<'_>,
    all: Vec<Candidate>,
    cache: &mut SamplerCache,
    random: &mut impl Rng,
) -> Result<Choice, Refusal> {
    let is_harness = *request.bandit == Bandit::Harness;
    let mut query =
        situation.query(request.bandit, request.context, situation.ready(request.bandit, all)?);
    if is_harness && query.policy.measured_costs {
        situation.availability.measure_costs(&mut query.candidates);
    }
    let candidates = query.candidates.iter().map(|candidate| candidate.spelling.clone()).collect();

    let sampler = cache.sampler(query, situation.evidence.get(request.bandit));
    let draw = sampler.draw(request.k, random);
    let (mut picks, trial) = withhold(draw.picks(), request.withhold, random);
    if is_harness {
        picks = those_that_fit_together(picks, situation);
    }
    let explanation = if request.explain { draw.explanation() } else { Vec::new() };
    Ok(Choice { candidates, picks, trial, explanation, ..Choice::default() })
}

fn plan_task(
    situation: Situation<'_>,
    request: &Request<'_>,
    task: TaskRequest<'_>,
    all: &[Candidate],
    cache: &mut SamplerCache,
    random: &mut impl Rng,
) -> Result<Choice, Refusal> {
    let evidence = situation.evidence.get(request.bandit);
    let model =
        cache.model(situation.query(request.bandit, request.context, all.to_vec()), all, evidence);
    let question = next_attempt(situation, request.bandit, task, all, &model)?;
    let candidates = question.open.iter().map(|&at| all[at].spelling.clone()).collect();

    let planner = cache.planner(model, question, evidence);
    let draw = planner.draw(random);
    Ok(Choice {
        candidates,
        picks: vec![draw.pick()],
        explanation: if request.explain { draw.explanation() } else { Vec::new() },
        plan: Some(draw.plan()),
        ..Choice::default()
    })
}

fn candidates(
    request: &Request<'_>,
    evidence: &BanditEvidence,
    settings: &Settings,
) -> Result<Vec<Candidate>, Refusal> {
    let spellings: Vec<&str> = match (&request.arms, settings.arms_of(request.bandit)) {
        (Some(arms), _) => arms.clone(),
        (None, []) => evidence.seen().map(Arm::as_str).collect(),
        (None, configured) => configured.iter().map(|arm| &**arm).collect(),
    };
    let candidates = settings.candidates(request.bandit, &spellings);
    match candidates.len() {
        0 => Err(Refusal::NoCandidates),
        1..=MAX_CANDIDATES => Ok(candidates),
        _ => Err(Refusal::TooManyCandidates),
    }
}

/// Several picks may need the last place in one account.
fn those_that_fit_together(picks: Vec<Pick>, situation: Situation<'_>) -> Vec<Pick> {
    let mut fitting: Vec<Pick> = Vec::new();
    for pick in picks {
        let full = situation.full_accounts(&Vec::from_iter(fitting.iter().map(|it| &*it.arm)));
        let is_full = |name: &String| full.iter().any(|it| it.0 == name);
        if !situation.settings.accounts_of(&pick.arm).any(|(name, _)| is_full(name)) {
            fitting.push(pick);
        }
    }
    fitting
}
