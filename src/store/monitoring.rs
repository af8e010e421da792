//! What only the dashboard and the metrics ask for.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::sql::time;
use super::{Result, Transaction};
use crate::ledger::overview::{Milestone, MilestoneKind};
use crate::policy::{Bandit, Names};

impl Transaction<'_> {
    /// Oldest first.
    pub fn milestones(&self) -> Result<Vec<Milestone>> {
        self.all(
            "SELECT opened, TRUE, harness, message FROM alarms
             UNION ALL SELECT opened, FALSE, harness, note FROM epochs WHERE epoch > 1 ORDER BY 1",
            [],
            |row| {
                let kind = if row.get(1)? { MilestoneKind::Alarm } else { MilestoneKind::Fix };
                Ok(Milestone { at: time(row, 0)?, kind, harness: row.get(2)?, note: row.get(3)? })
            },
        )
    }

    /// The picks of the selections that are still kept, under canonical names.
    pub fn picks(&self, bandit: &Bandit, names: &Names) -> Result<Vec<(Timestamp, String)>> {
        self.all(
            "SELECT at, pick.value ->> 0 FROM selections, json_each(picks) AS pick WHERE bandit = ?",
            [bandit],
            |row| Ok((time(row, 0)?, names.arm(bandit, row.get_ref(1)?.as_str()?).into())),
        )
    }

    /// The share of each harness's ended sessions, in its present epoch, with no unread work.
    pub fn coverage(&self) -> Result<BTreeMap<String, f64>> {
        self.all(
            "SELECT harness, avg(status != 'held' OR grade IS NOT NULL) FROM sessions
             WHERE status != 'live' AND epoch =
                 (SELECT coalesce(max(epoch), 1) FROM epochs WHERE harness = sessions.harness)
             GROUP BY harness",
            [],
            |row| row.try_into(),
        )
    }
}
