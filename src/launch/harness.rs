//! Runs a harness, passes its output on, and finds its session's id there.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use super::checkout::Checkout;
use super::command::CommandLine;
use super::git::forget_repository;
use super::guard::{GRACE, Guard};
use super::signals::{OWN_SIGNAL_DELAY, Signals};
use crate::json::{Json, with_json};
use crate::runs::HarnessExit;
use crate::util::process::{Cause, Limits, Process};
use crate::util::text::printable;

/// How long to wait for the end of its output, which a process that it left behind may hold open.
const LAST_OUTPUT: Duration = Duration::from_millis(100);
const LONGEST_LINE: u64 = 1 << 20;
/// Where harnesses print their session's id, in a line of JSON. A wrapper may print its log's path.
const ID_KEYS: [&str; 5] = ["log", "thread_id", "session_id", "sessionID", "sessionId"];

/// The first session id that the harness printed.
pub type PrintedSession = Arc<OnceLock<String>>;

/// Where a harness runs.
#[derive(Clone, Copy)]
pub struct Workplace<'a> {
    pub dir: &'a Path,
    pub checkout: Option<&'a Checkout>,
    /// The folder is the launcher's own, so nothing may lead git out of it or go on writing to it.
    pub is_worktree: bool,
}

pub struct HarnessProcess {
    process: Process,
    guard: Guard,
    is_in_worktree: bool,
    /// Nothing is sent: the sender is dropped when the output ends.
    output_end: mpsc::Receiver<()>,
    /// Without its printed id, its session cannot be found.
    needs_output: bool,
}

impl HarnessProcess {
    /// Its output goes to our standard error.
    pub fn start(
        line: &CommandLine,
        place: Workplace<'_>,
        printed: PrintedSession,
    ) -> io::Result<Self> {
        let (program, arguments) = line.words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let guard = Guard::start(place.checkout)?;
        let mut command = Command::new(program);
        if place.is_worktree {
            forget_repository(&mut command);
        }
        command.args(arguments).envs(line.variables.iter().cloned());
        command.current_dir(place.dir).env("PWD", place.dir).stdout(Stdio::piped());
        let mut process = Process::start(&mut command, line.input.clone(), Some(guard.group()))?;
        let (sender, output_end) = mpsc::channel();
        if let Some(output) = process.stdout.take() {
            std::thread::spawn(move || {
                pass_on(output, &printed);
                drop(sender);
            });
        }
        Ok(Self {
            process,
            guard,
            is_in_worktree: place.is_worktree,
            output_end,
            needs_output: !line.names_session,
        })
    }

    /// Also returns its exit code, if it had one.
    pub fn wait(
        self,
        timeout: Duration,
        signals: &Signals,
    ) -> io::Result<(HarnessExit, Option<i32>)> {
        let exit = self.process.wait(Limits { timeout, grace: GRACE }, || signals.has_come())?;
        if self.is_in_worktree {
            self.guard.end_group();
        }
        let _ = self.output_end.recv_timeout(if self.needs_output { GRACE } else { LAST_OUTPUT });
        let delay = if exit.status.success() { Duration::ZERO } else { OWN_SIGNAL_DELAY };
        let how = match exit.cause {
            Cause::Timeout => HarnessExit::TimedOut,
            Cause::Interrupt => HarnessExit::Interrupted,
            Cause::Itself if signals.wait(delay) => HarnessExit::Interrupted,
            Cause::Itself if exit.status.success() => HarnessExit::Success,
            Cause::Itself => HarnessExit::Error(exit.status.to_string()),
        };
        Ok((how, exit.status.code()))
    }
}

fn pass_on(output: impl Read, printed: &PrintedSession) {
    // A write that blocks must not hold the lock on standard error, so this has a handle of its own.
    let mut stderr = io::stderr().as_fd().try_clone_to_owned().map(std::fs::File::from).ok();
    let mut output = BufReader::new(output);
    let mut line = Vec::new();
    while output.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|read| read > 0)
    {
        let text = String::from_utf8_lossy(&line);
        if printed.get().is_none()
            && let Some(id) = with_json(&text, session_id)
        {
            printed.get_or_init(|| id);
        }
        if let Some(stderr) = &mut stderr {
            let shown = format!("{}\n", printable(&text.trim_end().replace('\t', "    ")));
            // With standard error gone, the harness must still be able to write.
            let _ = stderr.write_all(shown.as_bytes());
        }
        line.clear();
    }
}

fn session_id(record: Json<'_>) -> Option<String> {
    let of_header = || {
        ["id", "session"]
            .iter()
            .find_map(|key| record.get(key).string())
            .filter(|_| record.get("type").is("session"))
    };
    let id =
        |key: &&str| record.get(key).string().filter(|id| *key != "log" || id.starts_with('/'));
    ID_KEYS.iter().find_map(id).or_else(of_header)
}
