//! `select`, which is answered from memory. Only a task is looked up in the store.

use jiff::Timestamp;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::state::{State, is_watched};
use super::{select_lessons, tasks};
use crate::config::Config;
use crate::ledger::Selected;
use crate::lessons::{Index, Task};
use crate::policy::Bandit;
use crate::policy::accounts::UNDER_WAY_FOR;
use crate::policy::select::{self, Choice, MAX_CANDIDATES, Refusal, Situation, TaskRequest};
use crate::rpc::Error;
use crate::rpc::methods::{PlannedAttempt, Select, Selection};
use crate::runs::{self, Assignment, Attempts};

pub fn select(state: &State, request: Select) -> Result<Selection, Error> {
    let snapshot = state.snapshot();
    let config = &snapshot.config;
    let lessons_for = lesson_task(&request)?;
    let index = match lessons_for {
        Some(_) => state.lessons.current(config),
        None => needs_catalog(&request).then(|| state.lessons.refresh(config)).flatten(),
    };
    let task = tasks::assignment(state, &request, config)?;
    let all_lessons = index.as_deref().filter(|_| lessons_for.is_none());
    let question = question(&request, task.as_ref(), all_lessons, config)?;
    let mut random = request.seed.map_or_else(rand::make_rng, Xoshiro256PlusPlus::seed_from_u64);
    let now = Timestamp::now();

    // The lock is held until the picks have their places, so that no two take the last one.
    let needs_places = request.bandit == Bandit::Harness && config.policy.limits_running();
    let open_attempts = needs_places.then(|| state.open_attempts.lock());
    let clocks = state.clocks(config, now);
    let running = open_attempts.as_ref().map(|open| open.running_arms(clocks)).unwrap_or_default();
    let overdue = clocks.overdue.max(runs::overdue_before(UNDER_WAY_FOR, now));
    let spending =
        open_attempts.as_ref().map(|it| it.running_arms(runs::Now { overdue, ..clocks }));
    let situation = Situation {
        settings: &config.policy,
        evidence: snapshot.evidence(),
        availability: &snapshot.availability,
        running: &running,
        spending: &spending.unwrap_or_default(),
        now,
    };
    let choice = match &lessons_for {
        Some(task) => {
            Ok(select_lessons::select(&snapshot, index.as_deref(), &question, task, &mut random))
        }
        None => snapshot
            .with_sampler_cache(|cache| select::select(situation, &question, cache, &mut random)),
    };
    let choice = match (choice, &task) {
        (Ok(choice), _) => choice,
        (Err(Refusal::NotWorthIt), Some(task)) => {
            // A commit takes this lock too.
            drop(open_attempts);
            return Err(tasks::give_up(state, task, request.dry_run));
        }
        (Err(refusal), _) => return Err(explain(&refusal, &request.bandit, now)),
    };
    let attempt = task.as_ref().map(|task| planned_attempt(task, &choice));

    let id = state.selections.next_id(now);
    let mut warnings = Vec::from_iter(snapshot.alarms.iter().map(ToString::to_string));
    warnings.extend(index.iter().flat_map(|index| index.catalog.collisions()));
    warnings.extend_from_slice(&choice.warnings);
    if !request.dry_run {
        let selected = record(id, now, &request, task, &choice);
        if is_watched(&selected.attempts, config) {
            let mut open_attempts = open_attempts.unwrap_or_else(|| state.open_attempts.lock());
            open_attempts.start(id, selected.attempts.clone(), clocks);
        }
        if !state.selections.record(selected) {
            warnings.push("the store is behind, so this selection is not recorded".into());
        }
    }
    let Choice { picks, trial, explanation, .. } = choice;
    Ok(Selection { id, picks, withheld: trial.withheld, warnings, explanation, attempt })
}

