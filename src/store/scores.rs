//! Second opinions.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rusqlite::Row;

use super::sql::time;
use super::transaction::{Result, Transaction};
use crate::ledger::Score;
use crate::ledger::alarms::{Judged, Onset};
use crate::ledger::detectors::gaps::{Pair, WINDOW};
use crate::ledger::epochs::Epoch;
use crate::sessions::SessionKey;

impl Transaction<'_> {
    /// Replaces the same judge's earlier score.
    pub(super) fn save_score(&self, key: &SessionKey, score: &Score, now: Timestamp) -> Result<()> {
        let Score { judge, prompt, score, reason } = score;
        self.execute(
            "INSERT INTO scores (session, judge, prompt, score, reason, at, harness)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
             ON CONFLICT DO UPDATE SET prompt = ?3, score = ?4, reason = ?5",
            (
                self.session_id(key)?,
                judge,
                prompt,
                score,
                reason,
                now.as_microsecond(),
                &key.harness,
            ),
        )
    }

    pub fn scores_of(&self, key: &SessionKey) -> Result<Vec<Score>> {
        self.all(
            "SELECT judge, prompt, score, reason FROM scores
             WHERE session = (SELECT id FROM sessions WHERE session = ? AND harness = ?)
             ORDER BY id",
            (&key.session, &key.harness),
            score,
        )
    }

    /// The latest sessions of each harness's present epoch that were scored by the same judge and
    /// prompt as `like`, oldest first.
    pub fn judged(&self, like: &Score) -> Result<BTreeMap<String, Vec<Judged>>> {
        let sql = "SELECT sessions.session, version, model, grade, score, at
                   FROM (SELECT * FROM scores WHERE harness = ? AND judge = ? AND prompt IS ?
                         ORDER BY id DESC LIMIT ?) AS latest
                   JOIN sessions ON sessions.id = latest.session
                   WHERE epoch = ? AND grade IS NOT NULL AND labels ->> 'is_backfilled' IS NULL
                   ORDER BY latest.id";
        let judged = |row: &Row<'_>| {
            let (session, version, raw_model, grade, score) = row.try_into()?;
            let onset = Onset { session, version, raw_model };
            let pair = Pair { grade, score };
            Ok(Judged { onset, pair, at: time(row, 5)? })
        };
        let of_harness = |(harness, epoch): (String, Epoch)| {
            let params = (&harness, &like.judge, &like.prompt, WINDOW, epoch.number);
            Ok((harness.clone(), self.all(sql, params, judged)?))
        };
        self.epochs()?.into_iter().map(of_harness).collect()
    }
}

fn score(row: &Row<'_>) -> Result<Score> {
    Ok(Score { judge: row.get(0)?, prompt: row.get(1)?, score: row.get(2)?, reason: row.get(3)? })
}
