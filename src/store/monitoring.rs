//! What only the audit, the dashboard, `doctor` and the metrics ask for.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::sessions::{ENTRY, Filter, entry};
use super::sql::{json, time};
use super::transaction::{Result, Transaction};
use crate::ledger::Entry;
use crate::ledger::overview::{Milestone, MilestoneKind};
use crate::policy::Bandit;

/// A session with its second opinions.
pub struct CheckedSession {
    pub entry: Entry,
    /// The score that each judge gave it.
    pub scores: BTreeMap<String, f64>,
    /// How many commits in its reflog no session accounts for, if there was a reflog.
    pub unaccounted: Option<usize>,
}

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

    /// Visits the picks of the selections that are still kept, as they were spelled.
    pub fn each_pick(&self, bandit: &Bandit, mut visit: impl FnMut(Timestamp, &str)) -> Result<()> {
        let sql = "SELECT at, pick.value ->> 0 FROM selections, json_each(picks) AS pick
                   WHERE bandit = ?";
        self.all(sql, [bandit], |row| {
            visit(time(row, 0)?, row.get_ref(1)?.as_str()?);
            Ok(())
        })
    }

    /// The first and the last time within `range` of a session's end, a pick, an alarm or a fix.
    pub fn active_span(&self, range: [Timestamp; 2]) -> Result<Option<[Timestamp; 2]>> {
        let sql = "SELECT min(at), max(at) FROM (
                SELECT ended AS at FROM sessions
                UNION ALL SELECT at FROM selections WHERE bandit = ?3
                UNION ALL SELECT opened FROM alarms
                UNION ALL SELECT opened FROM epochs WHERE epoch > 1)
            WHERE at BETWEEN ?1 AND ?2 HAVING count(*) > 0";
        let [from, to] = range.map(Timestamp::as_microsecond);
        self.optional(sql, (from, to, Bandit::Harness), |row| Ok([time(row, 0)?, time(row, 1)?]))
    }

    /// Every arm of the harness bandit that has run or was picked, as it was spelled.
    pub fn raw_arms(&self) -> Result<Vec<String>> {
        let sql = "SELECT harness || ':' || model FROM sessions WHERE model IS NOT NULL
            UNION SELECT arm FROM totals WHERE bandit = ?1
            UNION SELECT arm FROM pick_counts WHERE bandit = ?1
            UNION SELECT arm FROM imported_totals JOIN imports ON id = import WHERE bandit = ?1";
        self.all(sql, [Bandit::Harness], |row| row.get(0))
    }

    /// The share of each harness's ended sessions, in its present epoch, with no unread work.
    pub fn coverage(&self) -> Result<BTreeMap<String, f64>> {
        self.all(
            "SELECT harness, (total(sessions * (status != 'held' OR has_grade)) + (
                     SELECT count(*) FROM sessions INDEXED BY refused_sessions
                     WHERE (harness, epoch) = (counts.harness, counts.epoch)
                     AND state ->> 'refused' IS NOT NULL
                 )) / sum(sessions)
             FROM session_counts AS counts WHERE sessions > 0 AND status != 'live'
                 AND epoch = (SELECT coalesce(max(epoch), 1) FROM epochs
                              WHERE harness = counts.harness)
             GROUP BY harness",
            [],
            |row| row.try_into(),
        )
    }

    /// Visits sessions with their second opinions, newest first.
    pub fn each_checked_session(
        &self,
        filter: Filter<'_>,
        mut visit: impl FnMut(CheckedSession),
    ) -> Result<()> {
        let sql = format!(
            "SELECT {ENTRY}, json_array_length(finding, '$.unaccounted'),
                 (SELECT json_group_object(judge, score) FROM scores
                  WHERE scores.session = sessions.id)
             FROM sessions INDEXED BY sessions_by_end
             LEFT JOIN reflog_sessions AS reflog ON reflog.session = id
             WHERE harness = coalesce(?, harness) AND ended >= ? ORDER BY ended DESC, id DESC"
        );
        self.all(
            &sql,
            (filter.harness, filter.since.map_or(i64::MIN, Timestamp::as_microsecond)),
            |row| {
                visit(CheckedSession {
                    entry: entry(row)?,
                    unaccounted: row.get(6)?,
                    scores: json(row, 7)?,
                });
                Ok(())
            },
        )
    }
}
