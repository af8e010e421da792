//! Reads another program's database without changing or leaving a file, or making it wait.
//!
//! Even a read-only connection makes a `-wal` and a `-shm` if they are missing, and writes to the
//! latter. So how it is opened depends on which of them are there.
//! If the program exits during a read, its `-wal` stays until the next time that it exits.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, OpenFlags};

use crate::platform::files::{lock_shared, open_regular};
use crate::sessions::source::head::OPEN_FILE_LOCK;
use crate::util::files::with_suffix;
use crate::util::hash;

const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
/// A database is treated as still changing for this long, because a commit becomes visible a moment
/// after its write, and two writes may share one modification time.
const SETTLING: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    /// There is no write-ahead log, so only the main file is read. This takes no lock.
    MainFile,
    /// The database is opened as an ordinary reader beside its writers.
    Shared,
    /// The write-ahead log lacks its index, as in a copy, so the index is built in memory. This
    /// takes no lock.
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
    let _guard = OPEN_FILE_LOCK.lock();
    let path = path.canonicalize()?;
    let file = open_regular(&path)?;
    let has_log = || with_suffix(&path, "-wal").metadata().is_ok_and(|log| log.len() > 0);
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
    if !is_whole {
        return Ok(None);
    }
    result.map(Some).map_err(io::Error::other)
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

/// Hashes the metadata of a database and its write-ahead log. Returns 0 while they are too new to
/// rely on.
pub fn stamp(path: &Path) -> io::Result<u64> {
    let files = files(&path.canonicalize()?)?;
    let is_new = |file: &Metadata| {
        file.modified().is_ok_and(|at| at.elapsed().is_ok_and(|age| age < SETTLING))
    };
    Ok(if files.iter().any(is_new) { 0 } else { fingerprint(&files) })
}

fn files(path: &Path) -> io::Result<Vec<Metadata>> {
    let mut files = vec![path.metadata()?];
    if let Ok(log) = with_suffix(path, "-wal").metadata() {
        files.push(log);
    }
    Ok(files)
}

/// Hashes the files' metadata. The change time is left out, because SQLite run as root moves it by
/// setting a log's owner.
fn fingerprint(files: &[Metadata]) -> u64 {
    let facts = files.iter().flat_map(|file| {
        [file.ino(), file.size(), file.mtime().cast_unsigned(), file.mtime_nsec().cast_unsigned()]
    });
    hash::of_bytes(&Vec::from_iter(facts.flat_map(u64::to_le_bytes)))
}
