//! Looking after the store's file: checking it, copying it, and closing it tidily.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use rusqlite::Connection;

use super::connection::Store;
use super::transaction::Result;

/// A larger store would delay the start, so it is checked once the daemon is running.
const CHECKED_AT_START: u64 = 16 << 20;

const LEAST_ROOM: u64 = 256 << 10;

impl Store {
    /// Whether opening the store for writing checks every page of it.
    pub fn is_checked_at_start(path: &Path) -> bool {
        suspect_mark(path).exists()
            || path.metadata().is_ok_and(|file| file.len() <= CHECKED_AT_START)
    }

    /// Checks a store that is in use. Damage is noted beside it, so that the next start refuses it.
    pub fn check(path: &Path) -> anyhow::Result<Option<String>> {
        let connection = Self::open_to_read(path)?.connection;
        // Each page is read once, so a cache would only add to the daemon's memory.
        connection.pragma_update(None, "cache_size", 16)?;
        let damage = damage(&connection)?;
        if damage.is_some() {
            File::create(suspect_mark(path))?;
        }
        Ok(damage)
    }

    /// Copies the store at `path` in the format that it has.
    pub fn copy(path: &Path, target: &Path) -> anyhow::Result<()> {
        Self::open_as_it_is(path)?.0.back_up(target)
    }

    /// Writes a copy in place of `target`. It uses no temporary file, which a kill would leave
    /// behind.
    pub(super) fn back_up_over(&self, target: &Path) -> anyhow::Result<()> {
        let copy = || {
            if target.symlink_metadata().is_ok() {
                fs::remove_file(target)?;
            }
            let file = File::options().write(true).create_new(true).mode(0o600).open(target)?;
            self.connection.backup(rusqlite::MAIN_DB, target, None::<fn(_)>)?;
            file.sync_all()?;
            anyhow::Ok(File::open(std::path::absolute(target)?.with_file_name(""))?.sync_all()?)
        };
        let copied = copy();
        if copied.is_err() {
            // Part of a copy is of no use. There may be none.
            let _ = fs::remove_file(target);
        }
        copied.with_context(|| format!("cannot write the backup {}", target.display()))
    }

    /// Whether the disk under the store at `path` is too full for a few more sessions.
    pub fn lacks_room(path: &Path) -> bool {
        path.ancestors()
            .find_map(crate::platform::files::free_bytes)
            .is_some_and(|free| free < LEAST_ROOM)
    }

    /// Writes a consistent copy, whole or not at all, and never over another file.
    pub(super) fn back_up(&self, target: &Path) -> anyhow::Result<()> {
        let copy = || {
            ensure!(!target.try_exists()?, "it exists already");
            let folder = std::path::absolute(target)?.with_file_name("");
            let partial = tempfile::NamedTempFile::with_prefix_in(".banditd-backup-", &folder)?;
            self.connection.backup(rusqlite::MAIN_DB, partial.path(), None::<fn(_)>)?;
            partial.as_file().sync_all()?;
            partial.persist_noclobber(target)?;
            Ok(File::open(folder)?.sync_all()?)
        };
        copy().with_context(|| format!("cannot write the backup {}", target.display()))
    }

    pub fn path(&self) -> String {
        self.connection.path().unwrap_or_default().to_owned()
    }

    /// Moves the write-ahead log into the main file, so that the file alone is the whole store.
    /// Returns false if a reader was in the way, or the file is no longer ours.
    pub fn checkpoint(&self) -> Result<bool> {
        let is_done = |row: &rusqlite::Row<'_>| Ok(!row.get::<_, bool>(0)?);
        Ok(self.refusal.is_none()
            && self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], is_done)?)
    }
}

/// The store's path with `ending` added, and also a number if that name is taken.
pub(super) fn free_name(store: &Path, ending: &str) -> anyhow::Result<PathBuf> {
    let numbered = (1..u32::MAX).map(|number| format!("{ending}.{number}"));
    std::iter::once(ending.to_owned())
        .chain(numbered)
        .map(|ending| store.with_added_extension(ending))
        .find(|name| name.symlink_metadata().is_err())
        .context("no name is free for a backup")
}

pub(super) fn refuse_damage(connection: &Connection, path: &Path) -> anyhow::Result<()> {
    if let Some(damage) = damage(connection)? {
        anyhow::bail!(
            "it is corrupt ({damage}); restore a backup, or move it away to start afresh"
        );
    }
    // There is usually no mark to remove.
    let _ = fs::remove_file(suspect_mark(path));
    Ok(())
}

fn damage(connection: &Connection) -> Result<Option<String>> {
    match connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0)) {
        Ok(finding) => Ok((finding != "ok").then(|| finding.replace('\n', " "))),
        Err(error) if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseCorrupt) => {
            Ok(Some(error.to_string()))
        }
        Err(error) => Err(error),
    }
}

fn suspect_mark(path: &Path) -> PathBuf {
    path.with_added_extension("suspect")
}
