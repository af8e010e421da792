//! The loop that keeps the ledger in step with the logs: look, read, grade what is due, wait.

mod review;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::Options;
use super::exports::Exports;
use super::hooks::Endings;
use super::intake::Intake;
use super::schedule::Schedule;
use super::state::State;
use super::watch::Watcher;
use crate::config::Places;
use crate::platform::systemd::Watchdog;
use crate::rpc::Error;
use crate::rpc::methods::{Ended, Finish, Finished, Judge, Synced};
use crate::store::{self, Score, SessionKey};
use review::Due;

/// How often missing folders and live logs are looked at without a hint.
const TICK: Duration = Duration::from_secs(1);
/// Hints that come this close together are handled as one.
const DEBOUNCE: Duration = Duration::from_millis(25);
/// Files or sessions in one transaction.
const BATCH: usize = 64;

pub type Answer<T> = oneshot::Sender<Result<T, Error>>;

pub enum Message {
    Hint,
    Sync(Answer<Synced>),
    Finish(Finish, Answer<Finished>),
    Ended(Ended),
    Judge(Judge, Answer<Score>),
    /// The store has sessions to grade again, such as revisions that an alarm held back.
    Revisit,
    Reload,
    Stop(anyhow::Result<()>),
}

pub struct Ingest {
    pub(super) state: Arc<State>,
    watcher: Watcher,
    pub(super) intake: Intake,
    pub(super) schedule: Schedule,
    pub(super) endings: Endings,
    exports: Exports,
    messages: mpsc::Receiver<Message>,
    places: Places,
    options: Options,
    /// Files that wait to be read.
    changed: BTreeSet<PathBuf>,
    syncs: Vec<Answer<Synced>>,
    next_pass: Instant,
    /// Only this loop feeds it, so systemd restarts us if the loop ever hangs.
    watchdog: Watchdog,
    revisiting: bool,
    reloading: bool,
    stopping: Option<anyhow::Result<()>>,
}

impl Ingest {
    pub fn new(
        state: Arc<State>,
        messages: mpsc::Receiver<Message>,
        places: Places,
        options: Options,
    ) -> anyhow::Result<Self> {
        let config = state.config();
        let watcher = Watcher::new(config.roots()?, config.scan.0, state.mailbox.clone());
        state.progress.lock().watchers = watcher.describe();
        Ok(Self {
            watcher,
            intake: Intake::default(),
            schedule: Schedule::default(),
            endings: Endings::default(),
            exports: Exports::new(places.store.clone()),
            state,
            messages,
            places,
            options,
            changed: BTreeSet::new(),
            syncs: Vec::new(),
            next_pass: Instant::now(),
            watchdog: Watchdog::new(),
            revisiting: false,
            reloading: false,
            stopping: None,
        })
    }

    pub fn run(mut self) -> anyhow::Result<()> {
        self.intake = Intake::load(&self.state)?;
        let mut last_failure = None;
        self.exports.refresh_if_stale(&self.state);
        while self.stopping.is_none() {
            if std::mem::take(&mut self.reloading) {
                self.reload();
            }
            let syncs = std::mem::take(&mut self.syncs);
            if !syncs.is_empty() {
                self.watcher.scan_soon();
                // Lesson files may have come or gone, which changes how an export spells them.
                self.state.exports_stale.store(true, Ordering::SeqCst);
            }
            self.next_pass = Instant::now() + TICK;
            let outcome = self.pass();
            self.exports.refresh_if_stale(&self.state);
            let failure = outcome.as_ref().err().map(ToString::to_string);
            match (&failure, &last_failure) {
                (Some(cause), None) => {
                    tracing::error!("the store failed, and grading waits for it: {cause}")
                }
                (None, Some(_)) => tracing::info!("the store works again"),
                _ => {}
            }
            let outcome = outcome.map_err(Error::from);
            for answer in syncs.into_iter().filter(|_| self.stopping.is_none()) {
                let _ =
                    answer.send(outcome.clone().map(|()| Synced { waiting: self.schedule.len() }));
            }
            if let (Some(due), None) = (self.schedule.next_due(), &failure) {
                self.next_pass = self.next_pass.min(due);
            }
            last_failure = failure;
            self.wait();
        }
        self.exports.refresh_if_stale(&self.state);
        self.stopping.unwrap_or(Ok(()))
    }

    fn wait(&mut self) {
        while let Some(left) = self.next_pass.checked_duration_since(Instant::now())
            && self.stopping.is_none()
        {
            if let Ok(message) = self.messages.recv_timeout(self.watchdog.allows(left)) {
                self.handle(message);
            }
            self.watchdog.feed();
        }
    }

    fn handle(&mut self, message: Message) {
        let mut delay = Duration::ZERO;
        match message {
            Message::Hint => delay = DEBOUNCE,
            Message::Sync(answer) => self.syncs.push(answer),
            Message::Finish(request, answer) => return drop(answer.send(self.finish(request))),
            Message::Judge(request, answer) => return drop(answer.send(self.judge(request))),
            Message::Ended(request) => self.endings.note(request),
            Message::Revisit => self.revisiting = true,
            Message::Reload => self.reloading = true,
            Message::Stop(outcome) => self.stopping = Some(outcome),
        }
        self.next_pass = self.next_pass.min(Instant::now() + delay);
    }

