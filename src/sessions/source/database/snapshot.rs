//! Reads another program's database without changing or leaving a file, or making it wait.
//!
//! Even a read-only connection makes a `-wal` and a `-shm` if they are missing, and writes to the
//! latter. So how it is opened depends on which of them are there.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, OpenFlags};

use crate::platform::files::{lock_shared, open_regular};
use crate::sessions::source::head::LOOKING;
use crate::util::files::with_suffix;

const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
/// A commit shows a moment after its write, and two writes may share one time of modification.
const SETTLING: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    /// All is in the main file. This takes no lock.
    MainFile,
    /// As one more reader beside the writers.
    Shared,
    /// A copy that lacks the log's index, which is then built in memory. This takes no lock.
    Unindexed,
}

impl Access {
    fn parameters(self) -> &'static str {
        match self {
            Self::MainFile => "immutable=1",
            Self::Shared => "readonly_shm=1",
            Self::Unindexed => "vfs=unix-none",
        }
    }
}

/// Runs `query` in one transaction. `None` means that a writer came, and what was read may be torn.
pub fn read<T>(
    path: &Path,
    query: impl FnOnce(&Connection) -> rusqlite::Result<T>,
) -> io::Result<Option<T>> {
    let (_alone, path) = (LOOKING.lock(), path.canonicalize()?);
    let (file, has_log) = (open_regular(&path)?, || {
        with_suffix(&path, "-wal").metadata().is_ok_and(|log| log.len() > 0)
    });
    if has_log() {
        // A writer that closes now then leaves its log, and SQLite need not make a new one for us.
        lock_shared(&file, BUSY_TIMEOUT)?;
    }
    let before = fingerprint(&files(&path)?);
    let access = match (has_log(), with_suffix(&path, "-shm").exists()) {
        (false, _) => Access::MainFile,
        (true, true) => Access::Shared,
        (true, false) => Access::Unindexed,
    };
    let result = open(&path, access).and_then(|database| query(&database));
    let is_whole = access == Access::Shared || before == fingerprint(&files(&path)?);
    is_whole.then(|| result.map_err(io::Error::other)).transpose()
}

fn open(path: &Path, access: Access) -> rusqlite::Result<Connection> {
    let name = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let uri = format!("file:{name}?mode=ro&{}", access.parameters());
    let database = Connection::open_with_flags(
        uri,
        OpenFlags::SQLITE_OPEN_READ_ONLY
            | OpenFlags::SQLITE_OPEN_URI
            | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    database.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    database.busy_timeout(BUSY_TIMEOUT)?;
    if access == Access::Unindexed {
        database.pragma_update(None, "locking_mode", "exclusive")?;
    }
    database.execute_batch("BEGIN")?;
    Ok(database)
}

/// What `stat` says of a database and its log. It is 0 while they are too new to go by.
pub fn stamp(path: &Path) -> io::Result<u64> {
    let files = files(&path.canonicalize()?)?;
    let is_new = |file: &Metadata| {
        file.modified().is_ok_and(|at| at.elapsed().is_ok_and(|age| age < SETTLING))
    };
    Ok(if files.iter().any(is_new) { 0 } else { fingerprint(&files) })
}

fn files(path: &Path) -> io::Result<Vec<Metadata>> {
    Ok([path.metadata()?].into_iter().chain(with_suffix(path, "-wal").metadata().ok()).collect())
}

/// Without the time of change, which moves when SQLite, run by root, sets a log's owner anew.
fn fingerprint(files: &[Metadata]) -> u64 {
    let facts = files.iter().flat_map(|file| {
        [file.ino(), file.size(), file.mtime().cast_unsigned(), file.mtime_nsec().cast_unsigned()]
    });
    crate::util::hash::of_bytes(&Vec::from_iter(facts.flat_map(u64::to_le_bytes)))
}
