//! What only the dashboard and the metrics ask for.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::sql::time;
use super::{Ledger, Result};
use crate::policy::{Bandits, Names, Posterior};

/// A point at which the trust in a harness's grades changed.
pub struct Milestone {
    pub at: Timestamp,
    pub kind: Turning,
    pub harness: String,
    pub note: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Turning {
    Alarm,
    Fix,
}

impl Ledger<'_> {
    /// Oldest first.
    pub fn milestones(&self) -> Result<Vec<Milestone>> {
        self.all(
            "SELECT opened, TRUE, harness, message FROM alarms
             UNION ALL SELECT opened, FALSE, harness, note FROM epochs WHERE epoch > 1 ORDER BY 1",
            [],
            |row| {
                let kind = if row.get(1)? { Turning::Alarm } else { Turning::Fix };
                Ok(Milestone { at: time(row, 0)?, kind, harness: row.get(2)?, note: row.get(3)? })
            },
        )
    }

    /// The picks of the selections that are still kept, under canonical names.
    pub fn picks(&self, bandit: &str, names: &Names) -> Result<Vec<(Timestamp, String)>> {
        self.all(
            "SELECT at, pick.value ->> 0 FROM selections, json_each(picks) AS pick WHERE bandit = ?",
            [bandit],
            |row| Ok((time(row, 0)?, names.arm(bandit, row.get_ref(1)?.as_str()?))),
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

    /// Every observed arm, by bandit, the best first.
    pub fn posteriors(&self, names: &Names) -> Result<BTreeMap<String, Vec<Posterior>>> {
        let snapshot = self.snapshot(names)?;
        let mut posteriors: BTreeMap<_, Vec<_>> =
            snapshot.totals.iter().map(|(slot, _)| (slot.bandit.clone(), Vec::new())).collect();
        let bandits = Bandits::new(snapshot, names);
        for (name, arms) in &mut posteriors {
            let bandit = bandits.get(name);
            arms.extend(
                bandit.seen().map(|arm| Posterior::new(arm.clone(), bandit.totals(arm, None))),
            );
            arms.sort_by(|a, b| b.mean.total_cmp(&a.mean));
        }
        Ok(posteriors)
    }
}
