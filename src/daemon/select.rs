//! `select`, which is answered from memory.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};

use super::availability::none_free;
use super::handlers::Reply;
use super::state::State;
use crate::config::Config;
use crate::lessons::{Catalog, Trial};
use crate::policy::names::{HARNESS_BANDIT, LESSON_BANDIT};
use crate::policy::{Bandit, Candidate, Pick, Question};
use crate::rpc::Error;
use crate::rpc::methods::{Select, Selection};
use crate::store::Selected;

const MAX_CANDIDATES: usize = 2000;

impl State {
    pub(super) fn select(&self, request: Select) -> Reply<Select> {
        let (config, now) = (self.config(), Timestamp::now());
        let share = withheld_share(&request, &config)?;
        let catalog = needs_catalog(&request).then(|| Catalog::scan(&config)).flatten();
        let (spellings, lottery) = {
            let mut bandits = self.bandits.lock();
            let bandit = bandits.get(&request.bandit);
            let candidates = candidates(&request, bandit, catalog.as_ref(), &config)?;
            let free = self.free(&request.bandit, candidates, now)?;
            let spellings = free.iter().map(|candidate| candidate.spelling.clone()).collect();
            let question = Question {
                policy: config.policy,
                bandit: request.bandit.0.clone(),
                candidates: free,
                context: request.context.as_deref().map(str::to_owned),
            };
            (spellings, bandits.lottery(question))
        };
        let mut random =
            request.seed.map_or_else(rand::make_rng, Xoshiro256PlusPlus::seed_from_u64);
        let draw = lottery.draw(request.k.map_or(1, usize::from), &mut random);
        let (picks, trial) = withhold(draw.picks(), share, &mut random);
        let mut selection = Selection {
            id: self.selections.next_id(now),
            picks,
            withheld: trial.withheld.clone(),
            warnings: self.alarms.lock().iter().map(ToString::to_string).collect(),
            explanation: if request.explain { draw.prospects() } else { Vec::new() },
        };
        selection.warnings.extend(catalog.iter().flat_map(Catalog::collisions));
        let selected = Selected {
            id: selection.id,
            at: now,
            bandit: request.bandit.0,
            context: request.context.map(|context| context.0),
            candidates: spellings,
            trial,
            picks: selection
                .picks
                .iter()
                .map(|pick| (pick.arm.clone(), pick.probability))
                .collect(),
        };
        if !self.selections.record(selected) {
            selection
                .warnings
                .push("the store is behind, so this selection is not recorded".into());
        }
        Ok(selection)
    }

    /// The candidates that are neither cooling down nor disabled.
    fn free(
        &self,
        bandit: &str,
        candidates: Vec<Candidate>,
        now: Timestamp,
    ) -> Result<Vec<Candidate>, Error> {
        let availability = self.availability.lock();
        let standing = |candidate: &Candidate| availability.standing(bandit, &candidate.arm, now);
        let (free, out): (Vec<_>, Vec<_>) =
            candidates.into_iter().partition(|candidate| standing(candidate).is_free());
        if free.is_empty() {
            let out: Vec<_> = out.iter().map(|arm| (arm.spelling.clone(), standing(arm))).collect();
            return Err(none_free(&out, now));
        }
        Ok(free)
    }
}

/// Whether answering could hold up other clients.
pub fn is_slow(request: &Select) -> bool {
    let is_large = request.arms.as_ref().is_some_and(|arms| arms.len() > 100);
    is_large || request.explain || request.k.is_some_and(|k| k.get() > 1) || needs_catalog(request)
}

/// Whether answering may mean reading the lesson folders.
fn needs_catalog(request: &Select) -> bool {
    *request.bandit == *LESSON_BANDIT && request.arms.is_none()
}

fn withheld_share(request: &Select, config: &Config) -> Result<f64, Error> {
    match (&*request.bandit, request.withhold) {
        (LESSON_BANDIT, share) => Ok(share.unwrap_or(config.lessons.withhold).0),
        (_, None) => Ok(0.0),
        (_, Some(_)) => Err(Error::parameter("withhold", "only lessons can be withheld")),
    }
}

/// A withheld lesson is not replaced, so that the coin decides nothing but its own presence.
fn withhold(picks: Vec<Pick>, share: f64, random: &mut impl Rng) -> (Vec<Pick>, Trial) {
    if share == 0.0 {
        return (picks, Trial::default());
    }
    let (withheld, mut given): (Vec<_>, Vec<_>) =
        picks.into_iter().partition(|_| random.random_bool(share));
    given.iter_mut().for_each(|pick| pick.probability *= 1.0 - share);
    let arms = |picks: &[Pick]| picks.iter().map(|pick| pick.arm.clone()).collect();
    let trial = Trial { given: arms(&given), withheld: arms(&withheld), share };
    (given, trial)
}

/// Sorted by canonical name, so that a seed replays whatever the order given.
fn candidates(
    request: &Select,
    bandit: &Bandit,
    catalog: Option<&Catalog>,
    config: &Config,
) -> Result<Vec<Candidate>, Error> {
    let spellings: Vec<&str> = match (&request.arms, catalog, config.arms_of(&request.bandit)) {
        (Some(arms), ..) => arms.iter().map(|arm| &**arm).collect(),
        (None, Some(catalog), _) => {
            catalog.files.values().flatten().filter_map(|path| path.to_str()).collect()
        }
        (None, None, []) => bandit.seen().map(String::as_str).collect(),
        (None, None, configured) => configured.iter().map(|arm| &**arm).collect(),
    };
    let named = |spelling| (config.names.arm(&request.bandit, spelling), spelling);
    let by_name: BTreeMap<String, &str> = spellings.into_iter().rev().map(named).collect();
    if by_name.is_empty() {
        let remedy = match &*request.bandit {
            HARNESS_BANDIT => ", or set `arms` in the configuration",
            LESSON_BANDIT => ", or put lesson files in the configuration's `lessons.folders`",
            _ => "",
        };
        let cause = format!("there is nothing to pick from: name the candidates{remedy}");
        return Err(Error::parameter("arms", cause));
    }
    if by_name.len() > MAX_CANDIDATES {
        return Err(Error::parameter(
            "arms",
            format!("there may be at most {MAX_CANDIDATES} candidates"),
        ));
    }
    let costs = config.costs_of(&request.bandit);
    let candidate = |(arm, spelling): (String, &str)| Candidate {
        cost: costs.get(&arm).copied().unwrap_or(0.0),
        spelling: spelling.to_owned(),
        arm,
    };
    Ok(by_name.into_iter().map(candidate).collect())
}
