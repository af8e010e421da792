//! A time limit on work that may block for ever.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::bail;

const POLL: Duration = Duration::from_millis(50);

/// Work that overruns is left behind, and ends with the process.
pub fn within<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    match unless(|waited| waited >= limit, work)? {
        Some(result) => result,
        None => bail!("gave up waiting after {limit:?}"),
    }
}

/// `gives_up` is asked now and then, with the time that has passed. `None` once it says yes.
pub fn unless<T: Send + 'static>(
    gives_up: impl Fn(Duration) -> bool,
    work: impl FnOnce() -> T + Send + 'static,
) -> std::io::Result<Option<T>> {
    let (sender, outcome) = mpsc::channel();
    let began = Instant::now();
    std::thread::Builder::new().spawn(move || {
        // The caller may have stopped waiting.
        let _ = sender.send(work());
    })?;
    loop {
        match outcome.recv_timeout(POLL) {
            Err(RecvTimeoutError::Timeout) if !gives_up(began.elapsed()) => {}
            result => return Ok(result.ok()),
        }
    }
}