/// Whether answering could hold up other clients.
pub fn is_slow(request: &Select) -> bool {
    let is_large = request.arms.as_ref().is_some_and(|arms| arms.len() > 100);
    is_large
        || request.explain
        || request.task.is_some()
        || request.k.is_some_and(|k| k.get() > 1)
        || needs_catalog(request)
}

/// Whether answering may mean reading the lesson folders.
fn needs_catalog(request: &Select) -> bool {
    request.bandit == Bandit::Lessons && (request.arms.is_none() || request.prompt.is_some())
}

/// What lessons must fit, if they are asked for with a prompt.
fn lesson_task(request: &Select) -> Result<Option<Task<'_>>, Error> {
    let (context, harness) = (request.context.as_deref(), request.harness.as_deref());
    match request.prompt.as_deref().filter(|_| request.bandit == Bandit::Lessons) {
        Some(prompt) => Ok(Some(Task { prompt, context, harness })),
        None if harness.is_none() => Ok(None),
        None => Err(Error::parameter("harness", "it is for picking lessons that fit a `prompt`")),
    }
}

fn question<'a>(
    request: &'a Select,
    task: Option<&'a Assignment>,
    index: Option<&'a Index>,
    config: &Config,
) -> Result<select::Request<'a>, Error> {
    let withhold = match (&request.bandit, request.withhold) {
        (Bandit::Lessons, share) => share.unwrap_or(config.lessons.withhold).0,
        (_, None) => 0.0,
        (_, Some(_)) => return Err(Error::parameter("withhold", "only lessons can be withheld")),
    };
    let named = request.arms.as_ref().map(|arms| arms.iter().map(|arm| &**arm).collect());
    let lessons = index.map(|index| index.lessons.iter().map(|it| &*it.path).collect());
    Ok(select::Request {
        bandit: &request.bandit,
        arms: named.or(lessons),
        context: request.context.as_deref(),
        k: request.k.map_or(1, usize::from),
        withhold,
        explain: request.explain,
        task: task.map(|task| TaskRequest {
            failed: &task.failed_before,
            attempts_left: task.terms.limit - task.failed_before.len(),
            worth: task.terms.worth,
        }),
    })
}

fn planned_attempt(task: &Assignment, choice: &Choice) -> PlannedAttempt {
    let plan = choice.plan.as_ref();
    let picks = || choice.picks.iter().map(|pick| pick.arm.clone()).collect();
    PlannedAttempt {
        number: task.failed_before.len() + 1,
        limit: task.terms.limit,
        chain: plan.map_or_else(picks, |plan| plan.chain.clone()),
        chance: plan.map(|plan| plan.chance),
        cost: plan.and_then(|plan| plan.cost),
    }
}

fn record(
    id: u64,
    at: Timestamp,
    request: &Select,
    task: Option<Assignment>,
    choice: &Choice,
) -> Selected {
    let lease = request.lease.map(|lease| lease.0);
    let arms = choice.picks.iter().map(|pick| pick.arm.clone());
    Selected {
        id,
        at,
        bandit: request.bandit.clone(),
        context: request.context.as_deref().map(str::to_owned),
        candidates: choice.candidates.clone(),
        is_by_fit: request.bandit == Bandit::Lessons && request.prompt.is_some(),
        picks: choice.picks.iter().map(|pick| (pick.arm.clone(), pick.probability)).collect(),
        trial: choice.trial.clone(),
        task,
        attempts: match request.bandit {
            Bandit::Harness => Attempts::for_arms(arms.collect(), at, lease),
            Bandit::Lessons | Bandit::Own(_) => Attempts::without_arm(at, lease),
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
        Refusal::AccountFull(account, limit) => return Error::account_full(account, *limit),
        Refusal::NotWorthIt => return Error::parameter("task", "name the task"),
        Refusal::NoCandidates => {
            format!("there is nothing to pick from: name the candidates{remedy}")
        }
        Refusal::TooManyCandidates => format!("there may be at most {MAX_CANDIDATES} candidates"),
    };
    Error::parameter("arms", cause)
}
