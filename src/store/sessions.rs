//! Sessions' entries.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rusqlite::Row;

use super::sql::{AsJson, json, key, optional_json};
use super::transaction::{Result, Transaction};
use crate::ledger::alarms::{HOLDS_WINDOW, Latest};
use crate::ledger::overview::Counts;
use crate::ledger::{Entry, Status, Stored, holds};
use crate::policy::lessons::{LATEST_RUNS, Runs};
use crate::policy::{self, Arm, Bandit, Names};
use crate::sessions::SessionKey;

/// The columns that [`entry`] reads.
pub(super) const ENTRY: &str = "record, state, epoch, labels, finish, outcome";

#[derive(Clone, Copy, Debug, Default)]
pub struct Filter<'a> {
    pub harness: Option<&'a str>,
    pub arm: Option<(&'a Arm, &'a Names)>,
    pub status: Option<Status>,
    pub since: Option<Timestamp>,
    pub limit: Option<u32>,
}

impl Transaction<'_> {
    /// All that a decision about a session goes by. `log` is its main log, if it was just read.
    pub fn stored(&self, key: &SessionKey, log: Option<&str>, now: Timestamp) -> Result<Stored> {
        let alarms = self.alarms_of(&key.harness)?;
        let origin = self.origin()?;
        Ok(Stored {
            key: key.clone(),
            entry: self.entry(key)?,
            observations: self.in_force_for_session(self.session_id(key)?)?,
            scores: self.scores_of(key)?,
            imported: log.map_or(Ok(Vec::new()), |log| self.imported_sessions_at(log))?,
            epoch: self.epoch(&key.harness)?,
            alarm: holds::alarm_holding_grades(&alarms),
            distrusted_until: holds::outcomes_distrusted_until(&alarms),
            counts_from: origin.counts_from(now),
            created: origin.created,
        })
    }

    pub(super) fn session_id(&self, key: &SessionKey) -> Result<Option<i64>> {
        let sql = "SELECT id FROM sessions WHERE session = ? AND harness = ?";
        self.optional(sql, (&key.session, &key.harness), |row| row.get(0))
    }

    pub fn entry(&self, key: &SessionKey) -> Result<Option<Entry>> {
        let sql = format!("SELECT {ENTRY} FROM sessions WHERE session = ? AND harness = ?");
        self.optional(&sql, (&key.session, &key.harness), entry)
    }

    /// Finds at most two sessions whose ids begin so, which is enough to tell whether the prefix is
    /// ambiguous.
    pub fn sessions_beginning(&self, prefix: &str) -> Result<Vec<SessionKey>> {
        let sql = "SELECT harness, session FROM sessions
                   WHERE session >= ?1 AND session < ?1 || char(0x10ffff) LIMIT 2";
        self.all(sql, [prefix], key)
    }

    /// Visits the entries newest first, and one at a time, so that memory does not grow with their
    /// number.
    pub fn each_entry(&self, filter: Filter<'_>, mut visit: impl FnMut(Entry)) -> Result<()> {
        let sql = format!(
            "SELECT {ENTRY}, harness || ':' || model FROM sessions INDEXED BY sessions_by_end
             WHERE harness = coalesce(?, harness) AND status = coalesce(?, status) AND ended >= ?
             ORDER BY ended DESC, id DESC"
        );
        let mut statement = self.db.prepare_cached(&sql)?;
        let since = filter.since.map_or(i64::MIN, |since| since.as_microsecond());
        let mut rows = statement.query((filter.harness, filter.status.map(Status::name), since))?;
        let mut left = filter.limit;
        while left != Some(0)
            && let Some(row) = rows.next()?
        {
            // The arm without its effort is in a column, which spares parsing most other records.
            if let Some((arm, names)) = filter.arm
                && !belongs_to(row.get(6)?, &arm.pooled(), names)
            {
                continue;
            }
            let entry = entry(row)?;
            if let Some((arm, names)) = filter.arm
                && !belongs_to(entry.record.raw_arm_with_effort(), arm, names)
            {
                continue;
            }
            left = left.map(|left| left - 1);
            visit(entry);
        }
        Ok(())
    }

    pub fn latest(&self, harness: String) -> Result<Latest> {
        Ok(Latest {
            entries: self.latest_verdicts(&harness, HOLDS_WINDOW)?,
            unrecognised: self.latest_unrecognised(&harness, HOLDS_WINDOW)?,
            harness,
        })
    }

    fn latest_verdicts(&self, harness: &str, limit: u32) -> Result<Vec<Entry>> {
        let sql = format!(
            "SELECT {ENTRY} FROM sessions INDEXED BY sessions_by_epoch
             WHERE harness = ? AND epoch = ? AND status IN ('graded', 'held')
             ORDER BY ended DESC, id DESC LIMIT ?"
        );
        self.all(&sql, (harness, self.epoch(harness)?, limit), entry)
    }

    /// The latest sessions of a harness's present epoch that passed a check, newest first.
    pub fn latest_passed(&self, harness: &str, limit: u32) -> Result<Vec<Entry>> {
        let sql = format!(
            "SELECT {ENTRY} FROM sessions INDEXED BY passed_sessions
             WHERE harness = ? AND epoch = ? AND labels ->> '$.check.passed'
             ORDER BY ended DESC, id DESC LIMIT ?"
        );
        self.all(&sql, (harness, self.epoch(harness)?, limit), entry)
    }

    pub fn lesson_runs(&self, settings: &policy::Settings) -> Result<Runs> {
        let sql = format!(
            "SELECT {ENTRY} FROM sessions INDEXED BY sessions_with_fitting_lessons
             WHERE counted AND finish ->> '$.fitting' IS NOT NULL ORDER BY ended DESC LIMIT ?"
        );
        let runs: Vec<_> =
            self.all(&sql, [LATEST_RUNS], |row| Ok(entry(row)?.lesson_run(settings)))?;
        Ok(Runs::new(runs.into_iter().flatten().collect()))
    }

    /// Finds the sessions of a harness's present epoch whose grade is held, and any whose outcome
    /// is held, oldest first.
    pub fn sessions_under_alarm(&self, harness: &str) -> Result<Vec<SessionKey>> {
        let sql = "SELECT harness, session, ended, id FROM sessions
                   WHERE harness = ?1 AND epoch = ?2 AND status = 'held' AND grade IS NOT NULL
                   UNION SELECT harness, session, ended, id FROM sessions
                   WHERE harness = ?1 AND outcome ->> 'held'
                   ORDER BY ended, id";
        self.all(sql, (harness, self.epoch(harness)?), key)
    }

    pub(super) fn save_entry(&self, entry: &Entry) -> Result<()> {
        let record = &entry.record;
        self.count_session(&record.key(), -1)?;
        self.execute(
            "INSERT INTO sessions
             VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)
             ON CONFLICT DO UPDATE SET
                 (epoch, status, counted, grade, ended, model, version, state, labels, finish,
                 record, outcome, cost)
                     = (?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)",
            (
                &record.harness,
                &record.session,
                entry.epoch,
                entry.status().name(),
                entry.is_counted(),
                entry.grade(),
                record.ended.as_microsecond(),
                &record.raw_model,
                &record.version,
                AsJson(&entry.state),
                AsJson(&entry.labels),
                entry.finish.as_ref().map(AsJson),
                AsJson(record),
                entry.outcome.as_ref().map(AsJson),
                record.cost,
            ),
        )?;
        self.count_session(&record.key(), 1)
    }

    fn count_session(&self, key: &SessionKey, step: i64) -> Result<()> {
        self.execute(
            "INSERT INTO session_counts
             SELECT harness, epoch, status, counted, grade IS NOT NULL, ?3
             FROM sessions WHERE session = ?1 AND harness = ?2
             ON CONFLICT DO UPDATE SET sessions = sessions + ?3",
            (&key.session, &key.harness, step),
        )
    }

    pub(super) fn forget_session(&self, key: &SessionKey) -> Result<()> {
        self.count_session(key, -1)?;
        let id = self.session_id(key)?;
        self.execute("DELETE FROM reflog_queue WHERE session = ?", [id])?;
        self.execute("DELETE FROM reflog_sessions WHERE session = ?", [id])?;
        self.execute("DELETE FROM sessions WHERE id = ?", [id])
    }

    pub fn counts(&self) -> Result<BTreeMap<String, Counts>> {
        self.all(
            "SELECT harness, sum(sessions * (status = 'live')), sum(sessions * (status = 'graded')),
                    sum(sessions * (status = 'held')), sum(sessions * (status = 'excluded')),
                    sum(sessions * counted)
             FROM session_counts WHERE sessions > 0 GROUP BY harness",
            [],
            |row| {
                let (harness, live, graded, held, excluded, counted) = row.try_into()?;
                Ok((harness, Counts { live, graded, held, excluded, counted }))
            },
        )
    }
}

/// Whether a session that ran as `raw_arm` is one of `arm`'s.
fn belongs_to(raw_arm: Option<String>, arm: &Arm, names: &Names) -> bool {
    raw_arm.is_some_and(|raw| names.arm(&Bandit::Harness, &raw).and_pooled().any(|own| own == *arm))
}

pub(super) fn entry(row: &Row<'_>) -> Result<Entry> {
    Ok(Entry {
        record: json(row, 0)?,
        state: json(row, 1)?,
        epoch: row.get(2)?,
        labels: json(row, 3)?,
        finish: optional_json(row, 4)?,
        outcome: optional_json(row, 5)?,
    })
}
