//! `select` and `arms`, which are answered from memory.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::handlers::Reply;
use super::state::State;
use crate::bandit::{Bandit, Candidate, Posterior};
use crate::config::Config;
use crate::rpc::Error;
use crate::rpc::methods::{Arms, Select, Selection};

impl State {
    pub(super) fn select(&self, request: Select) -> Reply<Select> {
        let config = self.config();
        let lottery = {
            let bandits = self.bandits.lock();
            let bandit = bandits.get(&request.bandit);
            config.policy.lottery(
                bandit,
                candidates(&request, bandit, &config)?,
                request.context.as_deref(),
            )
        };
        let mut random =
            request.seed.map_or_else(rand::make_rng, Xoshiro256PlusPlus::seed_from_u64);
        let draw = lottery.draw(request.k.map_or(1, usize::from), &mut random);
        Ok(Selection {
            id: self.next_selection_id(Timestamp::now()),
            picks: draw.picks(),
            warnings: self.alarms.lock().iter().map(ToString::to_string).collect(),
            explanation: if request.explain { draw.prospects() } else { Vec::new() },
        })
    }

    pub(super) fn arms(&self, Arms { bandit: name, context }: Arms) -> Reply<Arms> {
        let config = self.config();
        let totals: BTreeMap<String, _> = {
            let bandits = self.bandits.lock();
            let bandit = bandits.get(&name);
            let configured = config.arms_of(&name).iter().map(|arm| config.names.arm(&name, arm));
            let arms = bandit.seen().cloned().chain(configured);
            arms.map(|arm| (arm.clone(), bandit.totals(&arm, context.as_deref()))).collect()
        };
        let mut arms: Vec<_> =
            totals.into_iter().map(|(arm, totals)| Posterior::new(arm, totals)).collect();
        arms.sort_by(|a, b| b.mean.total_cmp(&a.mean));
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
