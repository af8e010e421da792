//! Says which logs may have changed. File events are hints; a `stat` scan is the truth.

use std::collections::HashSet;
use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::Mutex;

use crate::daemon::messages::Message;
use crate::platform::files::path_to;
use crate::queries::status::{WatchState, Watched};
use crate::sessions::Settings;
use crate::sessions::harness::{Harness, is_named_like_log};
use crate::util::files::{Found, Stamp, Walk, walk};

/// Watches are shared by all of a user's programs. Past this many under one root, only active
/// folders get one.
const IDLE_WATCHES: usize = 1024;
/// Past this many, a scan sets no more, and takes back those of idle folders.
const SCAN_WATCHES: usize = 2048;
const ACTIVE: SignedDuration = SignedDuration::from_hours(24);
/// More hints than this are dropped in favour of a scan.
const MAX_HINTS: usize = 8192;
const USUAL_SCAN: Duration = Duration::from_mins(1);
/// The scan interval where file events cannot be had.
const POLL: Duration = Duration::from_secs(2);
/// Scans are spaced to take at most one part in this many of the time.
const SCAN_SHARE: u32 = 400;
const POLL_SHARE: u32 = 20;
/// How long a scan runs before requests get a turn.
const SCAN_SLICE: Duration = Duration::from_millis(20);

const MARKER_TIMEOUT: Duration = Duration::from_millis(100);

struct Root {
    harness: &'static Harness,
    path: PathBuf,
    state: WatchState,
    inode: Option<u64>,
    watched: HashSet<PathBuf>,
}

#[derive(Default)]
struct Scan {
    /// The roots that are left, by index, last first.
    walks: Vec<(usize, Walk)>,
    spent: Duration,
}

/// How a folder came to be noticed.
#[derive(Clone, Copy)]
enum Via {
    Event,
    Scan,
}

#[derive(Default)]
struct Hints {
    paths: HashSet<PathBuf>,
    overflowed: bool,
}

/// A file of our own. Events come in order, so once its event is here all earlier ones are too.
struct Marker {
    file: File,
    heard: mpsc::Receiver<()>,
}

pub struct Watcher {
    roots: Vec<Root>,
    /// `None` if the system would give us no watcher at all.
    events: Option<RecommendedWatcher>,
    marker: Option<Marker>,
    has_scanned: bool,
    scan: Scan,
    hints: Arc<Mutex<Hints>>,
    scan_interval: Duration,
    next_scan: Instant,
}

impl Watcher {
    pub fn new(settings: &Settings, mailbox: mpsc::Sender<Message>) -> anyhow::Result<Self> {
        let hints = Arc::new(Mutex::new(Hints::default()));
        let shared = hints.clone();
        let file = tempfile::tempfile().ok();
        let (hear, heard) = mpsc::sync_channel(1);
        let marker_path = file.as_ref().map(path_to);
        let own_path = marker_path.clone();
        let on_event = move |event: notify::Result<notify::Event>| {
            if own_path.is_some()
                && event.as_ref().is_ok_and(|it| it.paths.first() == own_path.as_ref())
            {
                let _ = hear.try_send(());
            } else if shared.lock().note(event) {
                // The ingest thread may be gone already, if we are stopping.
                let _ = mailbox.send(Message::Hint);
            }
        };
        // The default mask reports opens, so our own reads would raise events.
        let mask = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let mut events = RecommendedWatcher::new(on_event, mask)
            .inspect_err(|error| tracing::warn!("no file events ({error}); polling instead"))
            .ok();
        let is_watched = events
            .as_mut()
            .zip(marker_path)
            .is_some_and(|(events, path)| events.watch(&path, RecursiveMode::NonRecursive).is_ok());
        let root = |(harness, path)| Root {
            harness,
            path,
            state: WatchState::Missing,
            inode: None,
            watched: HashSet::new(),
        };
        Ok(Self {
            roots: settings.roots()?.into_iter().map(root).collect(),
            events,
            marker: file.filter(|_| is_watched).map(|file| Marker { file, heard }),
            has_scanned: false,
            scan: Scan::default(),
            hints,
            scan_interval: settings.scan.unwrap_or(USUAL_SCAN),
            next_scan: Instant::now(),
        })
    }

