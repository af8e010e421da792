//! The socket's methods.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::{Semaphore, broadcast, oneshot};

use super::job_queue::JobKind;
use super::messages::{Answer, Message};
use super::select::{is_slow, select};
use super::state::{Progress, State};
use super::{attempts, fleet, rewards, self_check};
use crate::exchange::Contents;
use crate::ledger::{self, Decision, Event, Write, availability, epochs};
use crate::policy::Bandit;
use crate::policy::availability::Disabled;
use crate::queries::Queries;
use crate::queries::status::Overview;
use crate::queries::tasks::ListedTask;
use crate::rpc::body::{self, Body};
use crate::rpc::methods::*;
use crate::rpc::{Error, Handler, ListedSession, Stamped, parse_params};
use crate::runs::Ending;
use crate::store::Durability::Synced;
use crate::store::Store;
use crate::util::bounded::Name;

type Reply<M> = Result<<M as Method>::Reply, Error>;
type Raw = Result<Body, Error>;

pub struct Methods {
    pub state: Arc<State>,
    /// Writers take turns here, or those that wait for a locked store would hold every thread.
    pub writers: Semaphore,
}

impl Handler for Methods {
    async fn call(&self, method: &str, params: Value) -> Raw {
        match method {
            Ping::NAME => self.at_once(params, ping),
            Select::NAME => match parse_params(params)? {
                request if is_slow(&request) => self.off_thread(request, select).await,
                request => raw(select(&self.state, request)),
            },
            Arms::NAME => self.blocking(params, arms).await,
            Reward::NAME => self.writing(params, rewards::reward).await,
            Sessions::NAME => {
                let request = parse_params(params)?;
                self.spawn(move |state| sessions(state, &request)).await
            }
            Tasks::NAME => {
                let request = parse_params(params)?;
                self.spawn(move |state| tasks(state, &request)).await
            }
            Disable::NAME => self.writing(params, disable).await,
            Enable::NAME => self.writing(params, enable).await,
            Import::NAME => self.writing(params, import).await,
            Fix::NAME => self.writing(params, fix).await,
            Status::NAME => self.blocking(params, status).await,
            Alarms::NAME => {
                self.at_once(params, |state, Alarms {}| Ok(state.snapshot().alarms.clone()))
            }
            Dismiss::NAME => self.writing(params, dismiss).await,
            Judge::NAME => self.through_ingest(params, Message::Judge).await,
            Override::NAME => self.through_ingest(params, Message::Override).await,
            Outcome::NAME if params.get("key").is_some_and(|key| !key.is_null()) => {
                self.writing(params, rewards::outcome).await
            }
            Outcome::NAME => self.through_ingest(params, Message::Outcome).await,
            Heartbeat::NAME => match parse_params(params.clone())? {
                request if attempts::renew(&self.state, &request) => raw(Ok(Noted {})),
                _ => self.writing(params, attempts::record_heartbeat).await,
            },
            Ended::NAME => self.at_once(params, ended),
            Finish::NAME if params.get("failure").is_some_and(|failure| !failure.is_null()) => {
                self.writing(params, fail).await
            }
            Finish::NAME => self.through_ingest(params, Message::Finish).await,
            Sync::NAME => {
                let synced =
                    self.through_ingest(params, |Sync {}, answer| Message::Sync(answer)).await?;
                self.state.jobs.run_now(JobKind::Outcomes).await?;
                self.spawn(move |state| Ok(fleet::review(state).map(|()| synced)?)).await
            }
            unknown => Err(Error::method(unknown)),
        }
    }

    fn subscribe(&self) -> broadcast::Receiver<Arc<Stamped>> {
        self.state.notices.subscribe()
    }
}

fn raw(reply: Result<impl serde::Serialize, Error>) -> Raw {
    body::of(&reply?)
}

/// The places where a method can run.
impl Methods {
    fn at_once<M: Method>(&self, params: Value, method: fn(&State, M) -> Reply<M>) -> Raw {
        raw(method(&self.state, parse_params(params)?))
    }

