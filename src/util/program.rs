//! Runs a command that the operator configured. Data reaches it only through its standard input
//! and its environment, never through its command line.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Deserialize;

use super::process::{Cause, Limits, Process};
use crate::platform::files::is_executable;
use crate::platform::process::{Group, Signal};

/// Output beyond this is read and dropped.
const MAX_OUTPUT: u64 = 1 << 20;
const GRACE: Duration = Duration::from_secs(1);

/// Each has a process group of its own, which no signal to us reaches. `None` once we are stopping.
static GROUPS: Mutex<Option<Vec<Group>>> = Mutex::new(Some(Vec::new()));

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
        command.envs(variables.iter().copied()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(dir) = dir {
            command.current_dir(dir);
        }
        let (mut process, listed) = ListedGroup::start(&mut command, input)?;
        let stdout = collect(process.stdout.take());
        let stderr = collect(process.stderr.take());
        let exit = process.wait(Limits { timeout, grace: GRACE }, || false)?;

        // A process that the command left behind may still hold its output open.
        let time_left = || deadline.saturating_duration_since(Instant::now());
        let output = stdout.recv_timeout(time_left()).ok().filter(|_| exit.cause == Cause::Itself);
        match output {
            Some(output) if exit.status.success() => Ok(output),
            Some(_) => {
                let complaint = stderr.recv_timeout(time_left()).unwrap_or_default();
                let last_line = complaint.trim().lines().last().unwrap_or_default();
                Err(io::Error::other(format!("{}: {last_line}", exit.status)))
            }
            None => {
                listed.0.signal(Signal::KILL);
                Err(io::Error::new(
                    io::ErrorKind::TimedOut,
                    format!("no answer within {timeout:?}"),
                ))
            }
        }
    }

    /// The name of its program, if that cannot be found.
    pub fn missing(&self) -> Option<String> {
        program_name(self).filter(|name| !can_run(name))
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

/// `None` for a shell command that only a shell could make sense of.
fn program_name(program: &Program) -> Option<String> {
    match program {
        Program::Words(words) => words.first().cloned(),
        Program::Shell(script) => {
            let is_plain = !script.contains([';', '&', '(', '{', '$', '`', '\n']);
            let first = shlex::split(script)?.into_iter().next()?;
            let is_name = !first.contains(['=', '~', '<', '>', '|'])
                && !["exec", "cd", "exit", ":", "."].contains(&&*first);
            (is_plain && is_name).then_some(first)
        }
    }
}

/// Whether a program of this name is on the `PATH`, or at this path.
pub fn can_run(name: &str) -> bool {
    if name.contains('/') {
        return is_executable(Path::new(name));
    }
    let folders = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&folders).any(|folder| is_executable(&folder.join(name)))
}

/// Keeps a command's group in [`GROUPS`] until it is dropped.
struct ListedGroup(Group);

impl ListedGroup {
    fn start(command: &mut Command, input: &str) -> io::Result<(Process, Self)> {
        let mut groups = GROUPS.lock();
        let groups = groups.as_mut().ok_or(io::Error::other("banditd is stopping"))?;
        let process = Process::start(command, Some(input.to_owned()), None)?;
        groups.push(process.group);
        let listed = Self(process.group);
        Ok((process, listed))
    }
}

impl Drop for ListedGroup {
    fn drop(&mut self) {
        if let Some(groups) = GROUPS.lock().as_mut() {
            groups.retain(|group| *group != self.0);
        }
    }
}

/// Ends every command that is running, with all that it started, and lets no more start.
pub fn stop_all() {
    let groups = GROUPS.lock().take().unwrap_or_default();
    for group in &groups {
        group.signal(Signal::TERM);
    }
    let deadline = Instant::now() + GRACE;
    while groups.iter().any(|group| group.exists()) && Instant::now() < deadline {
        std::thread::sleep(GRACE / 100);
    }
    for group in &groups {
        group.signal(Signal::KILL);
    }
}

pub fn is_stopping() -> bool {
    GROUPS.lock().is_none()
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
