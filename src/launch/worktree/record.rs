//! The file that tells a later launch what to do with a worktree whose launcher was killed.
//!
//! Its launcher holds a lock on it, so it cannot be replaced. Each change is a further line of
//! JSON, and the last whole line counts.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub const EXTENSION: &str = "record";

#[derive(Serialize, Deserialize)]
pub struct State {
    pub branch: String,
    /// The commit that the branch began at.
    pub base: String,
    pub stage: Stage,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// No agent has been there yet.
    Preparing,
    /// The worktree may hold work that is not committed.
    Working(Start),
    /// All that is written from now on is the check's.
    Saved { tip: String, is_complete: bool },
}

/// What the worktree held when the agent began.
#[derive(Clone, Serialize, Deserialize)]
pub struct Start {
    /// The tree that the set-up left, if there was one.
    pub after_setup: Option<String>,
    /// A hash of what lay uncommitted in submodules.
    pub in_submodules: u64,
}

pub struct Record {
    path: PathBuf,
    file: File,
    pub state: State,
}

impl Record {
    /// The caller holds the project's lock, so that nobody claims the file before it is locked.
    pub fn create(path: PathBuf, state: State) -> io::Result<Self> {
        let file = File::options().append(true).create_new(true).open(&path)?;
        file.lock()?;
        let record = Self { path, file, state };
        record.write()?;
        Ok(record)
    }

    /// Takes over a record, unless its launcher is alive. The caller holds the project's lock.
    pub fn claim(path: &Path) -> io::Result<Option<Self>> {
        let file = match File::options().read(true).append(true).open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        match file.try_lock() {
            Ok(()) if path.exists() => {}
            Ok(()) | Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(error),
        }
        let text = io::read_to_string(&file)?;
        match text.lines().rev().find_map(|line| serde_json::from_str(line).ok()) {
            Some(state) => Ok(Some(Self { path: path.to_owned(), file, state })),
            // Its launcher was killed before it had made anything.
            None => fs::remove_file(path).map(|()| None),
        }
    }

    pub fn enter(&mut self, stage: Stage) -> io::Result<()> {
        self.state.stage = stage;
        self.write()?;
        // After a power cut, a worktree that seemed unused would be removed with its work.
        if matches!(self.state.stage, Stage::Working(_)) { self.file.sync_data() } else { Ok(()) }
    }

    pub fn remove(self) -> io::Result<()> {
        fs::remove_file(&self.path)
    }

    /// The line break comes first, in case the line before was cut off.
    fn write(&self) -> io::Result<()> {
        (&self.file).write_all(format!("\n{}", serde_json::to_string(&self.state)?).as_bytes())
    }
}
