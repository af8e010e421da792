//! One selection, from the request and what is known to the picks.

use jiff::Timestamp;
use rand::Rng;

use super::arm::{Arm, Bandit};
use super::availability::{Availability, NoneFree};
pub use super::cache::SamplerCache;
use super::evidence::{BanditEvidence, Evidence};
use super::plan::Plan;
use super::retry::next_attempt;
use super::sampler::{Explained, Pick};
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

pub enum Refusal {
    NoCandidates,
    TooManyCandidates,
    NoneFree(NoneFree),
    /// Every free candidate is in a full account, such as this one.
    AccountFull(String),
    /// A further attempt would cost more than it can bring.
    NotWorthIt,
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
        Bandit::Harness => spelling::never_run(&all, evidence, availability),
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
    let mut query = situation.query(request, situation.ready(request.bandit, all)?);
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
    let model = cache.model(situation.query(request, all.to_vec()), all, evidence);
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

impl<'a> Situation<'a> {
    /// The arm whose evidence says how a pick will do.
    pub(super) fn runs_as(self, bandit: &Bandit, pick: &'a Arm) -> &'a Arm {
        if *bandit == Bandit::Harness { self.availability.runs_as(pick) } else { pick }
    }

    /// The candidates that can start now. There is at least one.
    pub(super) fn ready(
        self,
        bandit: &Bandit,
        all: Vec<Candidate>,
    ) -> Result<Vec<Candidate>, Refusal> {
        let mut free = self.availability.free(bandit, all, self.now).map_err(Refusal::NoneFree)?;
        if *bandit == Bandit::Harness {
            keep_those_with_room(&mut free, self)?;
        }
        Ok(free)
    }

    fn query(self, request: &Request<'_>, mut candidates: Vec<Candidate>) -> Query {
        for candidate in &mut candidates {
            candidate.arm = self.runs_as(request.bandit, &candidate.arm).clone();
        }
        Query {
            policy: self.settings.policy.clone(),
            bandit: request.bandit.clone(),
            candidates,
            context: request.context.map(str::to_owned),
        }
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
