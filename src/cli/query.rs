//! The methods that only read, which work from the store when no daemon answers.

use jiff::Timestamp;

use super::output::{Output, complain};
use super::remote::connect;
use super::views::View;
use crate::config::{Config, Places};
use crate::daemon::Queries;
use crate::ledger::overview::Counts;
use crate::policy::Evidence;
use crate::rpc::methods::{Alarms, Arms, Method, Sessions, Status};
use crate::store::Store;

/// How many sessions a person is shown, unless they ask for more.
const SESSIONS_SHOWN: u32 = 20;

const MOST_THROUGH_THE_SOCKET: u64 = 2000;

pub trait Query: Method<Reply: View> {
    fn answer(&self, queries: &Queries<'_>) -> anyhow::Result<Self::Reply>;
}

impl Query for Arms {
    fn answer(&self, queries: &Queries<'_>) -> anyhow::Result<Self::Reply> {
        let names = queries.config.names();
        let evidence = Evidence::new(queries.store.snapshot(names)?, names);
        Ok(queries.arms(self, evidence.get(&self.bandit))?)
    }
}

impl Query for Sessions {
    fn answer(&self, queries: &Queries<'_>) -> anyhow::Result<Self::Reply> {
        Ok(queries.sessions(self)?)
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

/// Straight from the store and one at a time, since there may be a year of them.
fn print_all(
    query: &Sessions,
    config: &Config,
    store: &Store,
    out: &mut Output,
) -> anyhow::Result<()> {
    let (mut before, mut printed) = ("[", Ok(()));
    store.read(|store| {
        Queries { store, config, now: Timestamp::now() }.each_session(query, |session| {
            if printed.is_ok() {
                printed = out.json_item(std::mem::replace(&mut before, ","), &session);
            }
        })
    })?;
    printed.and_then(|()| out.json_text(if before == "[" { "[]" } else { "]" }))
}

pub fn sessions(mut query: Sessions, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    if out.wants_json
        && query.limit.is_none()
        && let (Ok(config), Ok(store)) = (Config::load(places), Store::open_to_read(&places.store))
        && store.read(|store| store.counts())?.values().map(Counts::all).sum::<u64>()
            > MOST_THROUGH_THE_SOCKET
    {
        return print_all(&query, &config, &store, out);
    }
    let is_capped = !out.wants_json && query.limit.is_none() && query.since.is_none();
    query.limit = query.limit.or(is_capped.then_some(SESSIONS_SHOWN));
    let entries = ask(&query, places)?;
    out.present(&entries, View::show)?;
    if is_capped && entries.len() == SESSIONS_SHOWN as usize {
        out.line(format!("These are the newest {SESSIONS_SHOWN}; --limit or --since shows more."))?;
    }
    Ok(())
}

fn ask<Q: Query>(query: &Q, places: &Places) -> anyhow::Result<Q::Reply> {
    match connect(places) {
        Ok(mut client) => client.call(query),
        Err(absent) if !places.store.exists() => Err(absent),
        Err(_) => {
            complain(
                "no daemon is running on this store, so this is its last state; `banditd run` starts one",
            );
            let config = &Config::load(places)?;
            Store::open_to_read(&places.store)?
                .read(|store| query.answer(&Queries { store, config, now: Timestamp::now() }))
        }
    }
}
