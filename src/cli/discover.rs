//! Finds the running daemon's socket and store, where the command line names neither.

use std::time::Duration;

use crate::config::Places;
use crate::queries::status::Overview;
use crate::rpc::methods::{Ping, Status};
use crate::rpc::{Client, Disconnected, start_failure};
use crate::store::Store;
use crate::util::timeout::within;

const TIMEOUT: Duration = Duration::from_secs(1);
/// A daemon that takes longer to give its status counts as down.
const STATUS_TIMEOUT: Duration = Duration::from_secs(5);

/// Takes the socket's path from the note beside the store, since cron and some hooks run without
/// the daemon's `XDG_RUNTIME_DIR`.
pub fn find_socket(places: &mut Places) {
    if places.named.socket.is_none()
        && !places.socket.exists()
        && let Some(socket) = Store::address(&places.store).filter(|socket| socket.exists())
    {
        places.socket = socket;
    }
}

/// Asks the daemon for its store, so that every command reads the same one even if `run` was given
/// `--store`.
pub fn find_store(places: &mut Places) {
    let socket = places.socket.clone();
    if places.named.store.is_none()
        && let Ok(pong) = within(TIMEOUT, move || Client::connect(&socket)?.call(&Ping {}))
    {
        places.store = pong.store.into();
    }
}

/// The daemon's status, over the one connection that also finds its store. `None` if no daemon
/// listens.
pub fn status(places: &mut Places) -> anyhow::Result<Option<Overview>> {
    let socket = places.socket.clone();
    let answers = within(STATUS_TIMEOUT, move || {
        let Ok(mut client) = Client::connect(&socket) else { return Ok(None) };
        Ok(Some((client.call(&Ping {})?, client.call(&Status {})?)))
    });
    let answers = match (answers, start_failure::read(&places.socket)) {
        (Ok(None) | Err(_), Some(cause)) => return Err(Disconnected::Failed(cause).into()),
        (answers, _) => answers?,
    };
    let (pong, status) = answers.unzip();
    if let (Some(pong), None) = (pong, &places.named.store) {
        places.store = pong.store.into();
    }
    Ok(status)
}
