//! `select`, which is answered from memory.

use jiff::Timestamp;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::state::State;
use crate::config::Config;
use crate::ledger::selections::Selected;
use crate::lessons::Catalog;
use crate::policy::accounts::Running;
use crate::policy::spelling::never_run;
use crate::policy::{self, Arm, Bandit, BanditEvidence, Candidate, Query};
use crate::rpc::Error;
use crate::rpc::methods::{Select, Selection, SelectionId};
use crate::store::Durability;

const MAX_CANDIDATES: usize = 2000;

pub fn select(state: &State, request: Select) -> Result<Selection, Error> {
    let (config, now) = (state.config(), Timestamp::now());
    let share = withheld_share(&request, &config)?;
    let catalog = needs_catalog(&request).then(|| config.lesson_catalog()).flatten();
    let has_accounts = request.bandit == Bandit::Harness && !config.policy.accounts.is_empty();
    let mut running = has_accounts.then(|| state.running.lock());
    running.iter_mut().for_each(|running| running.expire(config.ledger.selection_expiry, now));
    let (spellings, sampler, never_run) = {
        let mut evidence = state.evidence.lock();
        let all = candidates(&request, evidence.get(&request.bandit), catalog.as_ref(), &config)?;
        let availability = state.availability.lock();
        let never_run = match request.bandit {
            Bandit::Harness => never_run(&all, evidence.get(&request.bandit), &availability),
            _ => Vec::new(),
        };
        let mut candidates = availability
            .free(&request.bandit, all, now)
            .map_err(|none| Error::unavailable(&none, now))?;
        if request.bandit == Bandit::Harness && config.policy.policy.measured_costs {
            availability.measure_costs(&mut candidates);
        }
        drop(availability);
        running
            .iter()
            .try_for_each(|running| keep_those_with_room(&mut candidates, running, &config))?;
        let spellings = candidates.iter().map(|candidate| candidate.spelling.clone()).collect();
        let (bandit, context) =
            (request.bandit.clone(), request.context.as_deref().map(str::to_owned));
        let policy = config.policy.policy.clone();
        (spellings, evidence.sampler(Query { policy, bandit, candidates, context }), never_run)
    };
    let mut random = request.seed.map_or_else(rand::make_rng, Xoshiro256PlusPlus::seed_from_u64);
    let draw = sampler.draw(request.k.map_or(1, usize::from), &mut random);
    let (mut picks, trial) = policy::withhold(draw.picks(), share, &mut random);
    let mut started = Vec::new();
    if let Some(running) = &running {
        picks.retain(|pick| {
            let arm = config.names().arm(&Bandit::Harness, &pick.arm);
            running
                .full_account(&arm, &started, &config.policy)
                .is_none()
                .then(|| started.push(arm))
                .is_some()
        });
    }
    let mut selection = Selection {
        id: state.selections.next_id(now),
        picks,
        withheld: trial.withheld.clone(),
        warnings: state.alarms.lock().iter().map(ToString::to_string).collect(),
        explanation: if request.explain { draw.explanation() } else { Vec::new() },
    };
    selection.warnings.extend(catalog.iter().flat_map(Catalog::collisions).chain(never_run));
    if request.dry_run {
        return Ok(selection);
    }
    if let Some(running) = &mut running {
        running.start(selection.id, now, started);
    }
    let selected = Selected {
        id: selection.id,
        at: now,
        bandit: request.bandit,
        context: request.context.map(|context| context.0),
        candidates: spellings,
        picks: selection.picks.iter().map(|pick| (pick.arm.clone(), pick.probability)).collect(),
        trial,
        session: None,
        failure: None,
        is_expired: false,
    };
    if !state.selections.record(selected) {
        selection.warnings.push("the store is behind, so this selection is not recorded".into());
    }
    Ok(selection)
}

/// One warning for each.
fn keep_those_with_room(
    candidates: &mut Vec<Candidate>,
    running: &Running,
    config: &Config,
) -> Result<(), Error> {
    let full = |candidate: &Candidate| running.full_account(&candidate.arm, &[], &config.policy);
    let first_full = candidates.iter().find_map(full);
    candidates.retain(|candidate| full(candidate).is_none());
    first_full
        .filter(|_| candidates.is_empty())
        .map_or(Ok(()), |account| Err(Error::account_full(account)))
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

fn withheld_share(request: &Select, config: &Config) -> Result<f64, Error> {
    match (&request.bandit, request.withhold) {
        (Bandit::Lessons, share) => Ok(share.unwrap_or(config.lessons.withhold).0),
        (_, None) => Ok(0.0),
        (_, Some(_)) => Err(Error::parameter("withhold", "only lessons can be withheld")),
    }
}

fn candidates(
    request: &Select,
    evidence: &BanditEvidence,
    catalog: Option<&Catalog>,
    config: &Config,
) -> Result<Vec<Candidate>, Error> {
    let spellings: Vec<&str> =
        match (&request.arms, catalog, config.policy.arms_of(&request.bandit)) {
            (Some(arms), ..) => arms.iter().map(|arm| &**arm).collect(),
            (None, Some(catalog), _) => catalog.in_use().filter_map(|path| path.to_str()).collect(),
            (None, None, []) => evidence.seen().map(Arm::as_str).collect(),
            (None, None, configured) => configured.iter().map(|arm| &**arm).collect(),
        };
    let candidates = config.policy.candidates(&request.bandit, &spellings);
    let remedy = match request.bandit {
        Bandit::Harness => ", or set `arms` in the configuration",
        Bandit::Lessons => ", or put lesson files in the configuration's `lessons.folders`",
        Bandit::Own(_) => "",
    };
    let cause = match candidates.len() {
        1..=MAX_CANDIDATES => return Ok(candidates),
        0 => format!("there is nothing to pick from: name the candidates{remedy}"),
        _ => format!("there may be at most {MAX_CANDIDATES} candidates"),
    };
    Err(Error::parameter("arms", cause))
}

/// The recorded selections with these ids.
pub fn look_up(state: &State, ids: &[SelectionId]) -> Result<Vec<Selected>, Error> {
    if !ids.is_empty() {
        state.flush_selections(Durability::Derived)?;
    }
    state.read(|store| {
        let find = |&SelectionId(id): &SelectionId| {
            store
                .selection(id)?
                .ok_or_else(|| Error::parameter("selection", format!("{id} is not on record")))
        };
        ids.iter().map(find).collect()
    })
}
