//! The threads that read logs.

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::{ThreadPoolBuildError, ThreadPoolBuilder};

use crate::platform::process::lower_thread_priority;

/// Each reader holds a line in memory, and past this many the disk is the limit anyway.
const MAX_THREADS: usize = 4;
/// The shell parser recurses, so it needs a deep stack.
const STACK_BYTES: usize = 16 << 20;

static IS_IN_BACKGROUND: AtomicBool = AtomicBool::new(false);

pub fn start() -> Result<(), ThreadPoolBuildError> {
    builder().build_global()
}

/// Starts the threads at a low priority, for a process that answers requests meanwhile.
pub fn start_in_background() -> Result<(), ThreadPoolBuildError> {
    IS_IN_BACKGROUND.store(true, Ordering::Relaxed);
    builder().start_handler(|_| lower_thread_priority()).build_global()
}

/// Yields the core, since the scheduler would make a request wait out a reader's time slice.
pub fn give_way() {
    if IS_IN_BACKGROUND.load(Ordering::Relaxed) {
        std::thread::yield_now();
    }
}

fn builder() -> ThreadPoolBuilder {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    ThreadPoolBuilder::new()
        .num_threads(cores.min(MAX_THREADS))
        .stack_size(STACK_BYTES)
        .thread_name(|_| "reader".to_owned())
}