    async fn blocking<M: Method + Send + 'static>(
        &self,
        params: Value,
        method: fn(&State, M) -> Reply<M>,
    ) -> Raw {
        self.off_thread(parse_params(params)?, method).await
    }

    async fn writing<M: Method + Send + 'static>(
        &self,
        params: Value,
        method: fn(&State, M) -> Reply<M>,
    ) -> Raw {
        let request = parse_params(params)?;
        let _turn = self.writers.acquire().await.map_err(Error::internal)?;
        self.off_thread(request, method).await
    }

    async fn off_thread<M: Method + Send + 'static>(
        &self,
        request: M,
        method: fn(&State, M) -> Reply<M>,
    ) -> Raw {
        self.spawn(move |state| raw(method(state, request))).await
    }

    async fn spawn(&self, work: impl FnOnce(&State) -> Raw + Send + 'static) -> Raw {
        let state = self.state.clone();
        tokio::task::spawn_blocking(move || work(&state)).await.map_err(Error::internal)?
    }

    async fn through_ingest<M: Method>(
        &self,
        params: Value,
        message: fn(M, Answer<M::Reply>) -> Message,
    ) -> Raw {
        let (answer, reply) = oneshot::channel();
        self.state.tell(message(parse_params(params)?, answer));
        raw(reply.await.map_err(|_| Error::internal("the daemon is stopping"))?)
    }
}

fn query<T, E: From<rusqlite::Error>>(
    state: &State,
    ask: impl FnOnce(Queries<'_>) -> Result<T, E>,
) -> Result<T, E> {
    let config = &state.config();
    state.read(|store| ask(Queries::new(store, config.rules(Timestamp::now()))))
}

fn ping(state: &State, Ping {}: Ping) -> Reply<Ping> {
    Ok(Pong {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        store: state.store_path.clone(),
        health: state.health(),
    })
}

fn fail(state: &State, request: Finish) -> Reply<Finish> {
    let Finish {
        log: None, session: None, failure: Some(failure), selection, passed, branch, ..
    } = request
    else {
        return Err(Error::parameter(
            "failure",
            "it is for a run that left no log, so give no `log` or `session`",
        ));
    };
    if selection.is_empty() {
        return Err(Error::parameter("selection", "name the selection whose run failed"));
    }
    let selected =
        attempts::stop(state, &selection, &Ending::of_reason(&failure), passed, branch.as_deref())?;
    let picks = selected.iter().filter(|it| it.bandit == Bandit::Harness).flat_map(|it| &it.picks);
    let arms = Vec::from_iter(picks.map(|(arm, _)| {
        switched(state, &Switch { bandit: Bandit::Harness, arm: Name(arm.clone()) })
    }));
    for Switched { arm, standing } in &arms {
        tracing::warn!("a run of {arm} failed ({}), and it is {standing}", failure.0);
    }
    Ok(Finished::Failed { failure: failure.0, arms })
}

fn arms(state: &State, request: Arms) -> Reply<Arms> {
    let overdue = state.clocks(&state.config(), Timestamp::now()).overdue;
    if !state.selections.is_empty() || state.read(|store| store.has_open_selection(overdue))? {
        state.try_write(|commit| commit.expire_selections());
    }
    let snapshot = state.snapshot();
    Ok(query(state, |queries| {
        queries.arms(request.filter(), snapshot.evidence().get(&request.bandit))
    })?)
}

fn sessions(state: &State, request: &Sessions) -> Raw {
    let path = Path::new(&state.store_path);
    let mut list = body::List::new(path.parent().unwrap_or(path));
    let mut fill = |queries: Queries<'_>| {
        queries.each_session(request.filter(), |entry| {
            list.push(&ListedSession::of(entry, queries.names()))
        })
    };
    if query(state, |queries| queries.may_list_many(request.filter()))? {
        // On the shared connection it would keep every other reader waiting.
        let own = Store::open_to_read(path).map_err(Error::internal)?;
        let config = &state.config();
        own.read(|store| fill(Queries::new(store, config.rules(Timestamp::now()))))?;
    } else {
        query(state, fill)?;
    }
    list.into_body()
}

