//! `reward`, and `outcome` for a reward's key.

use super::attempts;
use super::state::State;
use crate::ledger::{Selected, rewards};
use crate::policy::{Bandit, Posterior, Slot};
use crate::rpc::Error;
use crate::rpc::methods::{Outcome, OutcomeReply, Reward};
use crate::store::Durability::Synced;

pub fn reward(state: &State, request: Reward) -> Result<Posterior, Error> {
    let Reward { bandit, arm, reward, context, key, selection, passed, cost } = request;
    if bandit != Bandit::Harness && (passed.is_some() || cost.is_some()) {
        let cause = "only the harness bandit's rewards have `passed` and `cost`";
        return Err(Error::parameter("bandit", cause));
    }
    state.write(Synced, |commit| {
        let selected = attempts::load(commit.store, selection.as_slice())?.pop();
        if let Some(selected) = &selected {
            check_link(selected, &bandit)?;
        }
        // A selection that led to one run gets one reward, so that it is safe to repeat.
        let lone = selected.as_ref().filter(|selected| selected.picks.len() == 1);
        let key = key.map(|key| key.0).or(lone.map(|selected| selected.id.to_string()));
        let context = context.map(|name| name.0).or_else(|| selected.as_ref()?.context.clone());
        let slot = Slot {
            bandit: bandit.clone(),
            arm: arm.0.clone(),
            context: context.unwrap_or_default(),
        };
        let in_force = commit.store.in_force_for_key(&bandit, key.as_deref())?;
        let cost = cost.map(|cost| cost.0);
        let given = rewards::Reward { slot, reward: reward.0, key, passed, cost };
        commit.apply(rewards::give(&in_force, given, selected.as_ref(), commit.rules))?;
        Ok::<_, Error>(())
    })?;
    Ok(posterior(state, &bandit, &arm))
}

pub fn outcome(state: &State, request: Outcome) -> Result<OutcomeReply, Error> {
    let Outcome { log: None, session: None, key: Some(key), kept, bandit } = request else {
        return Err(Error::parameter("key", "give exactly one of `log`, `session` and `key`"));
    };
    let unknown = || {
        Error::parameter("key", format!("no reward in the bandit {bandit} has the key {:?}", key.0))
    };
    let arm = state.write(Synced, |commit| {
        let in_force = commit.store.in_force_for_key(&bandit, Some(&key))?;
        let (_, rewarded) = in_force.observations.first().ok_or_else(unknown)?;
        let decision = rewards::outcome(&in_force, kept.0, key.0.clone(), commit.rules);
        commit.apply(decision.ok_or_else(unknown)?)?;
        Ok::<_, Error>(rewarded.slot.arm.clone())
    })?;
    Ok(OutcomeReply::Reward(posterior(state, &bandit, &arm)))
}

fn check_link(selected: &Selected, bandit: &Bandit) -> Result<(), Error> {
    let id = selected.id;
    if selected.bandit != *bandit {
        let cause = format!("{id} is from the bandit {}, not {bandit}", selected.bandit);
        return Err(Error::parameter("selection", cause));
    }
    match selected.attempts.session().filter(|_| selected.single_arm().is_some()) {
        Some(key) => {
            let cause = format!("{id} is already linked to the session {}", key.session);
            Err(Error::parameter("selection", cause))
        }
        None => Ok(()),
    }
}

fn posterior(state: &State, bandit: &Bandit, raw_arm: &str) -> Posterior {
    let snapshot = state.snapshot();
    let arm = snapshot.config.names().arm(bandit, raw_arm);
    Posterior::new(&arm, snapshot.evidence().get(bandit).totals(&arm, None))
}
