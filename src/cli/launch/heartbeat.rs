//! Tells the daemon that a launch is still there, so that a killed one soon loses its place.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::cli::remote::connect;
use crate::config::Places;
use crate::launch::PrintedSession;
use crate::rpc::methods::{Heartbeat, SelectionId};
use crate::util::bounded::{Name, Span};

/// It outlasts a few missed heartbeats, and the time that a guard takes to end its harness.
pub const LEASE: Span = Span::seconds(10);
const INTERVAL: Duration = Duration::from_secs(2);

/// Heartbeats go on until this is dropped.
pub struct Heartbeats {
    _stop: mpsc::Sender<()>,
}

impl Heartbeats {
    /// The first one is sent before this returns. It has the daemon store the selections, so that
    /// they outlive a crash.
    pub fn start(
        places: &Places,
        selections: Vec<SelectionId>,
        named: Option<String>,
        printed: PrintedSession,
    ) -> Self {
        let places = places.clone();
        let send = move || {
            let session = named.as_ref().or(printed.get()).cloned().map(Name);
            let heartbeat = Heartbeat { selection: selections.clone(), session };
            // The next one makes up for one that is lost.
            let _ = connect(&places).and_then(|mut daemon| daemon.call(&heartbeat));
        };
        send();
        let (stop, stopped) = mpsc::channel();
        std::thread::spawn(move || {
            while stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                send();
            }
        });
        Self { _stop: stop }
    }
}
