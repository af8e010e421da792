//! The signals by which an operator stops a launch.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use signal_hook::flag;

use crate::platform::process::{Signal, is_ignored};

/// Stopping a systemd unit signals all its processes, and a child may get its signal first.
pub(super) const OWN_SIGNAL_DELAY: Duration = Duration::from_millis(250);
const POLL: Duration = Duration::from_millis(20);

/// They are caught from before the selection, so that none is left open.
pub struct Signals {
    has_come: Arc<AtomicBool>,
    exits_at_once: Arc<AtomicBool>,
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let signals = Self { has_come: Arc::default(), exits_at_once: Arc::default() };
        // Under `nohup`, a hang-up is not meant for us.
        let hang_up = (!is_ignored(Signal::HUP)).then_some(Signal::HUP);
        for signal in [Signal::INT, Signal::TERM, Signal::QUIT].into_iter().chain(hang_up) {
            flag::register_conditional_shutdown(signal.as_raw(), 1, signals.exits_at_once.clone())?;
            flag::register(signal.as_raw(), signals.has_come.clone())?;
        }
        Ok(signals)
    }

    pub fn has_come(&self) -> bool {
        self.has_come.load(Ordering::SeqCst)
    }

    /// Waits for one, and returns whether it has come.
    pub fn wait(&self, longest: Duration) -> bool {
        let deadline = Instant::now() + longest;
        while !self.has_come() && Instant::now() < deadline {
            std::thread::sleep(POLL);
        }
        self.has_come()
    }

    /// Nothing is left to tidy up, so from now on a signal ends the process.
    pub fn exit_on_next(&self) {
        self.exits_at_once.store(true, Ordering::SeqCst);
    }
}
