//! What the daemon's threads share.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard, RwLock};
use tokio::sync::broadcast;

use super::commit::{Commit, Effects};
use super::job_queue::JobQueue;
use super::lesson_index::LessonIndex;
use super::log::Log;
use super::messages::Message;
use super::on_alarm;
use super::selections::Recorder;
use super::snapshot::Snapshot;
use crate::config::Config;
use crate::ledger::{Alarm, Event, FleetProblem};
use crate::platform::systemd::Watchdog;
use crate::policy::availability::Availability;
use crate::policy::{self, Evidence, lessons};
use crate::queries::health::{Health, Part};
use crate::queries::status::Watched;
use crate::rpc::{Notice, Stamped};
use crate::runs::{self, Attempts, OpenAttempts};
use crate::store::{self, Durability, Store, Transaction};
use crate::util::text::count;

/// A subscriber that falls further behind than this is told how many events it missed.
const NOTICE_BACKLOG: usize = 1024;
/// Longer than any thread waits to try again, so that a small write does not hide a failing large one.
const RETRY_AFTER: Duration = Duration::from_secs(2);

const SHORT_WAIT: Duration = Duration::from_millis(100);

pub struct State {
    store: Mutex<Store>,
    /// A second connection, so that reading never waits for a write.
    reader: Mutex<Store>,
    /// It is published after each commit, so that `select` never waits for the store.
    snapshot: RwLock<Arc<Snapshot>>,
    pub open_attempts: Mutex<OpenAttempts>,
    pub started_at: Instant,
    pub progress: Mutex<Progress>,
    /// Why the latest write failed, and when. It is a copy, so that `ping` never waits for the store.
    store_failure: Mutex<Option<(String, Instant)>>,
    pub log: Log,
    pub jobs: JobQueue,
    pub notices: broadcast::Sender<Arc<Stamped>>,
    pub mailbox: mpsc::Sender<Message>,
    /// Only the ingest thread and the job that it waits for feed it, so a hang there restarts us.
    pub watchdog: Watchdog,
    pub started: Timestamp,
    pub store_path: String,
    pub selections: Recorder,
    pub lessons: LessonIndex,
    /// Held while the fleet is reviewed.
    pub fleet_review: Mutex<()>,
    /// Something was committed since then.
    pub fleet_stale: AtomicBool,
    /// The evidence or the configuration has changed since the exports were written.
    pub exports_stale: AtomicBool,
}

/// How the ingest thread is getting on.
#[derive(Clone, Default)]
pub struct Progress {
    pub watchers: Vec<Watched>,
    pub backlog: usize,
    pub unreadable: BTreeMap<String, String>,
    /// Why its latest pass failed.
    pub failure: Option<String>,
    /// Why the configuration was last refused.
    pub bad_config: Option<String>,
}

/// What memory needs of a transaction. It is read before the commit, so that nothing can fail in between.
struct Reloaded {
    evidence: Option<policy::Snapshot>,
    lesson_runs: Option<lessons::Runs>,
    fixes: BTreeMap<String, u64>,
    alarms: Vec<Alarm>,
    fleet_problems: Vec<FleetProblem>,
    availability: Option<Availability>,
}

impl State {
    pub fn new(
        store: Store,
        reader: Store,
        config: Config,
        log: Log,
        mailbox: mpsc::Sender<Message>,
    ) -> store::Result<Self> {
        let stored = store.read(|store| store.snapshot(config.names()))?;
        let mut snapshot = Snapshot::default();
        snapshot.config = Arc::new(config.clone());
        snapshot.set_evidence(Evidence::new(stored, config.names()));
        let state = Self {
            snapshot: RwLock::new(Arc::new(snapshot)),
            selections: Recorder::new(store.read(|store| store.last_selection_id())?),
            store_path: store.path(),
            store: Mutex::new(store),
            reader: Mutex::new(reader),
            progress: Mutex::default(),
            store_failure: Mutex::default(),
            open_attempts: Mutex::default(),
            lessons: LessonIndex::default(),
            fleet_review: Mutex::default(),
            fleet_stale: AtomicBool::default(),
            log,
            jobs: JobQueue::default(),
            notices: broadcast::Sender::new(NOTICE_BACKLOG),
            mailbox,
            watchdog: Watchdog::new(),
            started: Timestamp::now(),
            started_at: Instant::now(),
            exports_stale: AtomicBool::default(),
        };
        state.adopt(config)?;
        Ok(state)
    }

