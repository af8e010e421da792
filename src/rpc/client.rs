//! The commands' side of the socket.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::error::Error;
use super::methods::Method;

pub struct Client(BufReader<UnixStream>);

/// The daemon is not there, or went away before it answered.
#[derive(Debug, thiserror::Error)]
pub enum Disconnected {
    #[error(
        "no daemon answers at {}; start one with `banditd run`, or `systemctl --user start banditd`",
        .0.display()
    )]
    NoDaemon(PathBuf),
    #[error("cannot write to the daemon")]
    Write,
    #[error("cannot read from the daemon")]
    Read,
    #[error("the daemon closed the connection")]
    Closed,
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
            .with_context(|| Disconnected::NoDaemon(socket.to_owned()))?;
        Ok(Self(BufReader::new(stream)))
    }

    pub fn call<M: Method>(&mut self, params: &M) -> anyhow::Result<M::Reply> {
        let result = self.call_by_name(M::NAME, serde_json::to_value(params)?)?;
        serde_json::from_value(result)
            .context("the daemon's reply has an unknown shape; is it another version?")
    }

    pub fn call_by_name(&mut self, method: &str, params: Value) -> anyhow::Result<Value> {
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        self.0
            .get_mut()
            .write_all(format!("{request}\n").as_bytes())
            .context(Disconnected::Write)?;
        let Message { result, error, .. } = self.receive()?;
        error.map_or(Ok(result), |error| Err(error.into()))
    }

    pub fn receive(&mut self) -> anyhow::Result<Message> {
        let mut line = String::new();
        let length = self.0.read_line(&mut line).context(Disconnected::Read)?;
        ensure!(length > 0, Disconnected::Closed);
        serde_json::from_str(&line).context("the daemon's reply is not JSON-RPC")
    }
}
