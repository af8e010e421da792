//! The socket's methods.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::{broadcast, oneshot};

use super::ingest::{Answer, Message};
use super::select::is_slow;
use super::state::{Progress, State};
use super::{alarms, epochs};
use crate::inquiry::Inquiry;
use crate::policy::{Observation, Posterior, Slot};
use crate::rpc::methods::*;
use crate::rpc::{Error, Handler, Stamped, parse_params};
use crate::store::Durability;

pub(super) type Reply<M> = Result<<M as Method>::Reply, Error>;

impl Handler for State {
    async fn call(self: &Arc<Self>, method: &str, params: Value) -> Result<Box<RawValue>, Error> {
        match method {
            Ping::NAME => self.at_once(params, Self::ping),
            Select::NAME => match parse_params(params)? {
                request if is_slow(&request) => self.off_thread(request, Self::select).await,
                request => reply(self.select(request)),
            },
            Arms::NAME => self.blocking(params, Self::arms).await,
            Reward::NAME => self.blocking(params, Self::reward).await,
            Sessions::NAME => self.blocking(params, Self::sessions).await,
            Disable::NAME => self.blocking(params, Self::disable).await,
            Enable::NAME => self.blocking(params, Self::enable).await,
            Import::NAME => self.blocking(params, Self::import).await,
            Fix::NAME => self.blocking(params, Self::fix).await,
            Status::NAME => self.blocking(params, Self::status).await,
            Alarms::NAME => {
                self.at_once(params, |state, Alarms {}| Ok(state.alarms.lock().clone()))
            }
            Dismiss::NAME => self.blocking(params, Self::dismiss).await,
            Judge::NAME => self.through_ingest(params, Message::Judge).await,
            Ended::NAME => self.at_once(params, Self::ended),
            Finish::NAME => self.through_ingest(params, Message::Finish).await,
            Sync::NAME => {
                self.through_ingest(params, |Sync {}, answer| Message::Sync(answer)).await
            }
            unknown => Err(Error::method(unknown)),
        }
    }

    fn subscribe(&self) -> broadcast::Receiver<Arc<Stamped>> {
        self.notices.subscribe()
    }
}

fn reply(outcome: Result<impl serde::Serialize, Error>) -> Result<Box<RawValue>, Error> {
    to_raw_value(&outcome?).map_err(Error::internal)
}

/// The three places where a method can run.
impl State {
    fn at_once<M: Method>(
        &self,
        params: Value,
        method: fn(&Self, M) -> Reply<M>,
    ) -> Result<Box<RawValue>, Error> {
        reply(method(self, parse_params(params)?))
    }

    async fn blocking<M: Method + Send + 'static>(
        self: &Arc<Self>,
        params: Value,
        method: fn(&Self, M) -> Reply<M>,
    ) -> Result<Box<RawValue>, Error> {
        self.off_thread(parse_params(params)?, method).await
    }

    async fn off_thread<M: Method + Send + 'static>(
        self: &Arc<Self>,
        request: M,
        method: fn(&Self, M) -> Reply<M>,
    ) -> Result<Box<RawValue>, Error> {
        let state = self.clone();
        tokio::task::spawn_blocking(move || reply(method(&state, request)))
            .await
            .map_err(Error::internal)?
    }

    async fn through_ingest<M: Method>(
        &self,
        params: Value,
        message: fn(M, Answer<M::Reply>) -> Message,
    ) -> Result<Box<RawValue>, Error> {
        let stopping = || Error::internal("the daemon is stopping");
        let (answer, outcome) = oneshot::channel();
        self.mailbox.send(message(parse_params(params)?, answer)).map_err(|_| stopping())?;
        reply(outcome.await.map_err(|_| stopping())?)
    }
}

impl State {
    fn ping(&self, Ping {}: Ping) -> Reply<Ping> {
        Ok(Pong { version: env!("CARGO_PKG_VERSION").to_owned(), store: self.store_path.clone() })
    }

    fn reward(&self, Reward { bandit, arm, reward, context, key }: Reward) -> Reply<Reward> {
        let name = self.config().names.arm(&bandit, &arm);
        let context = context.map(|context| context.0).unwrap_or_default();
        let observation = Observation {
            slot: Slot { bandit: bandit.0.clone(), arm: arm.0, context },
            reward: reward.0,
        };
        self.write(Durability::Synced, |write| {
            write.ledger.reward(observation, key.as_deref(), write.now)
        })?;
        let totals = self.bandits.lock().get(&bandit).totals(&name, None);
        Ok(Posterior::new(name, totals))
    }

    fn inquire<T, E: From<rusqlite::Error>>(
        &self,
        ask: impl FnOnce(Inquiry<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let config = &self.config();
        self.read(|ledger| ask(Inquiry { ledger, config, now: Timestamp::now() }))
    }

    fn arms(&self, request: Arms) -> Reply<Arms> {
        self.update_pick_counts()?;
        // A copy, so that `select` does not wait for the intervals.
        let evidence = self.bandits.lock().get(&request.bandit).clone();
        Ok(self.inquire(|inquiry| inquiry.arms(&request, &evidence))?)
    }

    fn sessions(&self, request: Sessions) -> Reply<Sessions> {
        self.inquire(|inquiry| inquiry.sessions(&request))
    }

    fn fix(&self, Fix { harness, note }: Fix) -> Reply<Fix> {
        self.inquire(|inquiry| inquiry.require_harness(&harness))?;
        Ok(Fixed {
            epoch: self.write(Durability::Synced, |write| epochs::fix(write, &harness, note))?,
        })
    }

    fn dismiss(&self, Dismiss { id }: Dismiss) -> Reply<Dismiss> {
        let counted = self.write(Durability::Synced, |write| alarms::dismiss(write, id))?;
        let counted =
            counted.ok_or_else(|| Error::parameter("id", format!("no alarm {id} is open")))?;
        Ok(Dismissed { counted })
    }

    fn status(&self, Status {}: Status) -> Reply<Status> {
        let Progress { watchers, backlog, unreadable } = self.progress.lock().clone();
        let stored = self.inquire(|inquiry| inquiry.status())?;
        Ok(Overview { started: Some(self.started), watchers, backlog, unreadable, ..stored })
    }
}
