//! The methods that only read, which work from the store when no daemon answers.

use jiff::Timestamp;

use super::output::{Output, complain};
use super::remote::connect;
use super::views::View;
use crate::config::{Config, Places};
use crate::queries::Queries;
use crate::rpc::methods::{Alarms, Arms, Method, Sessions, Status, Tasks};
use crate::rpc::{self, ListedSession};
use crate::store::Store;

/// How many sessions or tasks a person is shown, unless they ask for more.
const ROWS_SHOWN: u32 = 20;

/// A longer list is shown as several tables.
const ROWS_IN_A_TABLE: usize = 2000;

pub trait Query: Method<Reply: View> {
    fn answer(&self, queries: &Queries<'_>) -> anyhow::Result<Self::Reply>;
}

impl Query for Arms {
    fn answer(&self, queries: &Queries<'_>) -> anyhow::Result<Self::Reply> {
        Ok(queries.arms(self.filter(), queries.evidence()?.get(&self.bandit))?)
    }
}

impl Query for Sessions {
    fn answer(&self, queries: &Queries<'_>) -> anyhow::Result<Self::Reply> {
        let mut sessions = Vec::new();
        each_listed(self, queries, |session| {
            sessions.push(session);
            Ok(())
        })?;
        Ok(sessions)
    }
}

impl Query for Tasks {
    fn answer(&self, queries: &Queries<'_>) -> anyhow::Result<Self::Reply> {
        let mut tasks = Vec::new();
        queries.store.each_task(self.filter(), |task| tasks.push(task.into()))?;
        Ok(tasks)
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

/// Visits the sessions as the daemon would list them, until `visit` fails.
fn each_listed(
    query: &Sessions,
    queries: &Queries<'_>,
    mut visit: impl FnMut(ListedSession) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut visited = Ok(());
    let listed = queries.each_session(query.filter(), |entry| {
        if visited.is_ok() {
            visited = visit(ListedSession::of(entry, queries.names()));
        }
    });
    listed.map_err(rpc::Error::from)?;
    visited
}

fn print_array(query: &Sessions, queries: &Queries<'_>, out: &mut Output) -> anyhow::Result<()> {
    let mut is_empty = true;
    each_listed(query, queries, |session| {
        let separator = if is_empty { "[" } else { "," };
        is_empty = false;
        out.json_item(separator, &session)
    })?;
    out.json_text(if is_empty { "[]" } else { "]" })
}

fn print_tables(query: &Sessions, queries: &Queries<'_>, out: &mut Output) -> anyhow::Result<()> {
    let mut rows = Vec::new();
    each_listed(query, queries, |session| {
        if rows.len() == ROWS_IN_A_TABLE {
            out.present(&rows, View::show)?;
            rows.clear();
        }
        rows.push(session);
        Ok(())
    })?;
    out.present(&rows, View::show)
}

pub fn sessions(mut query: Sessions, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let is_capped = !out.wants_json && query.limit.is_none() && query.since.is_none();
    query.limit = query.limit.or(is_capped.then_some(ROWS_SHOWN));
    let now = Timestamp::now();
    // A long list is streamed from the store, since it may hold a year of sessions.
    if !is_capped
        && let (Ok(config), Ok(store)) = (&Config::load(places), Store::open_to_read(&places.store))
        && store
            .read(|store| Queries::new(store, config.rules(now)).may_list_many(query.filter()))?
    {
        let print = if out.wants_json { print_array } else { print_tables };
        return store.read(|store| print(&query, &Queries::new(store, config.rules(now)), out));
    }
    let entries = ask(&query, places)?;
    out.present(&entries, View::show)?;
    if is_capped && entries.len() == ROWS_SHOWN as usize {
        out.line(format!("These are the newest {ROWS_SHOWN}; --limit or --since shows more."))?;
    }
    Ok(())
}

pub fn tasks(mut query: Tasks, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let is_capped = !out.wants_json && query.limit.is_none() && query.since.is_none();
    query.limit = query.limit.or(is_capped.then_some(ROWS_SHOWN));
    let tasks = ask(&query, places)?;
    out.present(&tasks, View::show)?;
    if is_capped && tasks.len() == ROWS_SHOWN as usize {
        out.line(format!("These are the newest {ROWS_SHOWN}; --limit or --since shows more."))?;
    }
    Ok(())
}

fn ask<Q: Query>(query: &Q, places: &Places) -> anyhow::Result<Q::Reply> {
    match connect(places) {
        Ok(mut client) => client.call(query),
        Err(absent) if !places.store.exists() => Err(absent),
        Err(_) => {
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
