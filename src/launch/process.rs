//! Runs a command in a process group of its own, until it ends, times out or is interrupted.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::CommandLine;
use crate::json::{Json, with_json};
use crate::platform::process::{Group, Signal};
use crate::platform::systemd;

/// How long a harness has to write its log after SIGTERM.
const GRACE: Duration = Duration::from_secs(3);
/// How long to wait for the end of its output, which a process that it left behind may hold open.
const LAST_OUTPUT: Duration = Duration::from_millis(50);
const LONGEST_LINE: u64 = 1 << 20;
/// Where harnesses print their session's id, in a line of JSON. A wrapper may print its log's path.
const ID_KEYS: [&str; 5] = ["log", "thread_id", "session_id", "sessionID", "sessionId"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Exited,
    TimedOut,
    Interrupted,
}

pub struct Ran {
    pub end: End,
    pub status: ExitStatus,
    pub printed_session: Option<String>,
}

enum News {
    Exited(io::Result<ExitStatus>),
    Signal,
}

/// Caught from before the selection, so that none is left open.
pub struct Signals(mpsc::Sender<News>, mpsc::Receiver<News>);

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let (mut signals, (sender, news)) = (
            signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT])?,
            mpsc::channel(),
        );
        let forward = sender.clone();
        std::thread::spawn(move || signals.forever().try_for_each(|_| forward.send(News::Signal)));
        Ok(Self(sender, news))
    }

    /// Waits for one, and returns whether it came.
    pub fn wait(&self, longest: Duration) -> bool {
        self.1.recv_timeout(longest).is_ok()
    }
}

/// Its output goes to our standard error.
pub fn run(
    line: &CommandLine,
    dir: &Path,
    timeout: Duration,
    signals: &Signals,
) -> io::Result<Ran> {
    let (program, arguments) = line.words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command
        .args(arguments)
        .envs(line.variables.iter().cloned())
        .current_dir(dir)
        .env("PWD", dir)
        .process_group(0);
    systemd::VARIABLES.iter().for_each(|variable| _ = command.env_remove(variable));
    let mut child = command
        .stdin(if line.input.is_some() { Stdio::piped() } else { Stdio::null() })
        .stdout(Stdio::piped())
        .spawn()?;
    let (group, (ids, printed)) = (Group::led_by(&child), mpsc::channel());
    let (input, output, exit) =
        (child.stdin.take().zip(line.input.clone()), child.stdout.take(), signals.0.clone());
    // A harness is free not to read its input.
    std::thread::spawn(move || input.map(|(mut pipe, prompt)| pipe.write_all(prompt.as_bytes())));
    std::thread::spawn(move || output.map(|output| pass_on(output, &ids)));
    std::thread::spawn(move || exit.send(News::Exited(child.wait())));
    let (mut end, mut deadline, mut signal) = (End::Exited, Instant::now() + timeout, Signal::TERM);
    let status = loop {
        let cause = match signals.1.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            Ok(News::Exited(status)) => break status?,
            Ok(News::Signal) => End::Interrupted,
            Err(_) => End::TimedOut,
        };
        group.signal(signal);
        (end, deadline, signal) =
            (if end == End::Exited { cause } else { end }, Instant::now() + GRACE, Signal::KILL);
    };
    if end != End::Exited {
        group.signal(Signal::KILL);
    }
    let printed_session =
        printed.recv_timeout(if line.names_session { LAST_OUTPUT } else { GRACE }).ok();
    // Nothing more is sent: this waits for the sender to go.
    let _ = printed.recv_timeout(LAST_OUTPUT);
    Ok(Ran { end, status, printed_session })
}

/// Sends the first session id that it sees.
fn pass_on(output: impl Read, ids: &mpsc::Sender<String>) {
    let (mut output, mut line, mut is_found) = (BufReader::new(output), Vec::new(), false);
    while output
        .by_ref()
        .take(LONGEST_LINE)
        .read_until(b'\n', &mut line)
        .is_ok_and(|length| length > 0)
    {
        let text = String::from_utf8_lossy(&line);
        if !is_found && let Some(id) = with_json(&text, session_id) {
            is_found = ids.send(id).is_ok();
        }
        // With standard error gone, the harness must still be able to write.
        let _ = writeln!(
            io::stderr(),
            "{}",
            crate::util::text::printable(&text.trim_end().replace('\t', "    "))
        );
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
