//! `select`, which is answered from memory.

use jiff::Timestamp;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::state::State;
use crate::config::Config;
use crate::ledger::selections::Selected;
use crate::lessons::Catalog;
use crate::policy::{self, Arm, Bandit, BanditEvidence, Candidate, Query};
use crate::rpc::Error;
use crate::rpc::methods::{Select, Selection};

const MAX_CANDIDATES: usize = 2000;

pub fn select(state: &State, request: Select) -> Result<Selection, Error> {
    let (config, now) = (state.config(), Timestamp::now());
    let share = withheld_share(&request, &config)?;
    let catalog = needs_catalog(&request).then(|| config.lesson_catalog()).flatten();
    let (spellings, sampler) = {
        let mut evidence = state.evidence.lock();
        let all = candidates(&request, evidence.get(&request.bandit), catalog.as_ref(), &config)?;
        let free = state.availability.lock().free(&request.bandit, all, now);
        let candidates = free.map_err(|none| Error::unavailable(&none, now))?;
        let spellings = candidates.iter().map(|candidate| candidate.spelling.clone()).collect();
        let (bandit, context) =
            (request.bandit.clone(), request.context.as_deref().map(str::to_owned));
        (
            spellings,
            evidence.sampler(Query {
                policy: config.policy.policy.or_learning_from(state.usual_learn_from),
                bandit,
                candidates,
                context,
            }),
        )
    };
    let mut random = request.seed.map_or_else(rand::make_rng, Xoshiro256PlusPlus::seed_from_u64);
    let draw = sampler.draw(request.k.map_or(1, usize::from), &mut random);
    let (picks, trial) = policy::withhold(draw.picks(), share, &mut random);
    let mut selection = Selection {
        id: state.selections.next_id(now),
        picks,
        withheld: trial.withheld.clone(),
        warnings: state.alarms.lock().iter().map(ToString::to_string).collect(),
        explanation: if request.explain { draw.explanation() } else { Vec::new() },
    };
    selection.warnings.extend(catalog.iter().flat_map(Catalog::collisions));
    let selected = Selected {
        id: selection.id,
        at: now,
        bandit: request.bandit,
        context: request.context.map(|context| context.0),
        candidates: spellings,
        picks: selection.picks.iter().map(|pick| (pick.arm.clone(), pick.probability)).collect(),
        trial,
        session: None,
    };
    if !state.selections.record(selected) {
        selection.warnings.push("the store is behind, so this selection is not recorded".into());
    }
    Ok(selection)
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
            (None, Some(catalog), _) => {
                catalog.files.values().flatten().filter_map(|path| path.to_str()).collect()
            }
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
