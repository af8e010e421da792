//! The threads that read logs.

/// Each reader holds a line in memory, and past this many the disk is the limit anyway.
const MOST_THREADS: usize = 4;
/// The shell parser recurses.
const STACK_BYTES: usize = 16 << 20;

/// `on_start` runs in each thread.
pub fn start(on_start: fn()) -> Result<(), rayon::ThreadPoolBuildError> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    rayon::ThreadPoolBuilder::new()
        .num_threads(cores.min(MOST_THREADS))
        .stack_size(STACK_BYTES)
        .thread_name(|_| "reader".to_owned())
        .start_handler(move |_| on_start())
        .build_global()
}
