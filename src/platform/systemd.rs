//! Readiness, the watchdog, socket activation and the journal. Without systemd they do nothing.

use std::io;
use std::os::unix::net::UnixListener;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sd_notify::NotifyState;

/// Meant for this process alone, and not for its children.
pub const VARIABLES: [&str; 4] =
    ["NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID", "JOURNAL_STREAM"];

pub fn passes_socket() -> bool {
    std::env::var_os("LISTEN_FDS").is_some()
}

pub fn passed_socket() -> io::Result<Option<UnixListener>> {
    listenfd::ListenFd::from_env().take_unix_listener(0)
}

pub fn stderr_is_journal() -> bool {
    rustix::fs::fstat(io::stderr()).is_ok_and(|stat| {
        std::env::var("JOURNAL_STREAM") == Ok(format!("{}:{}", stat.st_dev, stat.st_ino))
    })
}

pub fn notify_ready() {
    notify(NotifyState::Ready);
}

pub fn notify_stopping() {
    notify(NotifyState::Stopping);
}

fn notify(state: NotifyState<'_>) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::warn!("cannot notify systemd: {error}");
    }
}

pub struct Watchdog {
    interval: Option<Duration>,
    next: Mutex<Instant>,
}

impl Watchdog {
    pub fn new() -> Self {
        Self {
            interval: sd_notify::watchdog_enabled().map(|period| period / 3),
            next: Mutex::new(Instant::now()),
        }
    }

    /// How much of `wait` may pass before the next feeding.
    pub fn allows(&self, wait: Duration) -> Duration {
        self.interval.map_or(wait, |interval| wait.min(interval))
    }

    pub fn feed(&self) {
        let mut next = self.next.lock();
        if let Some(interval) = self.interval.filter(|_| *next <= Instant::now()) {
            *next = Instant::now() + interval;
            notify(NotifyState::Watchdog);
        }
    }
}
