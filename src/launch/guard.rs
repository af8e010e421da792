//! A small process that ends the harness, the set-up or the check if its launcher is killed.
//!
//! It leads their process group, and reads a pipe that only the launcher holds open. When
//! the pipe closes, the launcher is gone.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use super::checkout::Checkout;
use super::signals::Signals;
use crate::platform::process::{Group, OWN_PROGRAM, Signal};

/// How long a harness has to write its log after SIGTERM.
pub(super) const GRACE: Duration = Duration::from_secs(3);
/// How long the processes that a command left behind have after SIGTERM.
const LEFTOVER_GRACE: Duration = Duration::from_secs(1);
/// The name under which this program acts as a guard.
const NAME: &str = "banditd-guard";

pub(super) struct Guard(Child);

impl Guard {
    /// The guard shares the lock on the checkout, so that it lasts until the harness is gone.
    pub fn start(checkout: Option<&Checkout>) -> io::Result<Self> {
        let lock = checkout.map(Checkout::share_lock).transpose()?;
        let mut command = Command::new(OWN_PROGRAM);
        command.arg0(NAME).process_group(0).stdin(Stdio::piped()).stderr(Stdio::null());
        command.stdout(lock.map_or_else(Stdio::null, Stdio::from));
        command.spawn().map(Self)
    }

    pub fn group(&self) -> Group {
        Group::led_by(&self.0)
    }

    /// Ends whatever is left in the group. If nothing is, this does not wait.
    pub fn end_group(self) {
        let group = self.group();
        group.signal(Signal::TERM);
        drop(self);
        let deadline = Instant::now() + LEFTOVER_GRACE;
        while group.exists() {
            if Instant::now() >= deadline {
                return group.signal(Signal::KILL);
            }
            std::thread::sleep(LEFTOVER_GRACE / 200);
        }
    }
}

impl Drop for Guard {
    /// Ends the guard alone, before its pipe closes. It may have ended with its group already.
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn is_invoked() -> bool {
    std::env::args_os().next().is_some_and(|name| name == NAME)
}

pub fn main() -> ExitCode {
    let group = Group::own();
    // The SIGTERM for the group must not end the guard before it has sent SIGKILL.
    if !group.is_led_by_us() || Signals::catch().is_err() {
        return ExitCode::FAILURE;
    }
    // Whether it ends or fails, the pipe shows no launcher any more.
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    group.signal(Signal::TERM);
    std::thread::sleep(GRACE);
    group.signal(Signal::KILL);
    ExitCode::SUCCESS
}
