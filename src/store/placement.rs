//! Notices when the store's files are deleted or replaced under their writer.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::transaction::Result;
use crate::util::files::{FileId, Stamp};

/// The first pages hold the store's size and when it was made.
const HEAD_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mishap {
    Deleted,
    LogDeleted,
    Replaced,
    /// Another file was copied over it, so what it held is gone.
    Overwritten,
}

pub(super) struct Placement {
    pub path: PathBuf,
    id: Option<FileId>,
    /// The write-ahead log and its index.
    logs: [(PathBuf, Option<FileId>); 2],
    /// This must not be closed before the connection, since that would drop SQLite's locks.
    file: File,
    stamp: Option<Stamp>,
    head: u64,
    /// These figures change when another program commits or checkpoints.
    activity: [i64; 3],
}

impl Placement {
    pub(super) fn of(path: &Path, connection: &Connection) -> anyhow::Result<Self> {
        let path = path.canonicalize()?;
        let logs = ["-wal", "-shm"].map(|suffix| {
            let log = crate::util::files::with_suffix(&path, suffix);
            (log.clone(), FileId::at(&log))
        });
        let id = FileId::at(&path);
        let file = File::open(&path)?;
        let mut placement = Self { path, id, logs, file, stamp: None, head: 0, activity: [0; 3] };
        placement.is_overwritten(connection);
        Ok(placement)
    }

    /// Whether the file's content has changed since the last call, and not through SQLite.
    pub(super) fn is_overwritten(&mut self, connection: &Connection) -> bool {
        let head = self.head;
        let stamp = self.file.metadata().ok().map(|it| Stamp::of(&it));
        if std::mem::replace(&mut self.stamp, stamp) != stamp {
            let mut bytes = vec![0; HEAD_BYTES];
            let length = self.file.read_at(&mut bytes, 0).unwrap_or(0);
            self.head = crate::util::hash::of_bytes(&bytes[..length]);
        }
        let now = activity(connection).unwrap_or(self.activity);
        std::mem::replace(&mut self.activity, now) == now && head != self.head
    }

    pub(super) fn mishap(&mut self, connection: &Connection) -> Option<Mishap> {
        match FileId::at(&self.path) {
            None => Some(Mishap::Deleted),
            id if id != self.id => Some(Mishap::Replaced),
            _ if self.is_overwritten(connection) => Some(Mishap::Overwritten),
            _ => self
                .logs
                .iter()
                .any(|(log, id)| FileId::at(log) != *id)
                .then_some(Mishap::LogDeleted),
        }
    }

    /// Removes our write-ahead log, which SQLite would apply to whatever file has the store's name.
    pub(super) fn remove_own_logs(&self) {
        for (log, _) in self.logs.iter().filter(|(log, id)| FileId::at(log) == *id) {
            // They are usually gone already.
            let _ = fs::remove_file(log);
        }
    }
}

fn activity(connection: &Connection) -> Result<[i64; 3]> {
    let version = connection.pragma_query_value(None, "data_version", |row| row.get(0))?;
    connection
        .query_row("PRAGMA wal_checkpoint(NOOP)", [], |row| Ok([version, row.get(1)?, row.get(2)?]))
}
