//! Keeps the fleet's open problems in step with what the store says.

use jiff::Timestamp;

use super::state::State;
use crate::ledger::fleet;
use crate::store::{self, Durability};

pub fn review(state: &State) -> store::Result<()> {
    // Two reviews at once could each announce the same problem.
    let _alone = state.fleet_review.lock();
    let snapshot = state.snapshot();
    let rules = snapshot.config.rules(Timestamp::now());
    let facts = state.read(|store| store.fleet_facts(rules))?;
    let found = fleet::problems(&facts, &snapshot.availability, rules);
    let decision = fleet::review(&snapshot.fleet_problems, found);
    if decision.writes.is_empty() {
        return Ok(());
    }
    state.write(Durability::Synced, |commit| commit.apply(decision))
}
