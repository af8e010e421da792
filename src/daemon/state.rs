//! What the daemon's threads share.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use jiff::{SignedDuration, Timestamp};
use parking_lot::{Mutex, MutexGuard, RwLock};
use tokio::sync::broadcast;

use super::availability;
use super::ingest::Message;
use super::journal::Journal;
use super::selections::Recorder;
use crate::config::Config;
use crate::ledger::audit::Alarm;
use crate::policy::availability::Availability;
use crate::policy::{Bandits, Change, Names, Snapshot};
use crate::rpc::methods::Watched;
use crate::rpc::{Notice, Stamped};
use crate::store::{self, Durability, Ledger, Store};

/// A subscriber that falls further behind than this is told how many events it missed.
const NOTICE_BACKLOG: usize = 1024;

pub struct State {
    store: Mutex<Store>,
    /// A second connection, so that reading never waits for a write.
    reader: Mutex<Store>,
    /// The ledger's evidence as of its last commit, so that `select` never waits for the store.
    pub bandits: Mutex<Bandits>,
    /// The open alarms, mirrored for the same reason.
    pub alarms: Mutex<Vec<Alarm>>,
    /// Cooldowns and disabled arms, likewise.
    pub availability: Mutex<Availability>,
    config: RwLock<Arc<Config>>,
    pub progress: Mutex<Progress>,
    pub journal: Journal,
    pub notices: broadcast::Sender<Arc<Stamped>>,
    pub mailbox: mpsc::Sender<Message>,
    pub started: Timestamp,
    pub store_path: String,
    pub selections: Recorder,
    /// The evidence or the configuration has changed since the exports were written.
    pub exports_stale: AtomicBool,
}

/// How the ingest thread is getting on.
#[derive(Clone, Default)]
pub struct Progress {
    pub watchers: Vec<Watched>,
    pub backlog: usize,
    pub unreadable: BTreeMap<String, String>,
}

/// One transaction, and what to announce once it has committed.
pub struct Write<'a, 'db> {
    pub ledger: &'a mut Ledger<'db>,
    pub config: &'a Config,
    pub now: Timestamp,
    pub notices: Vec<Notice>,
    pub availability_changed: bool,
    pub evidence_imported: bool,
    /// Sessions whose files have not changed are to be graded again.
    pub leaves_pending: bool,
}

impl State {
    pub fn new(
        store: Store,
        reader: Store,
        config: Config,
        journal: Journal,
        mailbox: mpsc::Sender<Message>,
    ) -> store::Result<Self> {
        let bandits =
            Bandits::new(store.read(|ledger| ledger.snapshot(&config.names))?, &config.names);
        let selections = Recorder::new(store.read(|ledger| ledger.last_selection_id())?);
        let state = Self {
            store_path: store.path(),
            store: Mutex::new(store),
            reader: Mutex::new(reader),
            bandits: Mutex::new(bandits),
            config: RwLock::new(Arc::new(config.clone())),
            alarms: Mutex::default(),
            progress: Mutex::default(),
            journal,
            notices: broadcast::Sender::new(NOTICE_BACKLOG),
            mailbox,
            started: Timestamp::now(),
            selections,
            exports_stale: AtomicBool::default(),
            availability: Mutex::default(),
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
        self.store.lock().checkpoint()
    }

    pub fn config(&self) -> Arc<Config> {
        self.config.read().clone()
    }

    /// Puts a configuration in force, with a new epoch wherever it changes how grades are made.
    pub fn adopt(&self, config: Config) -> store::Result<()> {
        let mut store = self.store.lock();
        self.commit(&mut store, &config, Durability::Synced, |write| {
            write.ledger.count_from_no_later_than(write.now)?;
            availability::follow_clock(write, SignedDuration::ZERO)?;
            super::epochs::open_where_changed(write)
        })?;
        *self.config.write() = Arc::new(config);
        self.exports_stale.store(true, Ordering::SeqCst);
        Ok(())
    }

    pub fn read<T, E: From<rusqlite::Error>>(
        &self,
        work: impl FnOnce(&Ledger<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.reader.lock().read(work)
    }

    pub fn write<T, E: From<rusqlite::Error>>(
        &self,
        durability: Durability,
        work: impl FnOnce(&mut Write<'_, '_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut store = self.store.lock();
        let outcome = self.commit(&mut store, &self.config(), durability, work);
        // Lets a waiting request in between the batches of a backlog.
        MutexGuard::unlock_fair(store);
        outcome
    }

    fn commit<T, E: From<rusqlite::Error>>(
        &self,
        store: &mut Store,
        config: &Config,
        durability: Durability,
        work: impl FnOnce(&mut Write<'_, '_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let now = Timestamp::now();
        let (value, saved, mirror, notices) = store.write(durability, |ledger| {
            let mut write = Write {
                ledger,
                config,
                now,
                notices: Vec::new(),
                availability_changed: false,
                evidence_imported: false,
                leaves_pending: false,
            };
            let saved = self.selections.save(&mut write)?;
            let value = work(&mut write)?;
            let is_renamed = config.names != self.config().names;
            Ok::<_, E>((value, saved, Mirror::of(&mut write, is_renamed)?, write.notices))
        })?;
        self.selections.forget(saved);
        self.reflect(mirror, &config.names);
        for notice in notices {
            if let (Notice::Alarm(alarm), Some(command)) = (&notice, &config.on_alarm) {
                super::alarms::announce(command.clone(), alarm.clone());
            }
            let stamped = Stamped { time: now, notice };
            self.journal.notice(&stamped);
            // An error only means that nobody is subscribed.
            let _ = self.notices.send(Arc::new(stamped));
        }
        Ok(value)
    }

    fn reflect(&self, mirror: Mirror, names: &Names) {
        if !matches!(&mirror.evidence, Update::Changes(changes, _) if changes.is_empty()) {
            self.exports_stale.store(true, Ordering::SeqCst);
        }
        match mirror.evidence {
            Update::Whole(snapshot) => *self.bandits.lock() = Bandits::new(snapshot, names),
            Update::Changes(changes, fixes) => {
                for change in &changes {
                    self.bandits.lock().apply(change, names);
                }
                self.bandits.lock().set_fixes(fixes);
            }
        }
        if mirror.leaves_pending {
            self.tell(Message::Revisit);
        }
        *self.alarms.lock() = mirror.alarms;
        if let Some(availability) = mirror.availability {
            *self.availability.lock() = availability;
        }
    }
}

/// What must be copied into memory once a transaction commits. It is read before the commit, so
/// that nothing can fail in between.
struct Mirror {
    evidence: Update,
    alarms: Vec<Alarm>,
    availability: Option<Availability>,
    leaves_pending: bool,
}

enum Update {
    Changes(Vec<Change>, BTreeMap<String, u64>),
    Whole(Snapshot),
}

impl Mirror {
    fn of(write: &mut Write<'_, '_>, is_renamed: bool) -> store::Result<Self> {
        let availability = availability::revised(write)?;
        let is_recast = is_renamed || write.evidence_imported;
        let (ledger, names) = (&mut *write.ledger, &write.config.names);
        let changes = std::mem::take(&mut ledger.changes);
        let has_twins = ledger.lesson_sets.iter().any(|lessons| names.joins(lessons));
        let evidence = if is_recast || has_twins || !changes.iter().all(Change::stays_in_its_arm) {
            Update::Whole(ledger.snapshot(names)?)
        } else {
            Update::Changes(changes, ledger.fixes()?)
        };
        Ok(Self {
            evidence,
            alarms: ledger.open_alarms()?,
            availability,
            leaves_pending: write.leaves_pending,
        })
    }
}
