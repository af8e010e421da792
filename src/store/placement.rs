//! Notices when the store's files are deleted or replaced under their writer, and saves what it holds.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use jiff::Timestamp;
use rusqlite::Connection;
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;

use super::{Result, Store};
use crate::util::files::{FileId, Stamp};

/// The first pages hold the store's size and when it was made.
const HEAD_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mishap {
    Deleted,
    LogDeleted,
    Replaced,
    /// Another file was copied over it, so what it held is gone.
    Overwritten,
}

pub(super) struct Placement {
    path: PathBuf,
    id: Option<FileId>,
    /// The write-ahead log and its index.
    logs: [(PathBuf, Option<FileId>); 2],
    /// Never closed before the connection, which would drop SQLite's locks.
    file: File,
    stamp: Option<Stamp>,
    head: u64,
    /// It changes when another program commits or checkpoints.
    activity: [i64; 3],
}

impl Placement {
    pub(super) fn of(path: &Path, connection: &Connection) -> anyhow::Result<Self> {
        let path = path.canonicalize()?;
        let logs = ["-wal", "-shm"].map(|suffix| {
            let log = crate::util::files::with_suffix(&path, suffix);
            (log.clone(), FileId::at(&log))
        });
        let (id, file) = (FileId::at(&path), File::open(&path)?);
        let mut placement = Self { path, id, logs, file, stamp: None, head: 0, activity: [0; 3] };
        placement.is_overwritten(connection);
        Ok(placement)
    }

    /// Whether the file's content has changed since the last call, and not through SQLite.
    pub(super) fn is_overwritten(&mut self, connection: &Connection) -> bool {
        let (head, stamp) = (self.head, self.file.metadata().ok().map(|it| Stamp::of(&it)));
        if std::mem::replace(&mut self.stamp, stamp) != stamp {
            let mut bytes = vec![0; HEAD_BYTES];
            let length = self.file.read_at(&mut bytes, 0).unwrap_or(0);
            self.head = crate::util::hash::of_bytes(&bytes[..length]);
        }
        let now = activity(connection).unwrap_or(self.activity);
        std::mem::replace(&mut self.activity, now) == now && head != self.head
    }

    fn mishap(&mut self, connection: &Connection) -> Option<Mishap> {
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

    /// SQLite would apply them to whatever file has the store's name.
    fn remove_own_logs(&self) {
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

impl Store {
    /// Sees that what is written next will be found at the store's path. A deleted store is put
    /// back. Once another file is there, all writes are refused. `reader` gives the process's other
    /// connection.
    pub fn keep_in_place<R: std::ops::DerefMut<Target = Self>>(
        &mut self,
        reader: impl FnOnce() -> R,
    ) -> Result<()> {
        let Some(mut placement) = self.placement.take() else { return Ok(()) };
        let mishap = placement.mishap(&self.connection);
        let (path, shown) = (placement.path.clone(), placement.path.display().to_string());
        let saved = mishap.map(|mishap| self.save(&placement, mishap)).transpose();
        let (Some(mishap), Ok(copy)) = (mishap, &saved) else {
            self.placement = Some(placement);
            return saved.map(drop).map_err(|error| {
                self.fail(format!("{shown} is gone, and cannot be saved: {error:#}"))
            });
        };
        let advice = match (mishap, copy.clone().flatten()) {
            (Mishap::Replaced, Some(copy)) => {
                format!("what it held is saved as {}", copy.display())
            }
            (Mishap::Replaced | Mishap::Overwritten, _) => "what it held is lost".to_owned(),
            (Mishap::Deleted | Mishap::LogDeleted, _) => {
                match self.reopen(&mut reader(), placement, &path) {
                    Ok(()) => {
                        tracing::warn!(
                            "files of the store {shown} were deleted, and have been put back"
                        );
                        return Ok(());
                    }
                    Err(error) => format!("{error:#}"),
                }
            }
        };
        self.refusal = Some(format!(
            "the store {shown} was changed under the running daemon, which writes nothing until it is restarted; {advice}"
        ));
        Ok(())
    }

    /// Returns where the copy went, if the store's own path is taken.
    fn save(&self, placement: &Placement, mishap: Mishap) -> anyhow::Result<Option<PathBuf>> {
        if mishap == Mishap::LogDeleted {
            ensure!(self.checkpoint()?, "another program is reading it");
            return Ok(None);
        }
        self.connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        placement.remove_own_logs();
        match mishap {
            Mishap::Deleted => {
                // If the file was only moved, this makes it whole where it is now.
                let _ = self.checkpoint();
                super::open::make_folder_for(&placement.path)?;
                self.back_up(&placement.path).map(|()| None)
            }
            Mishap::Replaced => {
                let copy = super::file::free_name(&placement.path, "displaced")?;
                self.back_up(&copy)?;
                Ok(Some(copy))
            }
            Mishap::Overwritten | Mishap::LogDeleted => Ok(None),
        }
    }

    /// A process's connections to one file share their state, so all must close before any opens.
    fn reopen(&mut self, reader: &mut Self, old: Placement, path: &Path) -> anyhow::Result<()> {
        (reader.connection, self.connection) =
            (Connection::open_in_memory()?, Connection::open_in_memory()?);
        drop((old, self.lock.take()));
        let address = self.address.take();
        *self = Self::open(path, Timestamp::now())?;
        *reader = Self::open_to_read(path)?;
        Ok(address.map_or(Ok(()), |address| self.leave_address(address))?)
    }
}