    /// Called between batches, so that a backlog delays no request. Returns whether to go on.
    fn attend(&mut self, backlog: usize) -> bool {
        self.state.progress.lock().backlog = backlog;
        while let Ok(message) = self.messages.try_recv() {
            self.handle(message);
        }
        self.watchdog.feed();
        self.stopping.is_none()
    }

    fn pass(&mut self) -> store::Result<()> {
        // Only sessions that were due before we looked are known to have stayed quiet.
        let began = Instant::now();
        if self.revisiting {
            self.intake.touched.extend(self.state.read(|ledger| ledger.pending_threads())?);
            self.revisiting = false;
        }
        self.look()?;
        while self.scan_on() {
            if !self.attend(self.changed.len()) {
                return Ok(());
            }
        }
        self.read_changed()?;
        self.follow_endings()?;

        let mut touched: Vec<_> =
            self.intake.touched.iter().map(|(key, at)| (*at, key.clone())).collect();
        touched.sort();
        let touched: Vec<SessionKey> = touched.into_iter().map(|(_, thread)| thread).collect();
        for (at, threads) in touched.chunks(BATCH).enumerate() {
            if !self.attend(touched.len() - at * BATCH) {
                return Ok(());
            }
            self.review(threads, Due::IfQuiet)?;
        }
        for sessions in self.schedule.due(began).chunks(BATCH) {
            self.review(sessions, Due::Now)?;
        }
        super::reflog::compare(&self.state.clone(), |queued| self.attend(queued))?;

        let unreadable = self.intake.unreadable.iter();
        let mut progress = self.state.progress.lock();
        progress.backlog = 0;
        progress.unreadable =
            unreadable.map(|(path, cause)| (path.display().to_string(), cause.clone())).collect();
        Ok(())
    }

    fn look(&mut self) -> store::Result<()> {
        let Self { watcher, intake, changed, schedule, state, .. } = self;
        let gone = watcher.look(&mut |found| changed.extend(intake.consider(found)));
        changed.extend(schedule.files().filter(|file| intake.has_changed(file)).cloned());
        intake.unreadable.retain(|path, _| path.exists());
        for log in gone {
            let thread = state.read(|ledger| ledger.thread_at(&log))?;
            intake.touched.extend(thread.map(|thread| (thread, jiff::Timestamp::now())));
        }
        Ok(())
    }

    /// Goes a little further with the scan, if one is under way. Returns whether there is more.
    fn scan_on(&mut self) -> bool {
        let Self { watcher, intake, changed, state, .. } = self;
        let unfinished = watcher.scan_on(&mut |found| changed.extend(intake.consider(found)));
        state.progress.lock().watchers = watcher.describe();
        unfinished
    }

    /// Scans and reads in one go, for a request that cannot be answered otherwise.
    pub(super) fn scan_now(&mut self) -> store::Result<()> {
        self.watcher.scan_soon();
        self.look()?;
        while self.scan_on() {
            self.watchdog.feed();
        }
        let config = self.state.config();
        for batch in Vec::from_iter(self.changed.iter().cloned()).chunks(BATCH) {
            self.intake.read_now(&self.state, batch.to_vec(), config.setup())?;
            self.intake.trim(&[]);
            self.watchdog.feed();
        }
        self.changed.clear();
        Ok(())
    }

    /// Reads every changed file before anything is graded, so that sessions are graded whole.
    fn read_changed(&mut self) -> store::Result<()> {
        let config = self.state.config();
        let mut batch = Vec::new();
        while !(batch.is_empty() && self.changed.is_empty())
            && self.attend(batch.len() + self.changed.len())
        {
            let room = BATCH.saturating_sub(batch.len());
            batch.extend(std::iter::from_fn(|| self.changed.pop_first()).take(room));
            match self.intake.take_turn(&self.state, &batch, config.setup()) {
                Ok(unfinished) => batch = unfinished,
                Err(error) => {
                    self.changed.extend(batch);
                    return Err(error);
                }
            }
            self.intake.trim(&batch);
        }
        Ok(())
    }

    fn reload(&mut self) {
        match self.try_reload() {
            Ok(()) => tracing::info!("reloaded the configuration"),
            Err(error) => {
                // The log file is reopened regardless, since SIGHUP may mean that it was rotated.
                if let Err(error) = self.state.journal.reopen(&self.state.config().log) {
                    tracing::error!("{error:#}");
                }
                tracing::error!("keeping the old configuration: {error:#}");
            }
        }
    }

    fn try_reload(&mut self) -> anyhow::Result<()> {
        let config = self.options.load_config(&self.places)?;
        let (roots, scan) = (config.roots()?, config.scan.0);
        self.state.journal.reopen(&config.log)?;
        self.state.adopt(config)?;
        self.intake = Intake::load(&self.state)?;
        self.watcher = Watcher::new(roots, scan, self.state.mailbox.clone());
        Ok(())
    }
}
