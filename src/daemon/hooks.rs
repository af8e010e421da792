//! `ended`: a harness's hook says that a session is over, so it need not wait for `idle`.
//!
//! A hook may fire before the log is flushed or even exists, and again after every turn. So its
//! word is kept for a while, and only ever shortens the wait.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::handlers::Reply;
use super::ingest::{Ingest, Message};
use super::state::State;
use crate::rpc::Error;
use crate::rpc::methods::{Ended, Noted};
use crate::sessions::Session;
use crate::sessions::event::Turn;
use crate::store::{self, SessionKey};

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
        let (heard, expires) = (Timestamp::now(), Instant::now() + KEPT_FOR);
        self.0.push_back(Ending { request, heard, expires, thread: None });
    }

    /// How much longer the session must stay quiet, if a hook's word still holds for it.
    pub fn time_left(
        &self,
        session: &Session,
        settle: Duration,
        now: Timestamp,
    ) -> Option<Duration> {
        let is_its = |key: &SessionKey| key.harness == session.harness && key.session == session.id;
        let heard = self.0.iter().rfind(|ending| ending.thread.as_ref().is_some_and(is_its))?.heard;
        let last_write = session.parts().map(|part| part.modified).max()?;
        let between = |early, late: Timestamp| {
            Duration::try_from(late.duration_since(early)).unwrap_or_default()
        };
        let has_gone_on = session.last_turn() == Turn::Open && between(heard, last_write) > settle;
        (!has_gone_on).then(|| settle.saturating_sub(between(heard.max(last_write), now)))
    }
}

impl State {
    pub(super) fn ended(&self, request: Ended) -> Reply<Ended> {
        match (&request.log, &request.session) {
            (None, None) => Err(Error::parameter("log", "give `log`, `session` or both")),
            (Some(log), _) if log.is_relative() => {
                Err(Error::parameter("log", "the path must be absolute"))
            }
            _ => {
                self.tell(Message::Ended(request));
                Ok(Noted {})
            }
        }
    }
}

impl Ingest {
    /// Looks for the sessions that hooks have named, and has them scheduled anew.
    pub(super) fn follow_endings(&mut self) -> store::Result<()> {
        let mut endings = std::mem::take(&mut self.endings.0);
        endings.retain(|ending| ending.expires > Instant::now());
        let outcome = endings.iter_mut().try_for_each(|ending| self.follow(ending));
        self.endings.0 = endings;
        outcome
    }

    fn follow(&mut self, ending: &mut Ending) -> store::Result<()> {
        // Read at every pass, since no event tells of a log outside the watched folders.
        let log = ending.request.log.as_deref().filter(|log| log.is_file() || log.is_dir());
        let by_log = log.and_then(|log| self.thread_at(log).ok());
        if ending.thread.is_some() {
            return Ok(());
        }
        let thread = match (by_log, &ending.request.session) {
            (None, Some(id)) => self.state.read(|ledger| ledger.threads_named(id))?.pop(),
            (thread, _) => thread,
        };
        let Some(thread) = thread else { return Ok(()) };
        self.catch_up(&thread)?;
        if self.schedule.contains(&thread) {
            self.intake.touched.insert(thread.clone(), Timestamp::now());
        }
        ending.thread = Some(thread);
        Ok(())
    }
}
