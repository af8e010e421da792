//! This process, and its children.

use std::io;
use std::process::Child;

use rustix::process::Pid;
pub use rustix::process::Signal;

/// Files that are created from now on are for this user alone.
pub fn keep_files_private() {
    rustix::process::umask(0o077.into());
}

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// Lets this thread give way to our others, and to the agents beside us.
pub fn lower_thread_priority() {
    // The work is the same at any priority.
    let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), 5);
}

/// Whether this process was started with a signal ignored, as `nohup` does with SIGHUP.
pub fn is_ignored(signal: Signal) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask & (1 << (signal.as_raw() - 1)) != 0)
}

/// A path that runs this program, even after an upgrade has replaced its file.
pub const OWN_PROGRAM: &str = "/proc/self/exe";

pub fn signal(child: &Child, signal: Signal) -> io::Result<()> {
    Ok(rustix::process::kill_process(Pid::from_child(child), signal)?)
}

/// The process group that a child leads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Group(Pid);

impl Group {
    pub fn led_by(child: &Child) -> Self {
        Self(Pid::from_child(child))
    }

    /// The group of this process.
    pub fn own() -> Self {
        Self(rustix::process::getpgrp())
    }

    pub fn id(self) -> i32 {
        self.0.as_raw_nonzero().get()
    }

    /// Whether this process leads it.
    pub fn is_led_by_us(self) -> bool {
        self.0 == rustix::process::getpid()
    }

    pub fn exists(self) -> bool {
        rustix::process::test_kill_process_group(self.0).is_ok()
    }

    pub fn signal(self, signal: Signal) {
        // It fails only if the group is gone already.
        let _ = rustix::process::kill_process_group(self.0, signal);
    }
}
