//! Session records.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use rusqlite::Row;
use serde::{Deserialize, Serialize};

use super::sql::{AsJson, json, key};
use super::{Ledger, Result};
use crate::lessons::Trial;
use crate::sessions::{Record, Status, UNNAMED};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SessionKey {
    pub harness: String,
    pub session: String,
}

impl SessionKey {
    pub fn of(record: &Record) -> Self {
        Self { harness: record.harness.clone(), session: record.session.clone() }
    }
}

/// A record with its standing in the ledger.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub record: Record,
    pub counted: bool,
    pub epoch: u32,
    /// What the caller said through `finish`, if it called.
    pub report: Option<Report>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub category: Option<String>,
    /// The ids of the linked selections.
    pub selections: BTreeSet<u64>,
    /// Their context, and what they picked from the harness bandit.
    pub context: Option<String>,
    pub selected: Vec<String>,
    /// Lessons that the caller named, or that a linked selection picked.
    pub lessons: BTreeSet<String>,
    pub trial: Trial,
}

impl Report {
    /// A repeated `finish` adds to what an earlier one said.
    pub fn over(self, earlier: Self) -> Self {
        let mut selected = earlier.selected;
        for arm in self.selected {
            if !selected.contains(&arm) {
                selected.push(arm);
            }
        }
        Self {
            category: self.category.or(earlier.category),
            selections: &self.selections | &earlier.selections,
            context: earlier.context.or(self.context),
            selected,
            lessons: &self.lessons | &earlier.lessons,
            trial: if earlier.trial.is_empty() { self.trial } else { earlier.trial },
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Filter<'a> {
    pub harness: Option<&'a str>,
    pub status: Option<Status>,
    pub epoch: Option<u32>,
    pub since: Option<Timestamp>,
    pub limit: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    pub live: u64,
    pub graded: u64,
    pub held: u64,
    pub excluded: u64,
    /// Graded sessions that are not history.
    pub counted: u64,
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |a, b| Self {
            live: a.live + b.live,
            graded: a.graded + b.graded,
            held: a.held + b.held,
            excluded: a.excluded + b.excluded,
            counted: a.counted + b.counted,
        })
    }
}

impl Ledger<'_> {
    pub fn entry(&self, key: &SessionKey) -> Result<Option<Entry>> {
        self.optional(
            "SELECT record, counted, epoch, report FROM sessions WHERE session = ? AND harness = ?",
            (&key.session, &key.harness),
            entry,
        )
    }

    /// At most two, which is enough to tell whether the prefix is ambiguous.
    pub fn sessions_beginning(&self, prefix: &str) -> Result<Vec<SessionKey>> {
        let sql = "SELECT harness, session FROM sessions WHERE substr(session, 1, length(?1)) = ?1 LIMIT 2";
        self.all(sql, [prefix], key)
    }

    /// Newest first.
    pub fn entries(&self, filter: Filter<'_>) -> Result<Vec<Entry>> {
        self.all(
            "SELECT record, counted, epoch, report FROM sessions
             WHERE harness = coalesce(?, harness) AND status = coalesce(?, status)
                 AND epoch = coalesce(?, epoch) AND ended >= ?
             ORDER BY ended DESC, id DESC LIMIT ?",
            (
                filter.harness,
                filter.status.map(Status::name),
                filter.epoch,
                filter.since.map_or(i64::MIN, |since| since.as_microsecond()),
                filter.limit.map_or(-1, i64::from),
            ),
            entry,
        )
    }

    /// A harness's latest graded and held sessions in its present epoch, newest first.
    pub fn latest_verdicts(
        &self,
        harness: &str,
        since: Option<Timestamp>,
        limit: u32,
    ) -> Result<Vec<Record>> {
        let since = since.map_or(i64::MIN, |since| since.as_microsecond());
        self.all(
            "SELECT record FROM sessions INDEXED BY sessions_by_end
             WHERE harness = ? AND epoch = ? AND status IN ('graded', 'held') AND ended >= ?
             ORDER BY ended DESC, id DESC LIMIT ?",
            (harness, self.epoch_number(harness)?, since, limit),
            |row| json(row, 0),
        )
    }

    /// Stores a record, and makes the ledger hold exactly the observations that it gives.
    pub fn save_entry(&mut self, entry: &Entry) -> Result<()> {
        let Entry { record, counted, epoch, report } = entry;
        let id = self.one(
            "INSERT INTO sessions (harness, session, status, epoch, counted, ended, report, record, grade)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
             ON CONFLICT DO UPDATE
                 SET status = ?3, epoch = ?4, counted = ?5, ended = ?6, report = ?7, record = ?8,
                     grade = ?9
             RETURNING id",
            (
                &record.harness,
                &record.session,
                record.status.name(),
                epoch,
                counted,
                record.ended.as_microsecond(),
                report.as_ref().map(AsJson),
                AsJson(record), record.grade,
            ),
            |row| row.get(0),
        )?;
        let observations = if *counted { record.observations() } else { Vec::new() };
        self.replace_observations(id, observations, record.ended)
    }

    /// Drops a session that turned out to be none, if it was only listed as live or for want of a name.
    pub fn forget_provisional(&mut self, key: &SessionKey) -> Result<()> {
        let sql = "SELECT id FROM sessions
                   WHERE session = ? AND harness = ? AND (status = 'live' OR ? AND NOT counted)";
        let params = (&key.session, &key.harness, key.session.starts_with(UNNAMED));
        if let Some(id) = self.optional(sql, params, |row| row.get::<_, i64>(0))? {
            self.execute("DELETE FROM reflog_queue WHERE session = ?", [id])?;
            self.execute("DELETE FROM reflog_sessions WHERE session = ?", [id])?;
            self.execute("DELETE FROM sessions WHERE id = ?", [id])?;
        }
        Ok(())
    }

    pub fn counts(&self) -> Result<BTreeMap<String, Counts>> {
        self.all(
            "SELECT harness, sum(status = 'live'), sum(status = 'graded'), sum(status = 'held'),
                    sum(status = 'excluded'), sum(counted)
             FROM sessions GROUP BY harness",
            [],
            |row| {
                let (harness, live, graded, held, excluded, counted) = row.try_into()?;
                Ok((harness, Counts { live, graded, held, excluded, counted }))
            },
        )
    }
}

fn entry(row: &Row<'_>) -> Result<Entry> {
    let report: Option<AsJson<Report>> = row.get(3)?;
    Ok(Entry {
        record: json(row, 0)?,
        counted: row.get(1)?,
        epoch: row.get(2)?,
        report: report.map(|report| report.0),
    })
}
