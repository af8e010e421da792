//! Says which logs may have changed. File events are hints; a `stat` scan is the truth.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::Mutex;

use super::ingest::Message;
use crate::harness::Harness;
use crate::logs::{Found, Stamp, is_named_like_log, walk};
use crate::rpc::methods::{WatchState, Watched};

/// Watches are shared by all of a user's programs. Past this many, only active folders get one.
const WATCH_BUDGET: usize = 4096;
const ACTIVE: SignedDuration = SignedDuration::from_hours(24);
/// More hints than this are dropped in favour of a scan.
const MAX_HINTS: usize = 8192;
/// The scan interval where file events cannot be had.
const POLL: Duration = Duration::from_secs(2);
/// Scans are spaced to take at most one part in this many of the time.
const SCAN_SHARE: u32 = 400;

struct Root {
    harness: &'static Harness,
    path: PathBuf,
    state: WatchState,
    inode: Option<u64>,
}

#[derive(Default)]
struct Hints {
    paths: HashSet<PathBuf>,
    overflowed: bool,
}

pub struct Watcher {
    roots: Vec<Root>,
    /// `None` if the system would give us no watcher at all.
    events: Option<RecommendedWatcher>,
    watched: HashSet<PathBuf>,
    hints: Arc<Mutex<Hints>>,
    scan_interval: Duration,
    next_scan: Instant,
}

impl Watcher {
    pub fn new(
        roots: Vec<(&'static Harness, PathBuf)>,
        scan_interval: Duration,
        mailbox: mpsc::Sender<Message>,
    ) -> Self {
        let hints = Arc::new(Mutex::new(Hints::default()));
        let shared = hints.clone();
        let on_event = move |event| {
            if shared.lock().note(event) {
                // The ingest thread may be gone already, if we are stopping.
                let _ = mailbox.send(Message::Hint);
            }
        };
        // The default mask reports opens, so our own reads would raise events.
        let settings = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let events = RecommendedWatcher::new(on_event, settings)
            .inspect_err(|error| tracing::warn!("no file events ({error}); polling instead"))
            .ok();
        let root =
            |(harness, path)| Root { harness, path, state: WatchState::Missing, inode: None };
        let roots = roots.into_iter().map(root).collect();
        Self {
            roots,
            events,
            watched: HashSet::new(),
            hints,
            scan_interval,
            next_scan: Instant::now(),
        }
    }

    pub fn describe(&self) -> Vec<Watched> {
        let describe = |root: &Root| Watched {
            harness: root.harness.name.to_owned(),
            path: root.path.to_string_lossy().into_owned(),
            state: root.state,
        };
        self.roots.iter().map(describe).collect()
    }

    pub fn scan_soon(&mut self) {
        self.next_scan = Instant::now();
    }

    /// Reports every log that may have changed, and returns the hinted logs that are gone.
    pub fn look(&mut self, visit: &mut impl FnMut(Found)) -> Vec<PathBuf> {
        let Hints { paths, overflowed } = std::mem::take(&mut *self.hints.lock());
        let mut gone = Vec::new();
        for path in &paths {
            // A folder that is named in an event may have been replaced, and lost its watch.
            self.unwatch(path);
            if is_named_like_log(path) && !path.exists() {
                gone.push(path.clone());
            }
        }
        let replaced = |root: &Root| root.inode != folder_inode(&root.path);
        if overflowed || self.roots.iter().any(replaced) {
            self.watched.clear();
            self.scan_soon();
        }
        if self.next_scan <= Instant::now() {
            self.scan(visit);
            return gone;
        }
        for path in paths {
            let below = |root: &Root| path.starts_with(&root.path);
            if let Some(root) = self.roots.iter().position(below)
                && is_wanted(self.roots[root].harness, &path, path.is_dir())
            {
                self.walk(root, &path, visit);
            }
        }
        gone
    }

    fn scan(&mut self, visit: &mut impl FnMut(Found)) {
        let began = Instant::now();
        for at in 0..self.roots.len() {
            let root = &mut self.roots[at];
            root.inode = folder_inode(&root.path);
            root.state = match (root.inode, root.state) {
                (None, _) => WatchState::Missing,
                (Some(_), WatchState::Missing) => {
                    tracing::info!("watching {} for {}", root.path.display(), root.harness.name);
                    WatchState::Watching
                }
                (Some(_), state) => state,
            };
            let path = root.path.clone();
            self.walk(at, &path, visit);
        }
        let is_polling = self.roots.iter().any(|root| root.state == WatchState::Polling);
        let interval = if is_polling { self.scan_interval.min(POLL) } else { self.scan_interval };
        self.next_scan = Instant::now()
            + interval.max(began.elapsed() * if is_polling { 20 } else { SCAN_SHARE });
    }

    fn walk(&mut self, root: usize, from: &Path, visit: &mut impl FnMut(Found)) {
        let harness = self.roots[root].harness;
        let wanted = |path: &Path, is_folder| is_wanted(harness, path, is_folder);
        walk(from, wanted, |found| match found {
            Found::Folder(folder, stamp) => self.watch(root, folder, stamp),
            other => visit(other),
        });
    }

    fn watch(&mut self, root: usize, folder: PathBuf, stamp: Stamp) {
        let root = &mut self.roots[root];
        let is_active =
            folder == root.path || Timestamp::now().duration_since(stamp.modified()) < ACTIVE;
        if self.watched.contains(&folder) || (self.watched.len() >= WATCH_BUDGET && !is_active) {
            return;
        }
        let refusal = match self
            .events
            .as_mut()
            .map(|events| events.watch(&folder, RecursiveMode::NonRecursive))
        {
            Some(Ok(())) => {
                self.watched.insert(folder);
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
        if !self.watched.contains(folder) {
            return;
        }
        for below in self.watched.extract_if(|watched| watched.starts_with(folder)) {
            // The kernel has already dropped the watch if the folder was deleted.
            let _ = self.events.as_mut().map(|events| events.unwatch(&below));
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

fn is_wanted(harness: &Harness, path: &Path, is_folder: bool) -> bool {
    (is_folder || is_named_like_log(path)) && !(harness.is_side_file)(path)
}

fn folder_inode(path: &Path) -> Option<u64> {
    path.metadata().ok().filter(|metadata| metadata.is_dir()).map(|metadata| metadata.ino())
}