fn tasks(state: &State, request: &Tasks) -> Raw {
    if !state.selections.is_empty() {
        state.try_write(|_| Ok(()));
    }
    let path = Path::new(&state.store_path);
    let mut list = body::List::new(path.parent().unwrap_or(path));
    // On the shared connection, a long list would keep every task's `select` waiting.
    let own = Store::open_to_read(path).map_err(Error::internal)?;
    own.read(|store| store.each_task(request.filter(), |task| list.push(&ListedTask::from(task))))?;
    list.into_body()
}

fn status(state: &State, Status {}: Status) -> Reply<Status> {
    let Progress { watchers, backlog, unreadable, .. } = state.progress.lock().clone();
    if !state.selections.is_empty() {
        state.try_write(|_| Ok(()));
    }
    let stored = query(state, |queries| queries.status())?;
    Ok(Overview {
        started: Some(state.started),
        health: state.health(),
        obstacles: self_check::obstacles(&state.config(), Path::new(&state.store_path)),
        watchers,
        backlog,
        unreadable,
        ..stored
    })
}

fn disable(state: &State, Disable(switch): Disable) -> Reply<Disable> {
    let arm = Disabled { bandit: switch.bandit.clone(), arm: switch.arm.to_string() };
    state.write(Synced, |commit| commit.apply(Decision::of([Write::Disable(arm)])))?;
    Ok(switched(state, &switch))
}

fn enable(state: &State, Enable(switch): Enable) -> Reply<Enable> {
    state.write(Synced, |commit| {
        commit.apply(availability::enable(
            commit.store.availability(commit.rules.policy, commit.rules.now)?,
            &switch.bandit,
            &switch.arm,
            commit.rules,
        ))
    })?;
    Ok(switched(state, &switch))
}

fn switched(state: &State, Switch { bandit, arm }: &Switch) -> Switched {
    let snapshot = state.snapshot();
    let canonical = snapshot.config.names().arm(bandit, arm);
    let standing = snapshot.availability.standing(bandit, &canonical, arm, Timestamp::now());
    Switched { arm: canonical.into(), standing }
}

fn import(state: &State, Import { file, bandit }: Import) -> Reply<Import> {
    if !file.is_absolute() {
        return Err(Error::parameter("file", "must be an absolute path"));
    }
    let contents = Contents::read(&file, bandit, state.config().names())
        .map_err(|error| Error::parameter("file", format!("{error:#}")))?;
    Ok(state.write(Synced, |commit| commit.import(contents))?)
}

fn fix(state: &State, Fix { harness, note }: Fix) -> Reply<Fix> {
    query(state, |queries| queries.require_harness(&harness))?;
    state.write(Synced, |commit| {
        let present = commit.store.epoch(&harness)?.unwrap_or(epochs::FIRST);
        commit.apply(epochs::fix(
            &harness,
            present,
            &commit.store.alarms()?,
            note,
            commit.rules,
        ))?;
        Ok(Fixed { epoch: present + 1 })
    })
}

fn dismiss(state: &State, Dismiss { id }: Dismiss) -> Reply<Dismiss> {
    state.write(Synced, |commit| {
        let decision = ledger::alarms::dismiss(&commit.store.alarms()?, id);
        commit.apply(
            decision.ok_or_else(|| Error::parameter("id", format!("no alarm {id} is open")))?,
        )?;
        let released =
            commit.effects.events.iter().filter(|event| matches!(event, Event::Verdict(_)));
        Ok(Dismissed { counted: released.count() })
    })
}

fn ended(state: &State, request: Ended) -> Reply<Ended> {
    match (&request.log, &request.session) {
        (None, None) => Err(Error::parameter("log", "give `log`, `session` or both")),
        (Some(log), _) if log.is_relative() => {
            Err(Error::parameter("log", "the path must be absolute"))
        }
        _ => {
            state.tell(Message::Ended(request));
            Ok(Noted {})
        }
    }
}
