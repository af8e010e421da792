//! `banditd hook`: tells the daemon, for a harness, that a session has ended.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::config::Places;
use crate::rpc::Client;
use crate::rpc::methods::Ended;
use crate::sessions::harness;
use crate::util::files::absolute;
use crate::util::timeout::within;

/// The limit is short, because the harness waits for its hook.
const TIMEOUT: Duration = Duration::from_millis(300);
const LONGEST_PAYLOAD: u64 = 16 << 20;
const LOG_FIELDS: &[&str] = &["transcript_path", "transcriptPath"];
const SESSION_FIELDS: &[&str] = &["session_id", "sessionId", "sessionID", "thread-id"];

#[derive(clap::Args)]
pub struct Arguments {
    /// claude-code, codex, copilot, gemini, gptme, opencode or pi
    harness: String,
    /// The hook's JSON, as Codex's `notify` passes it [default: standard input]
    payload: Option<String>,
}

/// Whether the command line asks for a hook, however badly. A harness may take a failed hook for
/// an order to go on working, so a hook's status is always 0.
pub fn is_invoked(command: clap::Command) -> bool {
    let matches = command.ignore_errors(true).try_get_matches();
    matches.is_ok_and(|matches| matches.subcommand_name() == Some("hook"))
}

pub fn run(arguments: Arguments, places: &Places) -> anyhow::Result<()> {
    let socket = places.socket.clone();
    within(TIMEOUT, move || {
        if let Some(request) = arguments.request()? {
            Client::connect(&socket)?.call(&request)?;
        }
        Ok(())
    })
}

impl Arguments {
    /// `None` if only a sub-agent has ended.
    fn request(&self) -> anyhow::Result<Option<Ended>> {
        ensure!(harness::named(&self.harness).is_some(), "unknown harness {:?}", self.harness);
        if self.harness == "gptme" {
            let folder = std::env::var_os("GPTME_LOGDIR").filter(|folder| !folder.is_empty());
            let folder = folder.context("GPTME_LOGDIR is not set")?;
            return Ok(Some(Ended { log: Some(absolute(Path::new(&folder))), session: None }));
        }
        let payload = match &self.payload {
            Some(text) => Payload::read(text.as_bytes())?,
            None => {
                ensure!(!io::stdin().is_terminal(), "expected the hook's JSON on standard input");
                Payload::read(io::stdin().lock())?
            }
        };
        let is_sub_agent = payload.text(&["hook_event_name"]).as_deref() == Some("SubagentStop");
        Ok((!is_sub_agent).then(|| Ended {
            log: payload.text(LOG_FIELDS).map(|log| absolute(Path::new(&log))),
            session: payload.text(SESSION_FIELDS).and_then(|id| id.parse().ok()),
        }))
    }
}

/// Values stay unparsed, so that an odd one does not spoil the few that matter.
#[derive(Deserialize)]
struct Payload(HashMap<String, Box<RawValue>>);

impl Payload {
    /// Stops at the closing brace, since the stream may never be closed.
    fn read(stream: impl Read) -> anyhow::Result<Self> {
        Self::deserialize(&mut serde_json::Deserializer::from_reader(stream.take(LONGEST_PAYLOAD)))
            .context("the hook's payload is not a JSON object")
    }

    fn text(&self, fields: &[&str]) -> Option<String> {
        let text = |field: &&str| serde_json::from_str::<String>(self.0.get(*field)?.get()).ok();
        fields.iter().filter_map(text).find(|text| !text.is_empty())
    }
}
