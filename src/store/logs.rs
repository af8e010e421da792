//! What was read from each file, and how files relate.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rusqlite::Row;

use super::sql::{AsJson, json, key, time};
use super::{Ledger, Result, SessionKey};
use crate::sessions::event::Identity;
use crate::sessions::{MAX_NESTING, Part};

/// A file as it was when it was read.
#[derive(Clone, Copy, Debug)]
pub struct FileState {
    pub stamp: u64,
    pub modified: Timestamp,
}

const PART: &str = "path, modified, harness, thread, parent, segment, fallback, summary, steps";

impl Ledger<'_> {
    /// Maps every known file's path and stamp.
    pub fn stamps<T, C: FromIterator<T>>(&self, map: impl Fn(&Path, u64) -> T) -> Result<C> {
        self.all("SELECT path, stamp FROM logs", [], |row| {
            Ok(map(&path(row, 0)?, row.get::<_, i64>(1)?.cast_unsigned()))
        })
    }

    pub fn save_part(&mut self, part: &Part, stamp: u64) -> Result<()> {
        let Identity { thread, parent, segment, fallback } = &part.identity;
        let steps: Vec<u8> = part.steps.iter().flat_map(|step| step.to_le_bytes()).collect();
        let lineage = part.summary.lineage.filter(|_| part.is_main()).map(u64::cast_signed);
        self.execute(
            "REPLACE INTO logs VALUES (?, ?, ?, 0, 1, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                bytes(&part.path),
                stamp.cast_signed(),
                part.modified.as_microsecond(),
                &part.harness,
                thread,
                parent,
                segment,
                fallback,
                lineage,
                AsJson(&part.summary),
                steps,
            ),
        )?;
        Ok(())
    }

    /// Notes a file that names no session. What it said before is kept, since it may have been
    /// caught in the middle of a rewrite. Returns whether it has just become unrecognised.
    pub fn save_blank(&mut self, log: &Path, state: FileState, unrecognised: bool) -> Result<bool> {
        let sql = "SELECT unrecognised FROM logs WHERE path = ?";
        let was_unrecognised = self.optional(sql, [bytes(log)], |row| row.get(0))? == Some(true);
        self.execute(
            "INSERT INTO logs (path, stamp, modified, unrecognised) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET stamp = ?2, modified = ?3, unrecognised = ?4",
            (bytes(log), state.stamp.cast_signed(), state.modified.as_microsecond(), unrecognised),
        )?;
        Ok(unrecognised && !was_unrecognised)
    }

    pub fn forget_log(&mut self, log: &Path) -> Result<()> {
        self.execute("DELETE FROM logs WHERE path = ?", [bytes(log)]).map(drop)
    }

    /// The other paths at which the same stretch of the same thread was read.
    pub fn copies_of(&self, part: &Part) -> Result<Vec<PathBuf>> {
        let Identity { thread, segment, fallback, .. } = &part.identity;
        self.all(
            "SELECT path FROM logs
             WHERE thread = ? AND harness = ? AND segment = ? AND fallback = ? AND path != ?",
            (thread, &part.harness, segment, fallback, bytes(&part.path)),
            |row| path(row, 0),
        )
    }

    /// The thread that a file was last seen to record.
    pub fn thread_at(&self, log: &Path) -> Result<Option<SessionKey>> {
        let sql = "SELECT harness, thread FROM logs WHERE path = ? AND thread IS NOT NULL";
        self.optional(sql, [bytes(log)], key)
    }

    pub fn threads_named(&self, thread: &str) -> Result<Vec<SessionKey>> {
        self.all("SELECT DISTINCT harness, thread FROM logs WHERE thread = ?", [thread], key)
    }

    /// Threads with files that changed after their session was last graded.
    pub fn pending_threads(&self) -> Result<Vec<(SessionKey, Timestamp)>> {
        let sql = "SELECT harness, thread, modified FROM logs WHERE pending";
        self.all(sql, [], |row| Ok((key(row)?, time(row, 2)?)))
    }

    /// The session that a thread belongs to, through any number of sub-agents.
    pub fn root_of(&self, thread: &SessionKey) -> Result<SessionKey> {
        let sql = "SELECT parent FROM logs WHERE thread = ? AND harness = ? AND parent IS NOT NULL";
        let mut root = thread.clone();
        for _ in 0..MAX_NESTING {
            match self.optional(sql, (&root.session, &root.harness), |row| row.get(0))? {
                Some(parent) => root.session = parent,
                None => break,
            }
        }
        Ok(root)
    }

    /// Every file of a session, its sub-agents' and all copies included.
    pub fn parts(&self, key: &SessionKey) -> Result<Vec<Part>> {
        let own = format!("SELECT {PART} FROM logs WHERE thread = ? AND harness = ?");
        let children = "SELECT DISTINCT thread FROM logs WHERE parent = ? AND harness = ?";
        let (mut parts, mut threads, mut at) = (Vec::new(), vec![key.session.clone()], 0);
        while let Some(thread) = threads.get(at).cloned() {
            parts.append(&mut self.all(&own, (&thread, &key.harness), part)?);
            for child in
                self.all::<_, Vec<String>>(children, (&thread, &key.harness), |row| row.get(0))?
            {
                if !threads.contains(&child) {
                    threads.push(child);
                }
            }
            at += 1;
        }
        Ok(parts)
    }

    pub fn set_pending(&mut self, log: &Path, pending: bool) -> Result<()> {
        let sql = "UPDATE logs SET pending = ?2 WHERE path = ?1 AND pending != ?2";
        self.execute(sql, (bytes(log), pending)).map(drop)
    }

    /// Makes a changed reader look again at what is not yet graded, or was not recognised.
    pub fn expire_readings(&mut self, harness: &str) -> Result<()> {
        self.execute("UPDATE logs SET stamp = 0 WHERE pending AND harness = ?", [harness])?;
        self.execute("UPDATE logs SET stamp = 0 WHERE unrecognised", []).map(drop)
    }

    /// Those that still exist.
    pub fn unrecognised_logs(&self) -> Result<Vec<String>> {
        let logs: Vec<_> =
            self.all("SELECT path FROM logs WHERE unrecognised", [], |row| path(row, 0))?;
        Ok(logs.iter().filter(|log| log.exists()).map(|log| log.display().to_string()).collect())
    }

    /// The sessions whose logs open with the same step.
    pub fn kin(&self, harness: &str, lineage: u64) -> Result<Vec<SessionKey>> {
        let sql = "SELECT DISTINCT harness, thread FROM logs WHERE lineage = ? AND +harness = ?";
        self.all(sql, (lineage.cast_signed(), harness), key)
    }

    /// The members of a family that have been given their place, eldest first.
    pub fn family(&self, harness: &str, lineage: u64) -> Result<Vec<SessionKey>> {
        let sql = "SELECT harness, session FROM families WHERE harness = ? AND lineage = ? ORDER BY rowid";
        self.all(sql, (harness, lineage.cast_signed()), key)
    }

    pub fn join_family(&mut self, key: &SessionKey, lineage: u64) -> Result<()> {
        let member = (&key.harness, lineage.cast_signed(), &key.session);
        self.execute("INSERT OR IGNORE INTO families VALUES (?, ?, ?)", member).map(drop)
    }
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

fn path(row: &Row<'_>, column: usize) -> Result<PathBuf> {
    Ok(OsStr::from_bytes(row.get_ref(column)?.as_blob()?).into())
}

fn part(row: &Row<'_>) -> Result<Part> {
    let (steps, _) = row.get_ref(8)?.as_blob()?.as_chunks();
    Ok(Part {
        path: path(row, 0)?,
        modified: time(row, 1)?,
        harness: row.get(2)?,
        identity: Identity {
            thread: row.get(3)?,
            parent: row.get(4)?,
            segment: row.get(5)?,
            fallback: row.get(6)?,
        },
        summary: json(row, 7)?,
        steps: steps.iter().copied().map(u64::from_le_bytes).collect(),
    })
}
