//! The methods that only read, which work from the store when no daemon answers.

use jiff::Timestamp;

use super::output::{Output, complain};
use super::remote::connect;
use super::views::View;
use crate::config::{Config, Places};
use crate::queries::Queries;
use crate::rpc::Disconnected;
use crate::rpc::methods::{Alarms, Arms, Method, Status};
use crate::store::Store;

pub trait Query: Method<Reply: View> {
    fn answer(&self, queries: &Queries<'_>) -> anyhow::Result<Self::Reply>;
}

impl Query for Arms {
    fn answer(&self, queries: &Queries<'_>) -> anyhow::Result<Self::Reply> {
        Ok(queries.arms(self.filter(), queries.evidence()?.get(&self.bandit))?)
    }
}

impl Query for Status {
    fn answer(&self, queries: &Queries<'_>) -> anyhow::Result<Self::Reply> {
        Ok(queries.status()?)
    }
}

impl Query for Alarms {
    fn answer(&self, queries: &Queries<'_>) -> anyhow::Result<Self::Reply> {
        Ok(queries.store.open_alarms()?)
    }
}

pub fn run(query: &impl Query, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    out.present(&ask(query, places)?, View::show)
}

pub fn status(places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let mut status = ask(&Status {}, places)?;
    status.health = super::health::assess(status.started.map(|_| status.health.clone()), places);
    out.present(&status, View::show)
}

pub fn ask<Q: Query>(query: &Q, places: &Places) -> anyhow::Result<Q::Reply> {
    match connect(places) {
        Ok(mut client) => client.call(query),
        Err(absent) if !places.store.exists() => Err(absent),
        Err(absent) => {
            if let Some(cause @ (Disconnected::Failed(_) | Disconnected::Silent(_))) =
                absent.downcast_ref()
            {
                complain(&cause.to_string());
            }
            complain(
                "no daemon is running on this store, so this is its last state; \
                 `banditd run` starts one",
            );
            let config = &Config::load(places)?;
            Store::open_to_read(&places.store)?
                .read(|store| query.answer(&Queries::new(store, config.rules(Timestamp::now()))))
        }
    }
}
