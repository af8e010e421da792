//! Turns a signal into an error, so that the demo still cleans up after itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::ensure;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

const TICK: Duration = Duration::from_millis(10);

pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub fn catch() -> std::io::Result<Self> {
        let flag = Arc::new(AtomicBool::new(false));
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
            signal_hook::flag::register(signal, flag.clone())?;
        }
        Ok(Self(flag))
    }

    pub fn check(&self) -> anyhow::Result<()> {
        ensure!(!self.0.load(Ordering::Relaxed), "the demo was interrupted");
        Ok(())
    }

    /// Polls until `probe` gives something, or gives `None` once `limit` has passed.
    pub fn wait_for<T>(
        &self,
        limit: Duration,
        mut probe: impl FnMut() -> anyhow::Result<Option<T>>,
    ) -> anyhow::Result<Option<T>> {
        let start = Instant::now();
        while start.elapsed() < limit {
            self.check()?;
            if let Some(found) = probe()? {
                return Ok(Some(found));
            }
            std::thread::sleep(TICK);
        }
        Ok(None)
    }

    pub fn sleep(&self, length: Duration) -> anyhow::Result<()> {
        self.wait_for(length, || Ok(None::<()>))?;
        Ok(())
    }
}
