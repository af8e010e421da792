//! Runs the operator's check or set-up to its end, and keeps the end of its output.

use std::io::{self, PipeReader, Read};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, ensure};
use parking_lot::Mutex;

use super::checkout::Checkout;
use super::git::forget_repository;
use super::guard::{GRACE, Guard};
use super::signals::{OWN_SIGNAL_DELAY, Signals};
use crate::runs::ScriptExit;
use crate::util::process::{Cause, Limits, Process};

/// How many bytes at the end of the output are kept.
const KEPT_OUTPUT: usize = 16 << 10;
/// How long to wait for the end of the output, which a process outside the group may hold open.
const LAST_OUTPUT: Duration = Duration::from_millis(100);

/// What ends a script that does not end by itself.
#[derive(Clone, Copy)]
pub struct Supervisor<'a> {
    pub signals: &'a Signals,
    pub timeout: Duration,
}

pub struct ScriptEnd {
    pub exit: ScriptExit,
    /// The end of its standard output and standard error, in the order in which they were written.
    pub output: String,
}

/// Fails if the shell cannot parse `text`. Nothing in it is run.
pub fn check_syntax(text: &str) -> anyhow::Result<()> {
    let mut command = Command::new("sh");
    command.args(["-n", "-c", "--", text]).stdin(Stdio::null());
    let output = command.output().context("cannot start sh")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}

pub(super) fn shell(text: &str, dir: &Path) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", "--", text]).current_dir(dir).env("PWD", dir);
    forget_repository(&mut command);
    command
}

impl Supervisor<'_> {
    /// Nothing of the command's process group is left when this returns.
    pub(super) fn run(
        self,
        mut command: Command,
        checkout: Option<&Checkout>,
    ) -> io::Result<ScriptEnd> {
        let guard = Guard::start(checkout)?;
        let (reader, writer) = io::pipe()?;
        command.stdout(writer.try_clone()?).stderr(writer);
        let process = Process::start(&mut command, None, Some(guard.group()))?;
        // The command holds the pipe open too.
        drop(command);
        let tail = Tail::follow(reader);

        let limits = Limits { timeout: self.timeout, grace: GRACE };
        let ended = process.wait(limits, || self.signals.has_come());
        guard.end_group();
        let ended = ended?;
        let exit = match ended.cause {
            Cause::Timeout => ScriptExit::TimedOut,
            Cause::Interrupt => ScriptExit::Interrupted,
            Cause::Itself => self.exit_of(ended.status),
        };
        Ok(ScriptEnd { exit, output: tail.into_text() })
    }

    fn exit_of(self, status: ExitStatus) -> ScriptExit {
        // A shell adds 128 to the number of the signal that ended its command.
        let was_signalled = status.code().is_none_or(|code| code > 128);
        let delay = if was_signalled { OWN_SIGNAL_DELAY } else { Duration::ZERO };
        match status.code() {
            Some(0) => ScriptExit::Success,
            _ if self.signals.wait(delay) => ScriptExit::Interrupted,
            Some(126 | 127) => ScriptExit::NotStarted(status.to_string()),
            _ => ScriptExit::Error(status.to_string()),
        }
    }
}

/// The last bytes that came through a pipe.
struct Tail {
    bytes: Arc<Mutex<Vec<u8>>>,
    /// Nothing is sent: the sender is dropped when the output ends.
    end: mpsc::Receiver<()>,
}

impl Tail {
    fn follow(mut pipe: PipeReader) -> Self {
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let (sender, end) = mpsc::channel();
        let kept = Arc::clone(&bytes);
        std::thread::spawn(move || {
            let mut buffer = [0; KEPT_OUTPUT];
            while let Ok(read @ 1..) = pipe.read(&mut buffer) {
                let mut kept = kept.lock();
                kept.extend_from_slice(&buffer[..read]);
                let excess = kept.len().saturating_sub(KEPT_OUTPUT);
                kept.drain(..excess);
            }
            drop(sender);
        });
        Self { bytes, end }
    }

    fn into_text(self) -> String {
        let _ = self.end.recv_timeout(LAST_OUTPUT);
        String::from_utf8_lossy(&self.bytes.lock()).into_owned()
    }
}
