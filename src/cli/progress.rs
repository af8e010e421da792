//! Progress on standard error. It shows only on a terminal, and leaves nothing behind.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Returns what to call, with the number of files in all, as each file is done.
pub fn over_files() -> impl Fn(usize) + Sync {
    let style = ProgressStyle::with_template("reading {wide_bar} {pos}/{len} files, {eta} left");
    let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
    let bar = bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    move |files| {
        bar.set_length(files as u64);
        bar.inc(1);
    }
}

/// Spins while `work` runs.
pub fn during<T>(message: &'static str, work: impl FnOnce() -> T) -> T {
    let spinner = ProgressBar::new_spinner().with_message(message);
    spinner.enable_steady_tick(Duration::from_millis(120));
    let outcome = work();
    spinner.finish_and_clear();
    outcome
}