    /// A message is lost only when the daemon is stopping, and then nothing depends on it.
    pub fn tell(&self, message: Message) {
        let _ = self.mailbox.send(message);
    }

    pub fn close(&self) -> store::Result<()> {
        self.flush_selections(Durability::Synced)?;
        self.check_store()?;
        self.store.lock().checkpoint().map(drop)
    }

    /// Sees that the store is in its place and, a while after a failure, whether it works again.
    pub fn check_store(&self) -> store::Result<()> {
        let failed = self.store_failure.lock().as_ref().map(|(_, at)| at.elapsed());
        if failed.is_some_and(|since| since > RETRY_AFTER) {
            return self.write(Durability::Derived, |commit| commit.store.try_writing());
        }
        let mut store = self.store.lock();
        let placed = store.keep_in_place(|| self.reader.lock());
        *self.store_failure.lock() = store.failure();
        placed
    }

    pub fn health(&self) -> Health {
        let progress = self.progress.lock();
        let failure =
            self.store_failure.lock().clone().map(|(cause, _)| cause).or(progress.failure.clone());
        let unreadable = progress.unreadable.first_key_value().map(|(path, cause)| {
            format!(
                "cannot read {}, such as {path}: {cause}",
                count(progress.unreadable.len() as u64, "path")
            )
        });
        Health::default()
            .with(Part::Config, progress.bad_config.clone())
            .with(Part::Store, failure.map(|cause| format!("the store takes no writes: {cause}")))
            .with_disk(&self.store_path, Store::lacks_room(self.store_path.as_ref()))
            .with(Part::Logs, unreadable)
            .with(Part::Jobs, self.jobs.problem())
            .with_fleet(&self.snapshot().fleet_problems)
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.read().clone()
    }

    pub fn config(&self) -> Arc<Config> {
        self.snapshot.read().config.clone()
    }

    /// The time, as open attempts go by it.
    pub fn clocks(&self, config: &Config, now: Timestamp) -> runs::Now {
        let overdue = runs::overdue_before(config.ledger.selection_expiry, now);
        runs::Now { overdue, uptime: self.started_at.elapsed() }
    }

    pub fn adopt(&self, config: Config) -> store::Result<()> {
        let config = Arc::new(config);
        self.commit(&mut self.store.lock(), &config, Durability::Synced, |commit| {
            commit.effects.reloads_evidence = config.names() != self.config().names();
            commit.effects.reloads_lesson_runs = true;
            commit.adopt()?;
            commit.store.each_open_selection(Timestamp::MAX, |open| {
                if is_watched(&open.attempts, &config) {
                    commit.effects.attempts.push((open.id, open.attempts));
                }
            })
        })?;
        self.lessons.forget();
        self.exports_stale.store(true, Ordering::SeqCst);
        Ok(())
    }

