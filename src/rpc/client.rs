//! The commands' side of the socket.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::error::Error;
use super::methods::{Method, Ping, Pong};
use super::start_failure;
use crate::util::timeout;

/// How long the daemon has to answer a ping. It outlasts systemd's pause before a restart.
const PATIENCE: Duration = Duration::from_secs(10);
/// The same for one that is known to have failed.
const PATIENCE_AFTER_FAILURE: Duration = Duration::from_secs(2);

pub struct Client {
    stream: BufReader<UnixStream>,
    socket: PathBuf,
    /// An answer may take as long as it likes, while the daemon answers pings on another connection.
    is_watched: bool,
}

/// The daemon is not there, or went away before it answered.
#[derive(Debug, thiserror::Error)]
pub enum Disconnected {
    #[error(
        "no daemon answers at {}; start one with `banditd run`, or `systemctl --user start banditd`",
        .0.display()
    )]
    NoDaemon(PathBuf),
    #[error("the daemon at {} does not answer; see `journalctl --user -u banditd`", .0.display())]
    Silent(PathBuf),
    #[error("the daemon does not answer, since it has failed: {0}")]
    Failed(String),
    #[error("cannot write to the daemon")]
    Write,
    #[error("cannot read from the daemon")]
    Read,
    #[error("the daemon closed the connection")]
    Closed,
}

impl Disconnected {
    /// `otherwise`, unless the daemon has left word of why it failed.
    pub fn or_failure(socket: &Path, otherwise: fn(PathBuf) -> Self) -> Self {
        start_failure::read(socket).map_or_else(|| otherwise(socket.to_owned()), Self::Failed)
    }
}

/// A reply or a notification.
#[derive(Deserialize)]
pub struct Message {
    #[serde(default)]
    pub method: String,
    #[serde(default)]
    pub params: Value,
    #[serde(default)]
    result: Value,
    error: Option<Error>,
}

impl Client {
    pub fn connect(socket: &Path) -> anyhow::Result<Self> {
        let stream = UnixStream::connect(socket)
            .with_context(|| Disconnected::or_failure(socket, Disconnected::NoDaemon))?;
        stream.set_read_timeout(Some(PATIENCE))?;
        Ok(Self { stream: BufReader::new(stream), socket: socket.to_owned(), is_watched: true })
    }

    /// Connects and pings, so that no request is left in a socket that nobody reads yet, to be
    /// carried out after its caller has gone. `gives_up` is told how long the wait has been.
    pub fn greet(
        socket: &Path,
        gives_up: impl Fn(Duration) -> bool,
    ) -> anyhow::Result<(Self, Pong)> {
        let is_over = |waited| {
            gives_up(waited)
                || waited >= PATIENCE
                || waited >= PATIENCE_AFTER_FAILURE && start_failure::read(socket).is_some()
        };
        let address = socket.to_owned();
        let greeting = timeout::unless(is_over, move || {
            let mut client = Self::connect(&address)?;
            // Whoever waits for this has a limit, so the ping needs no ping to watch over it.
            client.stream.get_ref().set_read_timeout(Some(2 * PATIENCE))?;
            client.is_watched = false;
            let pong = client.call(&Ping {})?;
            client.stream.get_ref().set_read_timeout(Some(PATIENCE))?;
            anyhow::Ok((Self { is_watched: true, ..client }, pong))
        })?;
        match greeting {
            Some(Err(error))
                if error.is::<Disconnected>() && start_failure::read(socket).is_some() =>
            {
                Err(Disconnected::or_failure(socket, Disconnected::Silent).into())
            }
            greeting => {
                greeting.ok_or_else(|| Disconnected::or_failure(socket, Disconnected::Silent))?
            }
        }
    }

    pub fn call<M: Method>(&mut self, params: &M) -> anyhow::Result<M::Reply> {
        let result = self.call_by_name(M::NAME, serde_json::to_value(params)?)?;
        serde_json::from_value(result)
            .context("the daemon's reply has an unknown shape; is it another version?")
    }

    pub fn call_by_name(&mut self, method: &str, params: Value) -> anyhow::Result<Value> {
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        self.stream
            .get_mut()
            .write_all(format!("{request}\n").as_bytes())
            .context(Disconnected::Write)?;
        let Message { result, error, .. } = self.receive()?;
        error.map_or(Ok(result), |error| Err(error.into()))
    }

    pub fn receive(&mut self) -> anyhow::Result<Message> {
        let mut line = Vec::new();
        while let Err(error) = self.stream.read_until(b'\n', &mut line) {
            if error.kind() != ErrorKind::WouldBlock || !self.is_watched {
                return Err(error).context(Disconnected::Read);
            }
            Self::greet(&self.socket, |_| false)?;
        }
        ensure!(!line.is_empty(), Disconnected::Closed);
        serde_json::from_slice(&line).context("the daemon's reply is not JSON-RPC")
    }
}
