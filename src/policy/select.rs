//! One selection, from the request and what is known to the picks.

use std::sync::Arc;

use jiff::Timestamp;
use rand::Rng;

use super::arm::{Arm, Bandit};
use super::availability::{Availability, NoneFree};
use super::evidence::{BanditEvidence, Evidence};
use super::sampler::{Explained, Pick, Sampler};
use super::selection::{Candidate, Query};
use super::settings::Settings;
use super::spelling;
use super::withholding::{Trial, withhold};

pub const MAX_CANDIDATES: usize = 2000;

/// Everything that a selection goes by.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub settings: &'a Settings,
    pub evidence: &'a Evidence,
    pub availability: &'a Availability,
    /// The arms that hold a place, each once for every attempt.
    pub running: &'a [&'a str],
    pub now: Timestamp,
}

pub struct Request<'a> {
    pub bandit: &'a Bandit,
    /// `None` stands for the configured arms, or else those that were seen.
    pub arms: Option<Vec<&'a str>>,
    pub context: Option<&'a str>,
    pub k: usize,
    /// The chance that each pick is withheld.
    pub withhold: f64,
    pub explain: bool,
    pub task: Option<TaskRequest<'a>>,
}

#[derive(Clone, Copy)]
pub struct TaskRequest<'a> {
    /// The arms that have failed it, as they were spelled, oldest first.
    pub failed: &'a [String],
    pub attempts_left: usize,
    /// In dollars.
    pub worth: f64,
}

/// How a task's remaining attempts are meant to go.
pub struct Plan {
    /// The pick, and then the arms that are to follow if it fails.
    pub chain: Vec<String>,
    /// The chance that the pick passes.
    pub chance: f64,
    /// The pick's usual cost, in dollars.
    pub cost: Option<f64>,
}

pub struct Choice {
    /// The arms that could be picked, as they were spelled.
    pub candidates: Vec<String>,
    pub picks: Vec<Pick>,
    pub trial: Trial,
    pub explanation: Vec<Explained>,
    pub warnings: Vec<String>,
    pub plan: Option<Plan>,
}

pub enum Refusal {
    NoCandidates,
    TooManyCandidates,
    NoneFree(NoneFree),
    /// Every free candidate is in a full account, such as this one.
    AccountFull(String),
    /// A further attempt would cost more than it can bring.
    NotWorthIt,
}

/// The beliefs of the last selection, since a loop that starts several runs asks the same thing.
/// It must be dropped when the evidence changes.
#[derive(Clone, Default)]
pub struct SamplerCache(Option<(Query, Arc<Sampler>)>);

pub fn select(
    situation: Situation<'_>,
    request: &Request<'_>,
    cache: &mut SamplerCache,
    random: &mut impl Rng,
) -> Result<Choice, Refusal> {
    let Situation { settings, availability, now, .. } = situation;
    let evidence = situation.evidence.get(request.bandit);
    let is_harness = *request.bandit == Bandit::Harness;

    let mut all = candidates(request, evidence, settings)?;
    if let Some(task) = request.task {
        let is_untried = |it: &Candidate| !task.failed.contains(&it.spelling);
        if all.iter().any(is_untried) {
            all.retain(is_untried);
        }
    }
    let warnings =
        if is_harness { spelling::never_run(&all, evidence, availability) } else { Vec::new() };
    let mut free = availability.free(request.bandit, all, now).map_err(Refusal::NoneFree)?;
    if is_harness {
        keep_those_with_room(&mut free, situation)?;
        for candidate in &mut free {
            candidate.arm = availability.runs_as(&candidate.arm).clone();
        }
        if settings.policy.measured_costs {
            availability.measure_costs(&mut free);
        }
    }
    let candidates = free.iter().map(|candidate| candidate.spelling.clone()).collect();

    let query = Query {
        policy: settings.policy.clone(),
        bandit: request.bandit.clone(),
        candidates: free,
        context: request.context.map(str::to_owned),
    };
    let sampler = cache.sampler(query, evidence);
    let draw = sampler.draw(request.k, random);
    let (mut picks, trial) = withhold(draw.picks(), request.withhold, random);
    if is_harness {
        picks = those_that_fit_together(picks, situation);
    }
    let explanation = if request.explain { draw.explanation() } else { Vec::new() };
    Ok(Choice { candidates, picks, trial, explanation, warnings, plan: None })
}

impl SamplerCache {
    fn sampler(&mut self, query: Query, evidence: &BanditEvidence) -> Arc<Sampler> {
        if let Some((_, sampler)) = self.0.as_ref().filter(|(last, _)| *last == query) {
            return sampler.clone();
        }
        let candidates = query.candidates.clone();
        let sampler =
            Arc::new(query.policy.sampler(evidence, candidates, query.context.as_deref()));
        self.0 = Some((query, sampler.clone()));
        sampler
    }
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

fn keep_those_with_room(
    candidates: &mut Vec<Candidate>,
    Situation { settings, running, .. }: Situation<'_>,
) -> Result<(), Refusal> {
    let full = settings.full_accounts(running);
    let mut blocking = None;
    candidates.retain(|candidate| {
        let mut accounts = settings.accounts_of(&candidate.spelling);
        let account = accounts.find(|(name, _)| full.contains(name));
        blocking = blocking.or(account);
        account.is_none()
    });
    match blocking {
        Some((name, _)) if candidates.is_empty() => Err(Refusal::AccountFull(name.clone())),
        _ => Ok(()),
    }
}

/// Several picks may need the last place in one account.
fn those_that_fit_together(picks: Vec<Pick>, situation: Situation<'_>) -> Vec<Pick> {
    let mut fitting: Vec<Pick> = Vec::new();
    for pick in picks {
        let taken = situation.running.iter().copied().chain(fitting.iter().map(|it| &*it.arm));
        let full = situation.settings.full_accounts(&Vec::from_iter(taken));
        if !situation.settings.accounts_of(&pick.arm).any(|(name, _)| full.contains(&name)) {
            fitting.push(pick);
        }
    }
    fitting
}
