//! Readiness and the watchdog. Both do nothing unless systemd asked for them.

use std::time::{Duration, Instant};

use sd_notify::NotifyState;

pub fn tell(state: NotifyState<'_>) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::warn!("cannot notify systemd: {error}");
    }
}

pub struct Watchdog {
    interval: Option<Duration>,
    next: Instant,
}

impl Watchdog {
    pub fn new() -> Self {
        Self {
            interval: sd_notify::watchdog_enabled().map(|period| period / 3),
            next: Instant::now(),
        }
    }

    /// How much of `wait` may pass before the next feeding.
    pub fn allows(&self, wait: Duration) -> Duration {
        self.interval.map_or(wait, |interval| wait.min(interval))
    }

    pub fn feed(&mut self) {
        if let Some(interval) = self.interval.filter(|_| self.next <= Instant::now()) {
            self.next = Instant::now() + interval;
            tell(NotifyState::Watchdog);
        }
    }
}
