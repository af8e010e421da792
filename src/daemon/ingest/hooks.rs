//! `ended`: a harness's hook says that a session is over, so it need not wait for `idle`.
//!
//! A hook may fire before the log is flushed or even exists, and again after every turn. So its
//! message is kept for a while, and only ever shortens the wait.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::intake::Intake;
use super::locate;
use crate::daemon::state::State;
use crate::rpc::methods::Ended;
use crate::sessions::SessionKey;
use crate::store;

const KEPT_FOR: Duration = Duration::from_secs(300);
const MAX_KEPT: usize = 256;

/// What hooks have said lately, oldest first.
#[derive(Default)]
pub struct Endings(VecDeque<Ending>);

struct Ending {
    request: Ended,
    heard: Timestamp,
    expires: Instant,
    /// Known once the log has been read.
    thread: Option<SessionKey>,
}

impl Endings {
    pub fn note(&mut self, request: Ended) {
        self.0.retain(|ending| ending.request != request);
        if self.0.len() == MAX_KEPT {
            self.0.pop_front();
        }
        let heard = Timestamp::now();
        let expires = Instant::now() + KEPT_FOR;
        self.0.push_back(Ending { request, heard, expires, thread: None });
    }

    /// When a hook last said that this session had ended.
    pub fn heard(&self, session: &SessionKey) -> Option<Timestamp> {
        Some(self.0.iter().rfind(|ending| ending.thread.as_ref() == Some(session))?.heard)
    }

    /// Looks for the sessions that hooks have named. Returns those that were found just now.
    pub fn follow(&mut self, state: &State, intake: &mut Intake) -> store::Result<Vec<SessionKey>> {
        self.0.retain(|ending| ending.expires > Instant::now());
        let mut found = Vec::new();
        for ending in &mut self.0 {
            // Read at every pass, since no event tells of a log outside the watched folders.
            let log = ending.request.log.as_deref().filter(|log| log.is_file() || log.is_dir());
            let mut thread = log.and_then(|log| locate::thread_at(state, intake, log).ok());
            if ending.thread.is_some() {
                continue;
            }
            if let (None, Some(id)) = (&thread, &ending.request.session) {
                thread = state.read(|store| store.threads_named(id))?.pop();
            }
            if let Some(thread) = thread {
                locate::catch_up(state, intake, &thread)?;
                ending.thread = Some(thread.clone());
                found.push(thread);
            }
        }
        Ok(found)
    }
}
