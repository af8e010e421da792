//! Opening, locking and migrating the store.

use std::ffi::OsStr;
use std::fs::{DirBuilder, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use jiff::Timestamp;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use super::connection::{BUSY_TIMEOUT, Durability, Store};
use super::file::free_name;
use super::placement::Placement;

/// Entry `n` takes a store from format `n` to `n + 1`. Released entries never change.
const MIGRATIONS: &[&str] = &[
    concat!(
        include_str!("migrations/1/ledger.sql"),
        include_str!("migrations/1/alarms.sql"),
        include_str!("migrations/1/reflog.sql"),
        include_str!("migrations/1/judge_queue.sql"),
        include_str!("migrations/1/selecting.sql"),
        include_str!("migrations/1/imports.sql"),
    ),
    concat!(
        include_str!("migrations/2/sessions.sql"),
        include_str!("migrations/2/observations.sql"),
        include_str!("migrations/2/sources.sql"),
        include_str!("migrations/2/outcomes.sql"),
        include_str!("migrations/2/operating.sql"),
        include_str!("migrations/2/upkeep.sql"),
    ),
    concat!(include_str!("migrations/3/outcomes.sql"), include_str!("migrations/3/runs.sql")),
    concat!(
        include_str!("migrations/4/tasks.sql"),
        include_str!("migrations/4/lessons.sql"),
        include_str!("migrations/4/accounts.sql")
    ),
];
/// "BNDT", so that another program's database is never mistaken for ours.
const APPLICATION_ID: i32 = 0x424e_4454;

impl Store {
    /// Opens the store for writing, as its only writer, and creates or migrates it if need be.
    pub fn open(path: &Path, now: Timestamp) -> anyhow::Result<Self> {
        let open = || {
            let lock = lock(path)?;
            let is_checked = Self::is_checked_at_start(path);
            let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            // Closing must not write to a store that we refuse.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            let format = format(&connection)?;
            if is_checked {
                super::file::refuse_damage(&connection, path)?;
            }
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
            std::fs::set_permissions(path, Permissions::from_mode(0o600))?;
            let mode: String =
                connection
                    .pragma_update_and_check(None, "journal_mode", "WAL", |row| row.get(0))?;
            ensure!(mode == "wal", "its file system cannot hold a write-ahead log");
            connection
                .execute_batch("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8388608")?;
            let mut store = Self { lock: Some(lock), ..Self::over(connection, Durability::Synced) };
            if format < MIGRATIONS.len() {
                store.migrate(path, format, now)?;
            }
            store.connection.pragma_update(None, "foreign_keys", true)?;
            store.read(|store| store.origin())?;
            store.placement = Some(Placement::of(path, &store.connection)?);
            anyhow::Ok(store)
        };
        open().with_context(|| format!("cannot open the store {}", path.display()))
    }

    /// As [`Self::open_to_read`], but `None` if no daemon has created the store yet.
    pub fn open_if_present(path: &Path) -> anyhow::Result<Option<Self>> {
        let is_absent = matches!(path.try_exists(), Ok(false));
        (!is_absent).then(|| Self::open_to_read(path)).transpose()
    }

    /// Opens the store for reading, whether or not a daemon is using it.
    pub fn open_to_read(path: &Path) -> anyhow::Result<Self> {
        let (mut store, format) = Self::open_as_it_is(path)?;
        if format < MIGRATIONS.len() {
            store.connection = upgraded_copy(&store.connection, format)
                .with_context(|| format!("cannot read the older store {}", path.display()))?;
        }
        Ok(store)
    }

    pub(super) fn open_as_it_is(path: &Path) -> anyhow::Result<(Self, usize)> {
        let open = || {
            ensure!(path.try_exists()?, "it does not exist yet; `banditd run` creates it");
            let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            let format = format(&connection)?;
            ensure!(format > 0, "it is empty; `banditd run` sets it up");
            Ok((Self::over(connection, Durability::Derived), format))
        };
        open().with_context(|| format!("cannot open the store {}", path.display()))
    }

    /// Upgrades the store, and leaves a backup beside it that an older release can still open.
    ///
    /// The backup gets its lasting name only once the upgrade has succeeded. Until then each
    /// attempt replaces the copy of the last one, so a daemon that keeps failing fills no disk.
    fn migrate(&mut self, path: &Path, format: usize, now: Timestamp) -> anyhow::Result<()> {
        let is_new = format == 0;
        let pending = path.with_added_extension(format!("format-{format}.pending.bak"));
        if !is_new {
            self.back_up_over(&pending)?;
        }
        migrate(&mut self.connection, format, now)
            .context("cannot upgrade it, and left it as it was")?;
        if !is_new {
            let named = free_name(path, &format!("format-{format}.bak"))?;
            let backup = if std::fs::rename(&pending, &named).is_ok() { named } else { pending };
            tracing::info!("upgraded the store; the old one is kept as {}", backup.display());
        }
        // Without room for this the store is only larger than it need be.
        let _ = self.connection.execute_batch("VACUUM");
        Ok(())
    }

    /// Notes in the lock file where this writer can be reached.
    pub fn leave_address(&mut self, address: PathBuf) -> io::Result<()> {
        let address = self.address.insert(address);
        let Some(mut lock) = self.lock.as_ref() else { return Ok(()) };
        lock.set_len(0)?;
        lock.write_all(address.as_os_str().as_bytes())
    }

    /// Where the latest writer of the store at `path` could be reached.
    pub fn address(path: &Path) -> Option<PathBuf> {
        let note = std::fs::read(lock_file(path).ok()?).ok()?;
        Some(OsStr::from_bytes(&note).into())
    }
}

pub(super) fn make_folder_for(store: &Path) -> io::Result<()> {
    store
        .parent()
        .map_or(Ok(()), |folder| DirBuilder::new().recursive(true).mode(0o700).create(folder))
}

fn lock_file(store: &Path) -> io::Result<PathBuf> {
    Ok(store.canonicalize()?.with_added_extension("lock"))
}

/// The lock is a file of its own, since closing any handle on the database would drop SQLite's.
fn lock(path: &Path) -> anyhow::Result<File> {
    let private = |path: &Path| File::options().append(true).create(true).mode(0o600).open(path);
    make_folder_for(path)?;
    private(path)?;
    let lock = private(&lock_file(path)?)?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => bail!("another banditd is already running on it"),
        Err(TryLockError::Error(error)) => Err(error).context("cannot lock it"),
    }
}

