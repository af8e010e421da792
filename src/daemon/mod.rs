//! Wiring and lifecycle. One thread serves the socket, one keeps the ledger in step with the
//! logs, one works on each kind of job, one does upkeep, and one waits for signals.

mod attempts;
mod clock;
mod commit;
mod fleet;
mod handlers;
mod ingest;
mod job_queue;
mod jobs;
mod lesson_index;
mod log;
mod messages;
mod on_alarm;
mod options;
mod rewards;
mod select;
mod select_lessons;
mod selections;
mod self_check;
mod snapshot;
mod socket;
mod state;
mod tasks;
mod upkeep;

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use anyhow::anyhow;
use jiff::Timestamp;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use tokio::sync::Semaphore;

use crate::config::Places;
use crate::platform::{process, systemd};
use crate::rpc::start_failure;
use crate::store::Store;
use crate::util::pool;
pub use commit::Commit;
use handlers::Methods;
use ingest::Ingest;
use job_queue::JobKind;
use log::Log;
use messages::Message;
pub use options::Options;
use socket::Socket;
use state::State;

/// Requests beyond this many that wait for the store queue up without a thread of their own.
const BLOCKING_THREADS: usize = 8;

/// Runs until SIGTERM or SIGINT.
pub fn run(places: &Places, options: Options) -> anyhow::Result<()> {
    let has_systemds_socket = systemd::passes_socket();
    let result = serve(places, options);
    if let (Err(error), true) = (&result, has_systemds_socket) {
        start_failure::write(&places.socket, &format!("{error:#}"));
    }
    result
}

fn serve(places: &Places, options: Options) -> anyhow::Result<()> {
    // With SIGXFSZ caught, a limit on file size is an error like a full disk.
    let signals = Signals::new([SIGTERM, SIGINT, SIGHUP, SIGXFSZ])?;
    process::keep_files_private();
    let config = options.load_config(places)?;
    let log = Log::install(&config.log)?;
    let is_checked = Store::is_checked_at_start(&places.store);
    let mut store = Store::open(&places.store, Timestamp::now())?;
    let reader = Store::open_to_read(&places.store)?;
    let (mut socket, listener) = Socket::open(&places.socket)?;
    if let Some(address) = listener.local_addr()?.as_pathname()
        && let Err(error) = store.leave_address(std::path::absolute(address)?)
    {
        tracing::warn!("cannot note the socket's path beside the store: {error}");
    }
    pool::start_in_background()?;

    let (mailbox, messages) = mpsc::channel();
    let state = Arc::new(State::new(store, reader, config, log, mailbox)?);
    let ingest = Ingest::new(state.clone(), messages, places.clone(), options)?;
    let version = env!("CARGO_PKG_VERSION");
    let store = places.store.display();
    tracing::info!(
        "banditd {version} is listening on {}, with the store {store}",
        socket.describe()
    );
    start_failure::clear(&places.socket);
    systemd::notify_ready();

    spawn("signals", &state, |state| forward(signals, state))?;
    for kind in JobKind::ALL {
        spawn(kind.name(), &state, move |state| jobs::work(kind, state))?;
    }
    spawn("upkeep", &state, upkeep::run)?;
    if !is_checked && !Store::is_checked_at_start(&places.store) {
        let path = places.store.clone();
        spawn("check", &state, move |state| check(&path, state))?;
    }
    let (alive, ended) = tokio::sync::oneshot::channel::<()>();
    let ingest = spawn("ingest", &state, move |_| {
        let _alive = alive;
        ingest.run()
    })?;

    let runtime = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(BLOCKING_THREADS)
        .enable_all()
        .build()?;
    let methods = Methods { state: state.clone(), writers: Semaphore::new(BLOCKING_THREADS / 2) };
    runtime.block_on(async {
        tokio::select! {
            _ = ended => Ok(()),
            failed = socket.serve(listener, Arc::new(methods)) => failed,
        }
    })?;
    crate::util::program::stop_all();
    systemd::notify_stopping();
    tracing::info!("stopping");
    ingest.join().map_err(|_| anyhow!("the ingest thread failed"))??;
    if let Err(error) = state.close() {
        tracing::error!("the store failed, and the last selections may be lost: {error}");
    }
    Ok(())
}

fn spawn<T: Send + 'static>(
    name: &str,
    state: &Arc<State>,
    work: impl FnOnce(&State) -> T + Send + 'static,
) -> std::io::Result<JoinHandle<T>> {
    let state = state.clone();
    std::thread::Builder::new().name(name.to_owned()).spawn(move || work(&state))
}

fn forward(mut signals: Signals, state: &State) {
    for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
        state.tell(if signal == SIGHUP { Message::Reload } else { Message::Stop(Ok(())) });
    }
}

fn check(store: &Path, state: &State) {
    process::lower_thread_priority();
    match Store::check(store) {
        Ok(None) => {}
        Ok(Some(damage)) => {
            state.tell(Message::Stop(Err(anyhow!("the store is corrupt: {damage}"))))
        }
        Err(error) => tracing::warn!("cannot check the store: {error:#}"),
    }
}
