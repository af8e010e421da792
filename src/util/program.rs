//! Runs a command that the operator configured. Data reaches it only through its standard input
//! and its environment, never through its command line.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Deserialize;

use crate::platform::process::{Group, Signal};
use crate::platform::systemd;

/// Output beyond this is read and dropped.
const MAX_OUTPUT: u64 = 1 << 20;
const GRACE: Duration = Duration::from_secs(1);

/// Each has a process group of its own, which no signal to us reaches. `None` once we are stopping.
static RUNNING: Mutex<Option<Vec<Group>>> = Mutex::new(Some(Vec::new()));

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(untagged, expecting = "must be a shell command, or a list of a program and its arguments")]
pub enum Program {
    Shell(String),
    Words(Vec<String>),
}

impl Program {
    /// Returns its standard output, if it succeeds in time.
    pub fn run(
        &self,
        input: &str,
        variables: &[(&str, &str)],
        dir: Option<&Path>,
        timeout: Duration,
    ) -> io::Result<String> {
        let deadline = Instant::now() + timeout;
        let mut command = self.command()?;
        command.envs(variables.iter().copied()).process_group(0);
        for variable in systemd::VARIABLES {
            command.env_remove(variable);
        }
        if let Some(dir) = dir {
            command.current_dir(dir);
        }
        let (mut child, _running) = Running::start(
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()),
        )?;

        let (stdin, input) = (child.stdin.take(), input.to_owned());
        // A command is free not to read its input.
        std::thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        let [stdout, stderr] = [collect(child.stdout.take()), collect(child.stderr.take())];
        let left = || deadline.saturating_duration_since(Instant::now());
        let output = stdout.recv_timeout(left()).ok();
        match (wait(&mut child, deadline)?, output) {
            (Some(status), Some(output)) if status.success() => Ok(output),
            (Some(status), Some(_)) => {
                let complaint = stderr.recv_timeout(left()).unwrap_or_default();
                let last_line = complaint.trim().lines().last().unwrap_or_default();
                Err(io::Error::other(format!("{status}: {last_line}")))
            }
            _ => {
                Group::led_by(&child).signal(Signal::KILL);
                child.wait()?;
                Err(io::Error::new(
                    io::ErrorKind::TimedOut,
                    format!("no answer within {timeout:?}"),
                ))
            }
        }
    }

    fn command(&self) -> io::Result<Command> {
        let words: Vec<&str> = match self {
            Self::Shell(script) => vec!["sh", "-c", script],
            Self::Words(words) => words.iter().map(String::as_str).collect(),
        };
        let (program, arguments) =
            words.split_first().ok_or(io::Error::other("the command is empty"))?;
        let mut command = Command::new(program);
        command.args(arguments);
        Ok(command)
    }
}

/// Lists a command in [`RUNNING`] until it is dropped.
struct Running(Group);

impl Running {
    fn start(command: &mut Command) -> io::Result<(Child, Self)> {
        let mut running = RUNNING.lock();
        let groups = running.as_mut().ok_or(io::Error::other("banditd is stopping"))?;
        let child = command.spawn()?;
        let group = Group::led_by(&child);
        groups.push(group);
        Ok((child, Self(group)))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        RUNNING.lock().iter_mut().for_each(|groups| groups.retain(|group| *group != self.0));
    }
}

/// Ends every command that is running, with all that it started, and lets no more start.
pub fn stop_all() {
    let groups = RUNNING.lock().take().unwrap_or_default();
    groups.iter().for_each(|group| group.signal(Signal::TERM));
    let deadline = Instant::now() + GRACE;
    while groups.iter().any(|group| group.exists()) && Instant::now() < deadline {
        std::thread::sleep(GRACE / 100);
    }
    groups.iter().for_each(|group| group.signal(Signal::KILL));
}

pub fn is_stopping() -> bool {
    RUNNING.lock().is_none()
}

fn collect(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(mut pipe) = pipe
            && pipe.by_ref().take(MAX_OUTPUT).read_to_end(&mut bytes).is_ok()
        {
            let _ = io::copy(&mut pipe, &mut io::sink());
        }
        sender.send(String::from_utf8_lossy(&bytes).into_owned())
    });
    receiver
}

fn wait(child: &mut Child, deadline: Instant) -> io::Result<Option<ExitStatus>> {
    loop {
        match child.try_wait()? {
            None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(5)),
            status => return Ok(status),
        }
    }
}