    pub fn describe(&self) -> Vec<Watched> {
        let describe = |root: &Root| Watched {
            harness: root.harness.name.to_owned(),
            path: root.path.to_string_lossy().into_owned(),
            state: root.state,
        };
        self.roots.iter().map(describe).collect()
    }

    pub fn harness_of(&self, file: &Path) -> Option<&'static str> {
        self.roots.iter().find(|root| file.starts_with(&root.path)).map(|root| root.harness.name)
    }

    /// Waits for the events of all that has happened so far. Returns false if that cannot be known.
    pub fn await_events(&self) -> bool {
        self.marker.as_ref().is_some_and(|Marker { file, heard }| {
            while heard.try_recv().is_ok() {}
            file.write_all_at(b".", 0).is_ok() && heard.recv_timeout(MARKER_TIMEOUT).is_ok()
        })
    }

    /// Whether the next look will find every new log beside this one.
    pub fn covers(&self, log: &Path) -> bool {
        let root = self.roots.iter().find(|root| log.starts_with(&root.path));
        let Some((root, folder)) = root.zip(log.parent()) else { return false };
        if !root.watched.contains(folder) {
            self.hint(folder.to_owned());
        }
        self.has_scanned
            && root.state == WatchState::Watching
            && root.inode == inode(&root.path)
            && !self.hints.lock().overflowed
    }

    pub fn hint(&self, path: PathBuf) {
        self.hints.lock().paths.insert(path);
    }

    pub fn scan_soon(&mut self) {
        self.next_scan = Instant::now();
    }

    /// Reports the logs that events point to, and returns those that are gone. Begins a scan if
    /// one is due.
    pub fn look(&mut self, visit: &mut impl FnMut(Found)) -> Vec<PathBuf> {
        let Hints { paths, overflowed } = std::mem::take(&mut *self.hints.lock());
        for root in &mut self.roots {
            if overflowed || paths.contains(&root.path) || root.inode != inode(&root.path) {
                root.watched.clear();
                self.next_scan = Instant::now();
            }
        }
        // A folder that is named in an event may have been replaced, and lost its watch.
        for path in &paths {
            self.unwatch(path);
        }
        for path in &paths {
            let below = |root: &Root| path.starts_with(&root.path) && *path != root.path;
            let Some(root) = self.roots.iter().position(below) else { continue };
            let harness = self.roots[root].harness;
            let wanted = |path: &Path, is_folder| harness.wants(path, is_folder);
            if wanted(path, path.is_dir()) {
                walk(path, wanted, |found| self.meet(root, found, Via::Event, visit));
            }
        }
        // A root that is one file has no folder of its own to watch.
        for root in self.roots.iter().filter(|root| root.path.is_file()) {
            walk(&root.path, |_, _| false, &mut *visit);
        }
        if self.next_scan <= Instant::now() {
            self.begin_scan();
        }
        paths.into_iter().filter(|path| is_named_like_log(path) && !path.exists()).collect()
    }

    fn begin_scan(&mut self) {
        for root in &mut self.roots {
            root.inode = inode(&root.path);
            root.state = match (root.inode, root.state) {
                (None, _) => WatchState::Missing,
                (Some(_), WatchState::Missing) => {
                    tracing::info!("watching {} for {}", root.path.display(), root.harness.name);
                    WatchState::Watching
                }
                (Some(_), state) => state,
            };
        }
        let walks = self.roots.iter().map(|root| Walk::new(&root.path)).enumerate().rev();
        self.scan = Scan { walks: walks.collect(), spent: Duration::ZERO };
        self.has_scanned = false;
    }

    /// Reports the next logs of the scan that is under way. Returns whether there are more.
    pub fn scan_on(&mut self, visit: &mut impl FnMut(Found)) -> bool {
        if self.scan.walks.is_empty() {
            return false;
        }
        let began = Instant::now();
        while let Some((root, walk)) = self.scan.walks.last_mut() {
            let root = *root;
            let harness = self.roots[root].harness;
            match walk.next(|path, is_folder| harness.wants(path, is_folder)) {
                Some(found) => self.meet(root, found, Via::Scan, visit),
                None => {
                    self.scan.walks.pop();
                }
            }
            if began.elapsed() > SCAN_SLICE {
                break;
            }
        }
        self.scan.spent += began.elapsed();
        let pause = if self.roots.iter().any(|root| root.state == WatchState::Polling) {
            self.scan_interval.min(POLL).max(self.scan.spent * POLL_SHARE)
        } else {
            self.scan_interval.max(self.scan.spent * SCAN_SHARE)
        };
        self.next_scan = Instant::now() + pause;
        self.has_scanned = self.scan.walks.is_empty();
        !self.has_scanned
    }

    fn meet(&mut self, root: usize, found: Found, via: Via, visit: &mut impl FnMut(Found)) {
        match found {
            Found::Folder(folder, stamp) => self.consider(root, folder, stamp, via),
            other => visit(other),
        }
    }

    fn consider(&mut self, at: usize, folder: PathBuf, stamp: Stamp, via: Via) {
        let root = &mut self.roots[at];
        let is_active = Timestamp::now().duration_since(stamp.modified()) < ACTIVE;
        let budget = match via {
            _ if folder == root.path => usize::MAX,
            Via::Event => usize::MAX,
            Via::Scan if is_active => SCAN_WATCHES,
            Via::Scan => IDLE_WATCHES,
        };
        if !root.watched.contains(&folder) {
            if root.watched.len() < budget {
                self.watch(at, folder);
            }
        } else if budget == IDLE_WATCHES && root.watched.len() >= SCAN_WATCHES {
            root.watched.remove(&folder);
            remove_watch(&mut self.events, &folder);
        }
    }

    fn watch(&mut self, root: usize, folder: PathBuf) {
        let root = &mut self.roots[root];
        let events = self.events.as_mut();
        let refusal = match events.map(|events| events.watch(&folder, RecursiveMode::NonRecursive))
        {
            Some(Ok(())) => {
                root.watched.insert(folder);
                return;
            }
            Some(Err(error)) if !matches!(error.kind, notify::ErrorKind::MaxFilesWatch) => return,
            Some(Err(_)) => "the limit fs.inotify.max_user_watches is reached",
            None => "there are no file events",
        };
        if root.state != WatchState::Polling {
            tracing::warn!("polling {}, because {refusal}", root.path.display());
            root.state = WatchState::Polling;
            self.next_scan = self.next_scan.min(Instant::now() + POLL);
        }
    }

    fn unwatch(&mut self, folder: &Path) {
        for root in self.roots.iter_mut().filter(|root| root.watched.contains(folder)) {
            for below in root.watched.extract_if(|watched| watched.starts_with(folder)) {
                remove_watch(&mut self.events, &below);
            }
        }
    }
}

impl Hints {
    /// Returns whether this is the first hint since they were last taken.
    fn note(&mut self, event: notify::Result<notify::Event>) -> bool {
        let was_empty = self.paths.is_empty() && !self.overflowed;
        match event {
            Ok(event) if !event.need_rescan() && self.paths.len() < MAX_HINTS => {
                self.paths.extend(event.paths);
            }
            _ => self.overflowed = true,
        }
        was_empty
    }
}

fn remove_watch(events: &mut Option<RecommendedWatcher>, folder: &Path) {
    if let Some(events) = events {
        // The kernel has already dropped the watch if the folder was deleted.
        let _ = events.unwatch(folder);
    }
}

fn inode(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|metadata| metadata.ino())
}
