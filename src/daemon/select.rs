//! `select` and `arms`. `select` is answered from memory.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::availability::none_free;
use super::handlers::Reply;
use super::state::State;
use crate::bandit::{Bandit, Candidate, Posterior};
use crate::config::Config;
use crate::rpc::Error;
use crate::rpc::methods::{ArmReport, Arms, Select, Selection};
use crate::store::Selected;

impl State {
    pub(super) fn select(&self, request: Select) -> Reply<Select> {
        let (config, now) = (self.config(), Timestamp::now());
        let (spellings, lottery) = {
            let bandits = self.bandits.lock();
            let bandit = bandits.get(&request.bandit);
            let free = self.free(&request.bandit, candidates(&request, bandit, &config)?, now)?;
            let spellings = free.iter().map(|candidate| candidate.spelling.clone()).collect();
            (spellings, config.policy.lottery(bandit, free, request.context.as_deref()))
        };
        let mut random =
            request.seed.map_or_else(rand::make_rng, Xoshiro256PlusPlus::seed_from_u64);
        let draw = lottery.draw(request.k.map_or(1, usize::from), &mut random);
        let mut selection = Selection {
            id: self.selections.next_id(now),
            picks: draw.picks(),
            warnings: self.alarms.lock().iter().map(ToString::to_string).collect(),
            explanation: if request.explain { draw.prospects() } else { Vec::new() },
        };
        let selected = Selected {
            id: selection.id,
            at: now,
            bandit: request.bandit.0,
            context: request.context.map(|context| context.0),
            candidates: spellings,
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

    pub(super) fn arms(&self, Arms { bandit: name, context }: Arms) -> Reply<Arms> {
        let (config, now) = (self.config(), Timestamp::now());
        let picked = self.pick_counts(&config, &name, context.as_deref())?;
        let disabled = self.availability.lock().disabled_in(&name);
        let totals: BTreeMap<String, _> = {
            let bandits = self.bandits.lock();
            let bandit = bandits.get(&name);
            let configured = config.arms_of(&name).iter().map(|arm| config.names.arm(&name, arm));
            let arms = bandit
                .seen()
                .cloned()
                .chain(configured)
                .chain(picked.keys().cloned())
                .chain(disabled);
            arms.map(|arm| (arm.clone(), bandit.totals(&arm, context.as_deref()))).collect()
        };
        let report = |(arm, totals): (String, _)| ArmReport {
            counts: picked.get(&arm).copied().unwrap_or_default(),
            standing: self.availability.lock().standing(&name, &arm, now),
            posterior: Posterior::new(arm, totals),
        };
        let mut arms: Vec<_> = totals.into_iter().map(report).collect();
        arms.sort_by(|a, b| b.posterior.mean.total_cmp(&a.posterior.mean));
        Ok(arms)
    }
}

/// Sorted by canonical name, so that a seed replays whatever the order given.
fn candidates(request: &Select, bandit: &Bandit, config: &Config) -> Result<Vec<Candidate>, Error> {
    let spellings: Vec<&str> = match (&request.arms, config.arms_of(&request.bandit)) {
        (Some(arms), _) => arms.iter().map(|arm| &**arm).collect(),
        (None, []) => bandit.seen().map(String::as_str).collect(),
        (None, configured) => configured.iter().map(|arm| &**arm).collect(),
    };
    let named = |spelling| (config.names.arm(&request.bandit, spelling), spelling);
    let by_name: BTreeMap<String, &str> = spellings.into_iter().rev().map(named).collect();
    if by_name.is_empty() {
        let cause = "there is nothing to pick from: name the candidates, or set `arms` in the configuration";
        return Err(Error::parameter("arms", cause));
    }
    let costs = config.costs_of(&request.bandit);
    let candidate = |(arm, spelling): (String, &str)| Candidate {
        cost: costs.get(&arm).copied().unwrap_or(0.0),
        spelling: spelling.to_owned(),
        arm,
    };
    Ok(by_name.into_iter().map(candidate).collect())
}
