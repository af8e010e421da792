//! `select`, which is answered from memory.

use jiff::Timestamp;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::state::{State, is_watched};
use crate::config::Config;
use crate::ledger::Selected;
use crate::lessons::Catalog;
use crate::policy::Bandit;
use crate::policy::select::{self, Choice, MAX_CANDIDATES, Refusal, Situation};
use crate::rpc::Error;
use crate::rpc::methods::{Select, Selection};
use crate::runs::Task;

pub fn select(state: &State, request: Select) -> Result<Selection, Error> {
    let snapshot = state.snapshot();
    let config = &snapshot.config;
    let catalog = needs_catalog(&request).then(|| config.lesson_catalog()).flatten();
    let question = question(&request, catalog.as_ref(), config)?;
    let mut random = request.seed.map_or_else(rand::make_rng, Xoshiro256PlusPlus::seed_from_u64);
    let now = Timestamp::now();

    // The lock is held until the picks have their places, so that no two take the last one.
    let needs_places = request.bandit == Bandit::Harness && config.policy.limits_running();
    let open_tasks = needs_places.then(|| state.open_tasks.lock());
    let clocks = state.clocks(config, now);
    let running = open_tasks.as_ref().map(|open| open.running_arms(clocks)).unwrap_or_default();
    let situation = Situation {
        settings: &config.policy,
        evidence: snapshot.evidence(),
        availability: &snapshot.availability,
        running: &running,
        now,
    };
    let choice = snapshot
        .with_sampler_cache(|cache| select::select(situation, &question, cache, &mut random))
        .map_err(|refusal| explain(&refusal, &request.bandit, now))?;

    let id = state.selections.next_id(now);
    let mut warnings = Vec::from_iter(snapshot.alarms.iter().map(ToString::to_string));
    warnings.extend(catalog.iter().flat_map(Catalog::collisions));
    warnings.extend_from_slice(&choice.warnings);
    if !request.dry_run {
        let selected = record(id, now, &request, &choice);
        if is_watched(&selected.task, config) {
            let mut open_tasks = open_tasks.unwrap_or_else(|| state.open_tasks.lock());
            open_tasks.start(id, selected.task.clone(), clocks);
        }
        if !state.selections.record(selected) {
            warnings.push("the store is behind, so this selection is not recorded".into());
        }
    }
    let Choice { picks, trial, explanation, .. } = choice;
    Ok(Selection { id, picks, withheld: trial.withheld, warnings, explanation })
}

/// Whether answering could hold up other clients.
pub fn is_slow(request: &Select) -> bool {
    let is_large = request.arms.as_ref().is_some_and(|arms| arms.len() > 100);
    is_large || request.explain || request.k.is_some_and(|k| k.get() > 1) || needs_catalog(request)
}

/// Whether answering may mean reading the lesson folders.
fn needs_catalog(request: &Select) -> bool {
    request.bandit == Bandit::Lessons && request.arms.is_none()
}

fn question<'a>(
    request: &'a Select,
    catalog: Option<&'a Catalog>,
    config: &Config,
) -> Result<select::Request<'a>, Error> {
    let withhold = match (&request.bandit, request.withhold) {
        (Bandit::Lessons, share) => share.unwrap_or(config.lessons.withhold).0,
        (_, None) => 0.0,
        (_, Some(_)) => return Err(Error::parameter("withhold", "only lessons can be withheld")),
    };
    let named = request.arms.as_ref().map(|arms| arms.iter().map(|arm| &**arm).collect());
    let lessons = catalog.map(|all| all.in_use().filter_map(|path| path.to_str()).collect());
    Ok(select::Request {
        bandit: &request.bandit,
        arms: named.or(lessons),
        context: request.context.as_deref(),
        k: request.k.map_or(1, usize::from),
        withhold,
        explain: request.explain,
    })
}

fn record(id: u64, at: Timestamp, request: &Select, choice: &Choice) -> Selected {
    let lease = request.lease.map(|lease| lease.0);
    let arms = choice.picks.iter().map(|pick| pick.arm.clone());
    Selected {
        id,
        at,
        bandit: request.bandit.clone(),
        context: request.context.as_deref().map(str::to_owned),
        candidates: choice.candidates.clone(),
        picks: choice.picks.iter().map(|pick| (pick.arm.clone(), pick.probability)).collect(),
        trial: choice.trial.clone(),
        task: match request.bandit {
            Bandit::Harness => Task::for_arms(arms.collect(), at, lease),
            Bandit::Lessons | Bandit::Own(_) => Task::without_arm(at, lease),
        },
    }
}

fn explain(refusal: &Refusal, bandit: &Bandit, now: Timestamp) -> Error {
    let remedy = match bandit {
        Bandit::Harness => ", or set `arms` in the configuration",
        Bandit::Lessons => ", or put lesson files in the configuration's `lessons.folders`",
        Bandit::Own(_) => "",
    };
    let cause = match refusal {
        Refusal::NoneFree(none) => return Error::unavailable(none, now),
        Refusal::AccountFull(account) => return Error::account_full(account),
        Refusal::NoCandidates => {
            format!("there is nothing to pick from: name the candidates{remedy}")
        }
        Refusal::TooManyCandidates => format!("there may be at most {MAX_CANDIDATES} candidates"),
    };
    Error::parameter("arms", cause)
}
