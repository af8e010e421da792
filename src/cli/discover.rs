//! Finds the running daemon's socket and store, where the command line names neither.

use std::time::Duration;

use super::timeout::within;
use crate::config::Places;
use crate::rpc::Client;
use crate::rpc::methods::Ping;
use crate::store::Store;

const TIMEOUT: Duration = Duration::from_secs(1);

/// cron and some hooks run without the daemon's `XDG_RUNTIME_DIR`, but its store knows the way.
pub fn find_socket(places: &mut Places) {
    if places.named.socket.is_none()
        && !places.socket.exists()
        && let Some(socket) = Store::address(&places.store).filter(|socket| socket.exists())
    {
        places.socket = socket;
    }
}

/// So that `audit` and `arms` speak of the same store, even if `run` was given `--store`.
pub fn find_store(places: &mut Places) {
    let socket = places.socket.clone();
    if places.named.store.is_none()
        && let Ok(pong) = within(TIMEOUT, move || Client::connect(&socket)?.call(&Ping {}))
    {
        places.store = pong.store.into();
    }
}
