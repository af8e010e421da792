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

    pub fn exists(self) -> bool {
        rustix::process::test_kill_process_group(self.0).is_ok()
    }

    pub fn signal(self, signal: Signal) {
        // It fails only if the group is gone already.
        let _ = rustix::process::kill_process_group(self.0, signal);
    }
}
