//! The commands that are socket methods.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use serde_json::json;

use super::output::{Output, complain};
use super::views::View;
use crate::config::{Config, Places};
use crate::rpc::methods::{Finish, Method, Select};
use crate::rpc::{Client, Stamped};
use crate::util::bounded::Name;
use crate::util::files::absolute;
use crate::util::text::clock;

/// Fails if the user named a store, and the daemon at the socket has another.
pub fn connect(places: &Places) -> anyhow::Result<Client> {
    connect_unless(places, |_| false)
}

/// `gives_up` is told how long the wait for the daemon has been.
pub fn connect_unless(
    places: &Places,
    gives_up: impl Fn(Duration) -> bool,
) -> anyhow::Result<Client> {
    let (client, pong) = Client::greet(&places.socket, gives_up)?;
    if places.named.store.is_some() {
        let theirs = pong.store;
        let is_same = Path::new(&theirs).canonicalize().ok() == places.store.canonicalize().ok();
        anyhow::ensure!(
            is_same,
            "the daemon at {} uses another store, {theirs}",
            places.socket.display()
        );
    }
    Ok(client)
}

pub fn call<M: Method<Reply: View>>(
    request: &M,
    places: &Places,
    out: &mut Output,
) -> anyhow::Result<()> {
    out.present(&connect(places)?.call(request)?, View::show)
}

#[derive(clap::Args)]
pub struct SelectArguments {
    /// Candidates, as with --arms
    #[arg(value_name = "ARM")]
    candidates: Vec<Name>,
    /// Write the selection's id to this file, for `finish --selection`
    #[arg(long, value_name = "FILE")]
    id_file: Option<PathBuf>,
    #[command(flatten)]
    request: Select,
}

impl SelectArguments {
    pub fn run(mut self, places: &Places, out: &mut Output) -> anyhow::Result<()> {
        if !self.candidates.is_empty() {
            self.request.arms.get_or_insert_default().append(&mut self.candidates);
        }
        use_named_arms(&mut self.request, places)?;
        let selection = connect(places)?.call(&self.request)?;
        if let Some(file) = &self.id_file {
            std::fs::write(file, format!("{}\n", selection.id))
                .with_context(|| format!("cannot write {}", file.display()))?;
        }
        out.present(&selection, View::show)
    }
}

/// A configuration that the command line names may not be the daemon's, so its arms are sent along.
pub fn use_named_arms(request: &mut Select, places: &Places) -> anyhow::Result<()> {
    if places.named.config.is_some() && request.arms.is_none() {
        request.arms = Some(Config::load(places)?.policy.arms_of(&request.bandit).to_vec())
            .filter(|arms| !arms.is_empty());
    }
    Ok(())
}

/// One word that names a session: by its log if it looks like a path, else by its id.
#[derive(Clone)]
pub struct Target {
    pub log: Option<PathBuf>,
    pub session: Option<Name>,
}

impl std::str::FromStr for Target {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        Ok(if word.contains('/') || Path::new(word).exists() {
            // The daemon's working directory is not ours.
            Self { log: Some(absolute(Path::new(word))), session: None }
        } else {
            Self { log: None, session: Some(word.parse()?) }
        })
    }
}

#[derive(clap::Args)]
pub struct FinishArguments {
    /// The run's log, or its session id
    #[arg(value_name = "LOG_OR_SESSION")]
    #[arg(conflicts_with_all = ["log", "session", "failure"], required_unless_present_any = ["log", "session", "failure"])]
    target: Option<Target>,
    #[command(flatten)]
    request: Finish,
}

impl FinishArguments {
    pub fn into_request(self) -> Finish {
        match self.target {
            Some(Target { log, session }) => Finish { log, session, ..self.request },
            None => Finish { log: self.request.log.as_deref().map(absolute), ..self.request },
        }
    }
}

/// Follows grading events until the daemon stops.
pub fn tail(places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let mut client = connect(places)?;
    client.call_by_name("subscribe", json!({}))?;
    complain("following grading events");
    loop {
        let message = client.receive()?;
        if message.method == "lagged" {
            complain(&format!("fell behind, and missed {} events", message.params["missed"]));
        } else if out.wants_json {
            out.json(&message.params)?;
        } else {
            // A newer daemon may send kinds of event that this version does not know.
            match serde_json::from_value(message.params.clone()) {
                Ok(Stamped { time, notice }) => out.line(format!("{} {notice}", clock(time)))?,
                Err(_) => out.line(message.params.to_string())?,
            }
        }
        out.flush()?;
    }
}
