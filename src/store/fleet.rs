//! What the store says of the fleet, and the problems that are open.

use jiff::Timestamp;

use super::sql::{AsJson, json, time};
use super::tasks::TaskFilter;
use super::transaction::{Result, Transaction};
use crate::ledger::fleet::{Facts, REFUSED_SESSIONS};
use crate::ledger::{EntryState, FleetProblem, Rules};

/// So many tasks may still be open among the latest ones that have ended.
const OPEN_TASKS: u32 = 50;

impl Transaction<'_> {
    pub fn fleet_problems(&self) -> Result<Vec<FleetProblem>> {
        self.all("SELECT problem FROM fleet_problems ORDER BY key", [], |row| json(row, 0))
    }

    pub(super) fn save_fleet_problems(&self, problems: &[FleetProblem]) -> Result<()> {
        self.execute("DELETE FROM fleet_problems", [])?;
        let sql = "REPLACE INTO fleet_problems VALUES (?, ?)";
        problems.iter().try_for_each(|problem| self.execute(sql, (&problem.key, AsJson(problem))))
    }

    pub fn fleet_facts(&self, rules: Rules<'_>) -> Result<Facts> {
        let mut facts = Facts::default();
        if rules.policy.limits_running() {
            let overdue = crate::runs::overdue_before(rules.ledger.selection_expiry, rules.now);
            self.each_open_selection(Timestamp::MAX, |open| {
                let running = open.attempts.running().filter(|it| !it.is_overdue(overdue));
                facts.running.extend(running.cloned());
            })?;
        }
        for harness in self.epochs()?.into_keys() {
            facts.refused.extend(self.refusal(harness)?);
        }
        let streak = u32::try_from(rules.policy.fleet.unsolved_tasks.get()).unwrap_or(u32::MAX);
        let limit = Some(streak.saturating_add(OPEN_TASKS));
        self.each_task(TaskFilter { limit, ..TaskFilter::default() }, |it| facts.tasks.push(it))?;
        facts.unfetched = self.all(
            "SELECT outcome ->> 'stale' AS stale, min(sessions.ended)
             FROM sessions INDEXED BY sessions_with_stale_repository
             CROSS JOIN claims ON claims.session = id
             WHERE outcome ->> 'stale' IS NOT NULL AND stage != 'closed' GROUP BY stale",
            [],
            |row| Ok((row.get(0)?, time(row, 1)?)),
        )?;
        Ok(facts)
    }

    /// A person who sits at a harness may decline its work, so only other sessions are looked at.
    fn refusal(&self, harness: String) -> Result<Option<(String, String, Timestamp)>> {
        let sql = "SELECT state, ended FROM (
                       SELECT state, ended, status, record FROM sessions INDEXED BY sessions_by_harness
                       WHERE harness = ? ORDER BY ended DESC LIMIT 20)
                   WHERE status IN ('graded', 'held') AND record ->> 'mode' IS NOT 'interactive'
                   ORDER BY ended DESC LIMIT ?";
        let refusals: Vec<_> = self.all(sql, (&harness, REFUSED_SESSIONS), |row| {
            Ok(match json(row, 0)? {
                EntryState::Refused(reason) => Some((reason, time(row, 1)?)),
                _ => None,
            })
        })?;
        let all: Option<Vec<_>> = refusals.into_iter().collect();
        Ok(all.into_iter().flatten().next().map(|(reason, ended)| (harness, reason, ended)))
    }
}
