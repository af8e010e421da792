//! Second opinions.

use std::collections::HashMap;

use jiff::Timestamp;
use rusqlite::Row;
use serde::{Deserialize, Serialize};

use super::sql::time;
use super::{Ledger, Result, SessionKey};
use crate::exchange::IMPORTED_JUDGE;
use crate::ledger::audit::gaps::Pair;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub judge: String,
    /// A hash of the prompt, where banditd asked the judge itself.
    pub prompt: Option<String>,
    pub score: f64,
    pub reason: Option<String>,
}

/// A session that has both a grade and a score.
pub struct Judged {
    pub session: String,
    pub pair: Pair,
    pub at: Timestamp,
}

impl Ledger<'_> {
    /// Replaces the same judge's earlier score. Returns whether anything changed.
    pub fn save_score(&mut self, key: &SessionKey, score: &Score, now: Timestamp) -> Result<bool> {
        let changed = self.execute(
            "INSERT INTO scores (session, judge, prompt, score, reason, at, harness)
             SELECT id, ?3, ?4, ?5, ?6, ?7, harness FROM sessions WHERE session = ?1 AND harness = ?2
             ON CONFLICT DO UPDATE SET prompt = ?4, score = ?5, reason = ?6
                 WHERE (prompt, score, reason) IS NOT (?4, ?5, ?6)",
            (&key.session, &key.harness, &score.judge, &score.prompt, score.score, &score.reason, now.as_microsecond()),
        )?;
        Ok(changed > 0)
    }

    pub fn scores_of(&self, key: &SessionKey) -> Result<Vec<Score>> {
        self.all(
            "SELECT judge, prompt, score, reason FROM scores
             WHERE session = (SELECT id FROM sessions WHERE session = ? AND harness = ?) ORDER BY id",
            (&key.session, &key.harness),
            score,
        )
    }

    pub fn all_scores(&self) -> Result<HashMap<SessionKey, Vec<Score>>> {
        let rows: Vec<_> = self.all(
            "SELECT judge, prompt, score, reason, sessions.harness, sessions.session
             FROM scores JOIN sessions ON sessions.id = scores.session ORDER BY scores.id",
            [],
            |row| Ok((SessionKey { harness: row.get(4)?, session: row.get(5)? }, score(row)?)),
        )?;
        let mut scores: HashMap<_, Vec<_>> = HashMap::new();
        for (key, score) in rows {
            scores.entry(key).or_default().push(score);
        }
        Ok(scores)
    }

    /// The latest sessions of a harness's present epoch that were scored by the same judge and
    /// prompt as `like`, oldest first. Imported scores are history, and are no ground for an alarm.
    pub fn judged(&self, harness: &str, like: &Score, limit: usize) -> Result<Vec<Judged>> {
        if like.judge == IMPORTED_JUDGE {
            return Ok(Vec::new());
        }
        let mut judged: Vec<Judged> = self.all(
            "SELECT sessions.session, grade, score, at
             FROM (SELECT * FROM scores WHERE harness = ?1 AND judge = ?2 AND prompt IS ?3
                   ORDER BY id DESC LIMIT ?4) AS latest
             JOIN sessions ON sessions.id = latest.session
             WHERE epoch = ?5 AND grade IS NOT NULL ORDER BY latest.id DESC",
            (harness, &like.judge, &like.prompt, limit, self.epoch_number(harness)?),
            |row| {
                let pair = Pair { grade: row.get(1)?, score: row.get(2)? };
                Ok(Judged { session: row.get(0)?, pair, at: time(row, 3)? })
            },
        )?;
        judged.reverse();
        Ok(judged)
    }
}

fn score(row: &Row<'_>) -> Result<Score> {
    Ok(Score { judge: row.get(0)?, prompt: row.get(1)?, score: row.get(2)?, reason: row.get(3)? })
}
