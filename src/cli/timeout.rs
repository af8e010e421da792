//! A time limit on work that may block for ever.

use std::sync::mpsc;
use std::time::Duration;

use anyhow::anyhow;

/// Work that overruns is left behind, and ends with the process.
pub fn within<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    let (sender, outcome) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        // The caller may have stopped waiting.
        let _ = sender.send(work());
    })?;
    outcome.recv_timeout(limit).map_err(|_| anyhow!("gave up waiting after {limit:?}"))?
}