fn connect(path: &Path, access: OpenFlags) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(96);
    Ok(connection)
}

fn format(connection: &Connection) -> anyhow::Result<usize> {
    let (application, format, tables): (i32, usize, usize) = connection.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    let is_blank = format == 0 && tables == 0;
    ensure!(is_blank || application == APPLICATION_ID, "it is not a banditd store");
    ensure!(
        format <= MIGRATIONS.len(),
        "a newer banditd wrote it (format {format}; this version reads up to {})",
        MIGRATIONS.len()
    );
    Ok(format)
}

/// Only a writer may upgrade a store, so a command that reads an older one upgrades a copy.
fn upgraded_copy(older: &Connection, format: usize) -> rusqlite::Result<Connection> {
    // An empty name is a temporary file that SQLite removes.
    let mut copy = Connection::open("")?;
    rusqlite::backup::Backup::new(older, &mut copy)?.step(-1)?;
    migrate(&mut copy, format, Timestamp::UNIX_EPOCH)?;
    Ok(copy)
}

fn migrate(connection: &mut Connection, format: usize, now: Timestamp) -> rusqlite::Result<()> {
    // A table is changed by making it anew, which must not cascade.
    connection.pragma_update(None, "foreign_keys", false)?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for migration in &MIGRATIONS[format..] {
        transaction.execute_batch(migration)?;
    }
    if format == 0 {
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.execute(
            "INSERT INTO store (created, backfill) VALUES (?, FALSE)",
            [now.as_microsecond()],
        )?;
    }
    transaction.pragma_update(None, "user_version", MIGRATIONS.len())?;
    transaction.commit()
}
