//! How far each file was read, and the parts that it gave.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rusqlite::Row;

use super::sql::{AsJson, json, key, time};
use super::transaction::{Result, Transaction};
use crate::sessions::event::Identity;
use crate::sessions::source::Cursor;
use crate::sessions::{MAX_NESTING, Part, SessionKey};

/// How far the pending threads have been gone through.
#[derive(Default)]
pub struct PendingPlace(String, i64);

impl Transaction<'_> {
    /// A hash of each known file's path and stamp.
    pub fn stamps(&self, hash: impl Fn(&Path, u64) -> u64) -> Result<HashSet<u64>> {
        let mut stamps =
            HashSet::with_capacity(self.one("SELECT count(*) FROM sources", [], |row| row.get(0))?);
        let add = |row: &Row<'_>| {
            stamps.insert(hash(&path(row, 0)?, row.get::<_, i64>(1)?.cast_unsigned()));
            Ok(())
        };
        self.all("SELECT path, stamp FROM sources", [], add).map(|()| stamps)
    }

    /// A file that was never read has the default cursor.
    pub fn cursor(&self, file: &Path) -> Result<Cursor> {
        let sql = "SELECT stamp, position FROM sources WHERE path = ?";
        let cursor = self.optional(sql, [bytes(file)], |row| {
            Ok(Cursor { stamp: row.get::<_, i64>(0)?.cast_unsigned(), position: row.get(1)? })
        });
        cursor.map(Option::unwrap_or_default)
    }

    /// The file's parts are kept whatever it holds now, since it may have been caught in the middle
    /// of a rewrite. Returns whether it has just become unrecognised.
    pub fn save_cursor(&self, file: &Path, cursor: &Cursor, unrecognised: bool) -> Result<bool> {
        let sql = "SELECT unrecognised FROM sources WHERE path = ?";
        let is_news =
            unrecognised && self.optional(sql, [bytes(file)], |row| row.get(0))? != Some(true);
        let row = (bytes(file), cursor.stamp.cast_signed(), &cursor.position, unrecognised);
        self.execute("REPLACE INTO sources VALUES (?, ?, ?, ?, NULL, NULL)", row).map(|()| is_news)
    }

    /// Returns the thread that the stream recorded before, if that was another.
    pub fn save_part(&self, part: &Part) -> Result<Option<SessionKey>> {
        let sql = "SELECT harness, thread FROM parts WHERE path = ? AND stream = ?";
        let before = self.optional(sql, (bytes(&part.path), &part.stream), key)?;
        let Identity { thread, parent, segment, fallback } = &part.identity;
        let steps: Vec<u8> = part.steps.iter().flat_map(|step| step.to_le_bytes()).collect();
        self.execute(
            "REPLACE INTO parts VALUES (?, ?, ?, TRUE, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                bytes(&part.path),
                &part.stream,
                part.modified.as_microsecond(),
                &part.harness,
                thread,
                parent,
                segment,
                fallback,
                part.summary.family.filter(|_| part.is_main()).map(u64::cast_signed),
                AsJson(&part.summary),
                steps,
            ),
        )?;
        Ok(before.filter(|before| *before != part.thread()))
    }

    /// The other files in which the same stretch of the same thread was read.
    pub fn copies_of(&self, part: &Part) -> Result<Vec<PathBuf>> {
        let Identity { thread, segment, fallback, .. } = &part.identity;
        self.all(
            "SELECT path FROM parts
             WHERE thread = ? AND harness = ? AND segment = ? AND fallback = ? AND path != ?",
            (thread, &part.harness, segment, fallback, bytes(&part.path)),
            |row| path(row, 0),
        )
    }

    /// Forgets a file that is gone, and its copy of a part that has moved elsewhere.
    pub fn forget_copy(&self, file: &Path, part: &Part) -> Result<()> {
        self.execute(
            "DELETE FROM parts WHERE path = ? AND stream = ?",
            (bytes(file), &part.stream),
        )?;
        self.execute("DELETE FROM sources WHERE path = ?", [bytes(file)])
    }

    /// The threads that a file was last seen to record.
    pub fn threads_at(&self, file: &Path) -> Result<Vec<SessionKey>> {
        self.all(
            "SELECT harness, thread FROM parts WHERE path = ? AND segment != ?",
            (bytes(file), Identity::LINK),
            key,
        )
    }

    pub fn threads_named(&self, thread: &str) -> Result<Vec<SessionKey>> {
        // A reader adds `@` and a hash to an id that is unique only in its folder.
        let sql = "SELECT DISTINCT harness, thread FROM parts
             WHERE thread = ?1 OR (thread > ?1 || '@' AND thread < ?1 || 'A')";
        self.all(sql, [thread], key)
    }

    /// The next threads with parts that changed after their session was last settled, oldest first.
    /// Each has when it was last active, and its place.
    pub fn pending_threads(
        &self,
        after: &PendingPlace,
        limit: usize,
    ) -> Result<Vec<(SessionKey, Timestamp, PendingPlace)>> {
        let sql = "
            SELECT harness, thread, modified, coalesce(summary ->> 'ended', '') AS ended, rowid
            FROM parts INDEXED BY parts_pending
            WHERE pending AND ended >= ?1 AND (ended > ?1 OR rowid > ?2)
            ORDER BY ended, rowid LIMIT ?3";
        self.all(sql, (&after.0, after.1, limit), |row| {
            let place = PendingPlace(row.get(3)?, row.get(4)?);
            Ok((key(row)?, place.0.parse().or(time(row, 2))?, place))
        })
    }

    pub fn latest_pending(&self, limit: usize) -> Result<Vec<SessionKey>> {
        let sql = "SELECT harness, thread FROM parts INDEXED BY parts_pending WHERE pending
            ORDER BY coalesce(summary ->> 'ended', '') DESC LIMIT ?";
        self.all(sql, [limit], key)
    }

    /// The session that a thread belongs to, through any number of sub-agents.
    pub fn root_of(&self, thread: &SessionKey) -> Result<SessionKey> {
        let sql = "SELECT parent FROM parts WHERE thread = ? AND harness = ? AND parent IS NOT NULL
             ORDER BY segment != ?";
        let mut root = thread.clone();
        for _ in 0..MAX_NESTING {
            match self
                .optional(sql, (&root.session, &root.harness, Identity::LINK), |row| row.get(0))?
            {
                Some(parent) => root.session = parent,
                None => break,
            }
        }
        Ok(root)
    }

    /// Every part of a session, its sub-agents' and all copies included.
    pub fn parts(&self, session: &SessionKey) -> Result<Vec<Part>> {
        let sql = "SELECT * FROM parts WHERE thread = ? AND harness = ?";
        let mut parts = Vec::new();
        for thread in self.threads_of(session)? {
            parts.append(&mut self.all(sql, (thread, &session.harness), part)?);
        }
        Ok(parts)
    }

    /// All that assembling these sessions needs: their parts, and those of their families.
    pub fn parts_with_families(&self, sessions: &[SessionKey]) -> Result<Vec<Part>> {
        let members = "SELECT harness, thread FROM parts WHERE family = ? AND +harness = ?";
        let mut parts = Vec::new();
        let mut wanted = sessions.to_vec();
        let mut loaded = HashSet::new();
        while let Some(session) = wanted.pop() {
            if loaded.insert(session.clone()) {
                let own = self.parts(&session)?;
                for family in
                    own.iter().filter_map(|part| part.summary.family.filter(|_| part.is_main()))
                {
                    wanted.append(&mut self.all(
                        members,
                        (family.cast_signed(), &session.harness),
                        key,
                    )?);
                }
                parts.extend(own);
            }
        }
        Ok(parts)
    }

    fn threads_of(&self, session: &SessionKey) -> Result<Vec<String>> {
        self.all(
            "WITH RECURSIVE threads (name) AS (
                 VALUES (?1)
                 UNION SELECT thread FROM threads JOIN parts ON parent = name AND harness = ?2)
             SELECT name FROM threads",
            (&session.session, &session.harness),
            |row| row.get(0),
        )
    }

    pub(super) fn set_pending(&self, session: &SessionKey, pending: bool) -> Result<()> {
        let sql =
            "UPDATE parts SET pending = ?3 WHERE thread = ?1 AND harness = ?2 AND pending != ?3";
        for thread in self.threads_of(session)? {
            self.execute(sql, (thread, &session.harness, pending))?;
        }
        Ok(())
    }

    pub(super) fn expire_cursors(&self, harness: &str) -> Result<()> {
        self.execute(
            "UPDATE sources SET stamp = 0, position = x''
             WHERE unrecognised OR path IN (SELECT path FROM parts WHERE pending AND harness = ?)",
            [harness],
        )
    }

    pub fn place_unrecognised(
        &self,
        file: &Path,
        harness: &str,
        modified: Timestamp,
    ) -> Result<()> {
        self.execute(
            "UPDATE sources SET harness = ?, modified = ? WHERE path = ?",
            (harness, modified.as_microsecond(), bytes(file)),
        )
    }

    /// Lists the unrecognised logs that were written since the harness's grader last changed,
    /// newest first.
    pub(super) fn latest_unrecognised(
        &self,
        harness: &str,
        limit: u32,
    ) -> Result<Vec<(Timestamp, String)>> {
        self.all(
            "SELECT modified, path FROM sources WHERE unrecognised AND harness = ?1
                 AND modified >= (SELECT coalesce(max(opened), 0) FROM epochs
                                  WHERE harness = ?1 AND epoch > 1)
                 AND modified >= (SELECT created FROM store)
             ORDER BY modified DESC LIMIT ?2",
            (harness, limit),
            |row| Ok((time(row, 0)?, path(row, 1)?.display().to_string())),
        )
    }

    /// Lists the unrecognised logs that still exist.
    pub fn unrecognised_logs(&self) -> Result<Vec<String>> {
        let logs: Vec<_> =
            self.all("SELECT path FROM sources WHERE unrecognised", [], |row| path(row, 0))?;
        Ok(logs.iter().filter(|log| log.exists()).map(|log| log.display().to_string()).collect())
    }
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

fn path(row: &Row<'_>, column: usize) -> Result<PathBuf> {
    Ok(OsStr::from_bytes(row.get_ref(column)?.as_blob()?).into())
}

fn part(row: &Row<'_>) -> Result<Part> {
    let (steps, _) = row.get_ref(11)?.as_blob()?.as_chunks();
    Ok(Part {
        path: path(row, 0)?,
        stream: row.get(1)?,
        modified: time(row, 2)?,
        harness: row.get(4)?,
        identity: Identity {
            thread: row.get(5)?,
            parent: row.get(6)?,
            segment: row.get(7)?,
            fallback: row.get(8)?,
        },
        summary: json(row, 10)?,
        steps: steps.iter().copied().map(u64::from_le_bytes).collect(),
    })
}
