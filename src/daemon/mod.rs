//! Wiring and lifecycle. One thread serves the socket, one keeps the ledger in step with the
//! logs, one asks the judge, one does upkeep, and one waits for signals.

mod alarms;
mod availability;
mod epochs;
mod exports;
mod finish;
mod handlers;
mod imports;
mod ingest;
mod intake;
mod journal;
mod judging;
mod reflog;
mod schedule;
mod select;
mod selections;
mod socket;
mod state;
mod upkeep;
mod verdict;
mod watch;

use std::sync::{Arc, mpsc};

use anyhow::{Context, anyhow};
use jiff::Timestamp;
use sd_notify::NotifyState;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::config::{Config, LogFormat, Places, UserPath};
use crate::store::{Durability, Store};
use ingest::{Ingest, Message};
use journal::Journal;
pub use judging::stored_session;
use socket::Socket;
use state::State;

#[derive(Clone, clap::Args)]
pub struct Options {
    /// How to write the log [default: as configured, else plain]
    #[arg(long, value_name = "FORMAT")]
    pub log_format: Option<LogFormat>,
    /// Append the log to this file too
    #[arg(long, value_name = "FILE")]
    pub log_file: Option<std::path::PathBuf>,
}

impl Options {
    fn load_config(&self, places: &Places) -> anyhow::Result<Config> {
        let mut config = Config::load(places)?;
        config.log.format = self.log_format.unwrap_or(config.log.format);
        config.log.file = self.log_file.clone().map(UserPath).or(config.log.file);
        Ok(config)
    }
}

/// Runs until SIGTERM or SIGINT.
pub fn run(places: &Places, options: Options) -> anyhow::Result<()> {
    let signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    rustix::process::umask(0o077.into());
    let config = options.load_config(places)?;
    let journal = Journal::install(&config.log)?;
    let store = Store::open(&places.store, config.backfill, Timestamp::now())?;
    let (socket, listener) = Socket::open(&places.socket)?;

    let (mailbox, messages) = mpsc::channel();
    let state = Arc::new(State::new(store, config, journal, mailbox.clone())?);
    let ingest = Ingest::new(state.clone(), messages, places.clone(), options)?;
    std::thread::Builder::new().name("signals".into()).spawn(|| forward(signals, mailbox))?;
    let (shared, store) = (state.clone(), places.store.clone());
    std::thread::Builder::new()
        .name("judge".into())
        .spawn(move || judging::run(&shared, &store))?;
    let shared = state.clone();
    std::thread::Builder::new().name("upkeep".into()).spawn(move || upkeep::run(&shared))?;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let listener = tokio::net::UnixListener::from_std(listener)?;
        tracing::info!(
            "banditd {} is listening on {}, with the store {}",
            env!("CARGO_PKG_VERSION"),
            socket.describe(),
            places.store.display()
        );
        tell_systemd(&[NotifyState::Ready]);
        let (alive, ended) = tokio::sync::oneshot::channel::<()>();
        let thread = std::thread::Builder::new().name("ingest".into()).spawn(move || {
            let _alive = alive;
            ingest.run();
        })?;
        tokio::select! {
            _ = ended => thread.join().map_err(|_| anyhow!("the ingest thread failed")),
            never = crate::rpc::serve(listener, state.clone()) => never,
        }
    });
    tell_systemd(&[NotifyState::Stopping]);
    tracing::info!("stopping");
    if let Err(error) = state.flush_selections(Durability::Synced) {
        tracing::error!("the store failed, and the last selections are lost: {error}");
    }
    outcome.context("the daemon stopped")
}

fn forward(mut signals: Signals, mailbox: mpsc::Sender<Message>) {
    for signal in &mut signals {
        if mailbox.send(if signal == SIGHUP { Message::Reload } else { Message::Stop }).is_err() {
            break;
        }
    }
}

fn tell_systemd(states: &[NotifyState<'_>]) {
    if let Err(error) = sd_notify::notify(states) {
        tracing::warn!("cannot notify systemd: {error}");
    }
}
