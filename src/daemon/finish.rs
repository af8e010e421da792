//! `finish` and `judge`, which name a session: finds it and brings all its files up to date.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::alarms;
use super::ingest::Ingest;
use super::selections::{self, Claim};
use super::verdict::Stored;
use crate::rpc::Error;
use crate::rpc::methods::{Finish, Finished, Judge};
use crate::sessions::Part;
use crate::sessions::harness;
use crate::sessions::source::{self as logs, Found, Reading, is_named_like_log, relatives, walk};
use crate::store::{self, Durability, Score, SessionKey};

/// The judge of a score that names none.
const CALLER: &str = "caller";

impl Ingest {
    pub(super) fn finish(&mut self, request: Finish) -> Result<Finished, Error> {
        let claim = Claim::look_up(&self.state, &request.selection)?;
        let key = self.locate(request.log.as_deref(), request.session.as_deref())?;
        let mut report = claim.into_report(&key)?;
        report.category = request.category.map(|name| name.0);
        report.lessons.extend(request.lessons.into_iter().map(|name| name.0));
        let entry = self.settle_now(&key, Some(report), Durability::Synced)?.ok_or_else(orphan)?;
        if let Some(score) = request.judge {
            let score =
                Score { judge: CALLER.to_owned(), prompt: None, score: score.0, reason: None };
            self.state
                .write(Durability::Synced, |write| alarms::record_score(write, &key, score))?;
        }
        // Amid a backlog, the sessions that account for a commit may not have been read yet.
        if self.state.progress.lock().backlog == 0 {
            super::reflog::compare(&self.state, |_| true)?;
        }
        let mismatch = selections::mismatch(&self.state.config(), &entry);
        if let Some(mismatch) = &mismatch {
            tracing::warn!("{} {}: {mismatch}", key.harness, key.session);
        }
        Ok(Finished { entry, mismatch })
    }

    /// A score may arrive before its session is due; it is weighed once there is a grade.
    pub(super) fn judge(&mut self, request: Judge) -> Result<Score, Error> {
        let key = self.locate(request.log.as_deref(), request.session.as_deref())?;
        let score = Score {
            judge: request.judge.map_or(CALLER.to_owned(), |name| name.0),
            prompt: request.prompt.map(|name| name.0),
            score: request.score.0,
            reason: request.reason,
        };
        self.state.write(Durability::Synced, |write| {
            Stored::load(write.ledger, key.clone())?.list_as_live(write)?;
            write.ledger.entry(&key)?.ok_or_else(orphan)?;
            alarms::record_score(write, &key, score.clone())?;
            Ok(score)
        })
    }

    fn locate(&mut self, log: Option<&Path>, session: Option<&str>) -> Result<SessionKey, Error> {
        let thread = match (log, session) {
            (Some(log), None) => self.thread_at(log)?,
            (None, Some(session)) => self.thread_named(session)?,
            _ => return Err(Error::parameter("log", "give exactly one of `log` and `session`")),
        };
        Ok(self.catch_up(&thread)?)
    }

    pub(super) fn thread_at(&mut self, log: &Path) -> Result<SessionKey, Error> {
        let refuse = |cause: &str| Error::parameter("log", format!("{}: {cause}", log.display()));
        if log.is_relative() {
            return Err(refuse("the path must be absolute"));
        }
        let mut files = logs_at(&logs::absolute(log));
        self.read_if_changed(files.clone())?;
        // The store remembers what a path last held, which may be an earlier run than the caller's.
        let config = self.state.config();
        files.retain(|file| !matches!(Reading::start(file, config.setup()), Ok(None)));
        let threads = self.state.read(|ledger| {
            files
                .iter()
                .filter_map(|file| ledger.thread_at(file).transpose())
                .collect::<store::Result<BTreeSet<_>>>()
        })?;
        let mut threads = threads.into_iter();
        match (threads.next(), threads.next()) {
            (Some(thread), None) => Ok(thread),
            (Some(_), Some(_)) => Err(refuse("the folder holds more than one session")),
            (None, _) => Err(match (log.metadata(), self.intake.unreadable.get(log)) {
                (Err(error), _) => refuse(&error.to_string()),
                (_, Some(cause)) => refuse(cause),
                _ => refuse("it holds no session of a harness that banditd can read"),
            }),
        }
    }

    fn thread_named(&mut self, session: &str) -> Result<SessionKey, Error> {
        let mut threads = self.state.read(|ledger| ledger.threads_named(session))?;
        if threads.is_empty() {
            self.scan_now()?;
            threads = self.state.read(|ledger| ledger.threads_named(session))?;
        }
        match (threads.pop(), threads.is_empty()) {
            (Some(thread), true) => Ok(thread),
            (Some(_), false) => {
                Err(Error::parameter("session", "two harnesses use this id; give `log`"))
            }
            (None, _) => {
                Err(Error::parameter("session", format!("no log of {session:?} was found")))
            }
        }
    }

    /// Reads what the session's files hold by now, without waiting for file events.
    pub(super) fn catch_up(&mut self, thread: &SessionKey) -> store::Result<SessionKey> {
        let config = self.state.config();
        let parts = self.state.read(|ledger| ledger.parts(&ledger.root_of(thread)?))?;
        let seeds: Vec<&Part> = parts.iter().collect();
        let mut files =
            relatives(&seeds, config.setup(), |path, stamp| self.intake.is_current(path, stamp));
        files.extend(parts.into_iter().map(|part| part.path));
        self.read_if_changed(files)?;
        self.state.read(|ledger| ledger.root_of(thread))
    }

    fn read_if_changed(&mut self, files: Vec<PathBuf>) -> store::Result<()> {
        let changed: BTreeSet<_> =
            files.into_iter().filter(|file| self.intake.has_changed(file)).collect();
        self.intake.read_now(
            &self.state,
            changed.into_iter().collect(),
            self.state.config().setup(),
        )
    }
}

fn orphan() -> Error {
    Error::parameter("log", "it is a sub-agent's, and its parent's log cannot be found")
}

/// The path itself, or the logs directly in it: gptme's hook names a session's folder.
fn logs_at(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.to_owned()];
    }
    let is_log = |path: &Path, is_folder: bool| {
        !is_folder && is_named_like_log(path) && !harness::is_side_file(path)
    };
    let mut logs = Vec::new();
    walk(path, is_log, |found| {
        if let Found::File(log, _) = found {
            logs.push(log);
        }
    });
    logs
}
