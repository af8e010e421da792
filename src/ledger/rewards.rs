//! A caller's own rewards, for runs that leave no log.

use super::decision::{Decision, Write};
use super::observations::{InForce, Kind, revise};
use super::selected::Selected;
use super::selections::pick_that_ran;
use super::settings::Rules;
use crate::outcome;
use crate::policy::accounts::Expense;
use crate::policy::{Bandit, Check, Observation, Slot, Valued};
use crate::runs::Event;
use crate::sessions::SessionKey;

/// What a caller says of one run.
pub struct Reward {
    pub slot: Slot,
    pub reward: f64,
    /// A later reward with the same key replaces this one.
    pub key: Option<String>,
    pub passed: Option<bool>,
    /// In dollars.
    pub cost: Option<f64>,
}

/// `selected` is the selection that led to the run.
pub fn give(
    in_force: &InForce,
    given: Reward,
    selected: Option<&Selected>,
    rules: Rules<'_>,
) -> Decision {
    let mut decision = Decision::of(expense(&given, selected, rules));
    if let Some(selected) = selected {
        decision.add(finish_attempt(selected, &given, rules));
    }
    let Reward { slot, reward, key, passed, cost } = given;
    let task = selected.and_then(|selected| selected.task.as_ref());
    let check = passed.map(|passed| Check {
        passed,
        failed_before: task.map(|task| task.failed_before.clone()).unwrap_or_default(),
        cost,
        kept: None,
    });
    let kept = in_force.observations.iter().find_map(|(_, old)| reported_kept(old));
    let new = with_kept(Observation { slot, reward, outcome: None, check }, kept);
    decision.add(revise(in_force, vec![new], &Kind::Reward { key }, rules.now, rules));
    decision
}

/// The caller says how much was kept of the work behind a key's reward. `None` if it has none.
pub fn outcome(in_force: &InForce, kept: f64, key: String, rules: Rules<'_>) -> Option<Decision> {
    let new = with_kept(in_force.observations.first()?.1.clone(), Some(kept));
    Some(revise(in_force, vec![new], &Kind::Reward { key: Some(key) }, rules.now, rules))
}

/// What the caller said was kept. A failed check only implies its zero.
fn reported_kept(observation: &Observation) -> Option<f64> {
    observation.check.as_ref().map_or(observation.kept(), |check| check.kept)
}

fn with_kept(observation: Observation, kept: Option<f64>) -> Observation {
    let Observation { slot, reward, check, .. } = observation;
    let (kept, worth) = match &check {
        Some(Check { passed: false, .. }) => (Some(0.0), reward),
        Some(Check { passed: true, .. }) => (kept, outcome::WORTH_OF_PASSED),
        None => (kept, reward),
    };
    let floor = slot.bandit.floor();
    let valued = |kept| Valued { kept: Some(kept), value: outcome::value(floor, kept, worth) };
    Observation::new(slot, reward, kept.map(valued), check)
}

fn finish_attempt(selected: &Selected, given: &Reward, rules: Rules<'_>) -> Decision {
    let ran = &given.slot.arm;
    let arm = pick_that_ran(selected, ran, &rules.policy.names);
    let events = [
        Event::Rewarded { arm, cost: given.cost },
        Event::Checked { passed: given.passed, branch: None },
    ];
    let finished = Write::after_each(selected, events);
    let has_run = finished.is_some() && selected.bandit == Bandit::Harness;
    let recovery = has_run.then(|| Write::Recovery { arm: ran.clone(), at: rules.now });
    Decision::of(finished.into_iter().chain(recovery))
}

fn expense(given: &Reward, selected: Option<&Selected>, rules: Rules<'_>) -> Option<Write> {
    let expense = Expense {
        is_estimate: false,
        arm: given.slot.arm.clone(),
        pick: selected.and_then(Selected::single_arm).map(str::to_owned),
        ended: rules.now,
        dollars: given.cost?,
        earlier: Vec::new(),
    };
    // There is no session, so the key stands for it, and a repeated reward is charged once.
    let session = given.key.clone().unwrap_or_else(|| rules.now.to_string());
    Some(Write::Expense(SessionKey { harness: String::new(), session }, expense))
}