    pub fn read<T, E: From<rusqlite::Error>>(
        &self,
        work: impl FnOnce(&Transaction<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.reader.lock().read(work)
    }

    pub fn write<T, E: From<rusqlite::Error>>(
        &self,
        durability: Durability,
        work: impl FnOnce(&mut Commit<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut store = self.store.lock();
        let result = self.commit(&mut store, &self.config(), durability, work);
        // Lets a waiting request in between the batches of a backlog.
        MutexGuard::unlock_fair(store);
        result
    }

    /// Every transaction carries the waiting selections, so an empty one will do.
    pub fn flush_selections(&self, durability: Durability) -> store::Result<()> {
        if self.selections.is_empty() { Ok(()) } else { self.write(durability, |_| Ok(())) }
    }

    /// For an answer that is better after `work`, but must not wait for another program or fail with it.
    pub fn try_write(&self, work: impl FnOnce(&mut Commit<'_>) -> store::Result<()>) {
        if let Some(mut store) = self.store.try_lock_for(SHORT_WAIT).filter(|store| store.is_free())
        {
            let _ = self.commit(&mut store, &self.config(), Durability::Derived, work);
        }
    }

    fn commit<T, E: From<rusqlite::Error>>(
        &self,
        store: &mut Store,
        config: &Arc<Config>,
        durability: Durability,
        work: impl FnOnce(&mut Commit<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let now = Timestamp::now();
        let placed = store.keep_in_place(|| self.reader.lock()).map_err(E::from);
        let written = placed.and_then(|()| {
            store.write(durability, |store| {
                let mut commit = Commit::new(store, config, now);
                let saved = self.selections.save(&mut commit)?;
                let value = work(&mut commit)?;
                Ok::<_, E>((value, saved, Reloaded::of(&commit)?, commit.effects))
            })
        });
        *self.store_failure.lock() = store.failure();
        let (value, saved, reloaded, effects) = written?;
        self.selections.forget(saved);
        self.update_memory(reloaded, &effects, config);
        for event in effects.events {
            self.announce(event, config, now);
        }
        Ok(value)
    }

    fn update_memory(&self, reloaded: Reloaded, effects: &Effects, config: &Arc<Config>) {
        self.publish(reloaded, effects, config);
        self.fleet_stale.store(true, Ordering::SeqCst);
        if effects.reloads_evidence || !effects.changes.is_empty() {
            self.exports_stale.store(true, Ordering::SeqCst);
        }
        let clocks = self.clocks(config, Timestamp::now());
        for (id, attempts) in &effects.attempts {
            let mut open_attempts = self.open_attempts.lock();
            if open_attempts.has(*id) || is_watched(attempts, config) {
                open_attempts.update(*id, attempts.clone(), clocks);
            }
        }
        if effects.revisits {
            self.tell(Message::Revisit);
        }
    }

    /// Readers see all of a commit or none of it.
    fn publish(&self, reloaded: Reloaded, effects: &Effects, config: &Arc<Config>) {
        let changes = &effects.changes;
        let evidence = reloaded.evidence.map(|stored| Evidence::new(stored, config.names()));
        let mut published = self.snapshot.write();
        let snapshot = Arc::make_mut(&mut published);
        if let Some(evidence) = evidence {
            snapshot.set_evidence(evidence);
        } else if !changes.is_empty() || *snapshot.evidence().fixes() != reloaded.fixes {
            let evidence = snapshot.evidence_mut();
            for change in changes {
                evidence.apply(change, config.names());
            }
            evidence.set_fixes(reloaded.fixes);
        }
        for (session, run) in &effects.lesson_runs {
            Arc::make_mut(&mut snapshot.lesson_runs).replace(*session, run.clone());
        }
        if let Some(runs) = reloaded.lesson_runs {
            snapshot.lesson_runs = Arc::new(runs);
        }
        if let Some(availability) = reloaded.availability {
            snapshot.availability = Arc::new(availability);
        }
        snapshot.alarms = reloaded.alarms;
        snapshot.fleet_problems = reloaded.fleet_problems;
        snapshot.config = config.clone();
    }

    fn announce(&self, event: Event, config: &Config, time: Timestamp) {
        if let Some(command) = &config.on_alarm {
            on_alarm::start(command, &event, time);
        }
        let stamped = Stamped { time, notice: Notice::of(event, config.names()) };
        self.log.notice(&stamped);
        // An error only means that nobody is subscribed.
        let _ = self.notices.send(Arc::new(stamped));
    }
}

/// Whether attempts must be among the open ones in memory: one has a lease or a limited place.
pub fn is_watched(attempts: &Attempts, config: &Config) -> bool {
    let is_limited = |arm: &str| config.policy.accounts_of(arm).any(|(_, it)| it.limits_running());
    attempts
        .running()
        .any(|attempt| attempt.lease.is_some() || attempt.arm.as_deref().is_some_and(is_limited))
}

impl Reloaded {
    fn of(Commit { store, rules, effects }: &Commit<'_>) -> store::Result<Self> {
        let history = effects
            .reloads_availability
            .then(|| store.availability(rules.policy, rules.now))
            .transpose()?;
        Ok(Self {
            evidence: effects
                .reloads_evidence
                .then(|| store.snapshot(&rules.policy.names))
                .transpose()?,
            lesson_runs: effects
                .reloads_lesson_runs
                .then(|| store.lesson_runs(rules.policy))
                .transpose()?,
            fixes: store.fixes()?,
            alarms: store.open_alarms()?,
            fleet_problems: store.fleet_problems()?,
            availability: history.map(|history| Availability::new(history, rules.policy)),
        })
    }
}
