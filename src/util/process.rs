//! Runs a command in a process group apart from ours, until it ends, times out or is interrupted.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{ChildStderr, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::platform::process::{Group, Signal};
use crate::platform::systemd;

/// How often the caller is asked whether it was interrupted.
const POLL: Duration = Duration::from_millis(25);

pub struct Process {
    pub group: Group,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    status: mpsc::Receiver<io::Result<ExitStatus>>,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub timeout: Duration,
    /// From SIGTERM to SIGKILL.
    pub grace: Duration,
}

pub struct Exit {
    pub status: ExitStatus,
    pub cause: Cause,
}

/// What ended a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Itself,
    Timeout,
    Interrupt,
}

impl Process {
    /// The process joins `group`, or else leads a new one.
    pub fn start(
        command: &mut Command,
        input: Option<String>,
        group: Option<Group>,
    ) -> io::Result<Self> {
        for variable in systemd::VARIABLES {
            command.env_remove(variable);
        }
        command.process_group(group.map_or(0, Group::id));
        command.stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() });
        let mut child = command.spawn()?;
        if let Some((mut pipe, input)) = child.stdin.take().zip(input) {
            // A command is free not to read its input.
            std::thread::spawn(move || pipe.write_all(input.as_bytes()));
        }
        let (sender, status) = mpsc::channel();
        let process = Self {
            group: group.unwrap_or_else(|| Group::led_by(&child)),
            stdout: child.stdout.take(),
            stderr: child.stderr.take(),
            status,
        };
        std::thread::spawn(move || sender.send(child.wait()));
        Ok(process)
    }

    /// Unless the process ends by itself, its whole group is ended.
    pub fn wait(&self, limits: Limits, is_interrupted: impl Fn() -> bool) -> io::Result<Exit> {
        let deadline = Instant::now() + limits.timeout;
        let cause = loop {
            if let Some(status) = self.status_within(POLL)? {
                return Ok(Exit { status, cause: Cause::Itself });
            } else if is_interrupted() {
                break Cause::Interrupt;
            } else if Instant::now() >= deadline {
                break Cause::Timeout;
            }
        };
        self.group.signal(Signal::TERM);
        let status = self.status_within(limits.grace)?;
        self.group.signal(Signal::KILL);
        let status = match status {
            Some(status) => status,
            None => self.status_within(limits.grace)?.ok_or_else(|| {
                io::Error::other("it has left its process group, or does not end on SIGKILL")
            })?,
        };
        Ok(Exit { status, cause })
    }

    fn status_within(&self, time: Duration) -> io::Result<Option<ExitStatus>> {
        match self.status.recv_timeout(time) {
            Ok(status) => status.map(Some),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(error @ RecvTimeoutError::Disconnected) => Err(io::Error::other(error)),
        }
    }
}
