//! `sessions` and `tasks`, whose lists may be too long to hold in memory.

use jiff::Timestamp;
use serde::Serialize;

use super::output::Output;
use super::query::{Query, ask};
use super::views::View;
use crate::config::{Config, Places};
use crate::queries::Queries;
use crate::queries::tasks::ListedTask;
use crate::rpc::methods::{Method, Sessions, Tasks};
use crate::rpc::{self, ListedSession};
use crate::store::{self, Store};

/// How many rows a person is shown, unless they ask for more.
const ROWS_SHOWN: u32 = 20;
/// A longer list is shown as several tables.
const ROWS_IN_A_TABLE: usize = 2000;

pub trait List: Method<Reply = Vec<Self::Row>> {
    type Row: Serialize;

    /// Sets a limit if the request has no bounds, and returns whether it did.
    fn cap(&mut self, rows: u32) -> bool;
    fn may_be_long(&self, queries: &Queries<'_>) -> store::Result<bool>;
    /// Visits the rows as the daemon would list them.
    fn each(&self, queries: &Queries<'_>, visit: impl FnMut(Self::Row)) -> anyhow::Result<()>;
}

impl List for Sessions {
    type Row = ListedSession;

    fn cap(&mut self, rows: u32) -> bool {
        self.since.is_none() && set_if_absent(&mut self.limit, rows)
    }

    fn may_be_long(&self, queries: &Queries<'_>) -> store::Result<bool> {
        queries.may_list_many(self.filter())
    }

    fn each(&self, queries: &Queries<'_>, mut visit: impl FnMut(Self::Row)) -> anyhow::Result<()> {
        let listed = |entry| visit(ListedSession::of(entry, queries.names()));
        Ok(queries.each_session(self.filter(), listed).map_err(rpc::Error::from)?)
    }
}

impl List for Tasks {
    type Row = ListedTask;

    fn cap(&mut self, rows: u32) -> bool {
        self.since.is_none() && set_if_absent(&mut self.limit, rows)
    }

    fn may_be_long(&self, queries: &Queries<'_>) -> store::Result<bool> {
        queries.may_list_many_tasks(self.filter())
    }

    fn each(&self, queries: &Queries<'_>, mut visit: impl FnMut(Self::Row)) -> anyhow::Result<()> {
        Ok(queries.store.each_task(self.filter(), |task| visit(task.into()))?)
    }
}

impl<L: List<Reply: View>> Query for L {
    fn answer(&self, queries: &Queries<'_>) -> anyhow::Result<Self::Reply> {
        let mut rows = Vec::new();
        self.each(queries, |row| rows.push(row))?;
        Ok(rows)
    }
}

pub fn run<L: List<Reply: View>>(
    mut list: L,
    places: &Places,
    out: &mut Output,
) -> anyhow::Result<()> {
    let is_capped = !out.wants_json && list.cap(ROWS_SHOWN);
    let now = Timestamp::now();
    // A long list is streamed from the store, since it may hold a year's rows.
    if !is_capped
        && let (Ok(config), Ok(store)) = (&Config::load(places), Store::open_to_read(&places.store))
        && store.read(|store| list.may_be_long(&Queries::new(store, config.rules(now))))?
    {
        let print = if out.wants_json { print_array } else { print_tables };
        return store.read(|store| print(&list, &Queries::new(store, config.rules(now)), out));
    }
    let rows = ask(&list, places)?;
    out.present(&rows, View::show)?;
    if is_capped && rows.len() == ROWS_SHOWN as usize {
        out.line(format!("These are the newest {ROWS_SHOWN}; --limit or --since shows more."))?;
    }
    Ok(())
}

fn set_if_absent(limit: &mut Option<u32>, rows: u32) -> bool {
    let is_absent = limit.is_none();
    limit.get_or_insert(rows);
    is_absent
}

/// Visits the rows until `visit` fails.
fn try_each<L: List>(
    list: &L,
    queries: &Queries<'_>,
    mut visit: impl FnMut(L::Row) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut visited = Ok(());
    list.each(queries, |row| {
        if visited.is_ok() {
            visited = visit(row);
        }
    })?;
    visited
}

fn print_array<L: List>(list: &L, queries: &Queries<'_>, out: &mut Output) -> anyhow::Result<()> {
    let mut is_empty = true;
    try_each(list, queries, |row| {
        let separator = if is_empty { "[" } else { "," };
        is_empty = false;
        out.json_item(separator, &row)
    })?;
    out.json_text(if is_empty { "[]" } else { "]" })
}

fn print_tables<L: List<Reply: View>>(
    list: &L,
    queries: &Queries<'_>,
    out: &mut Output,
) -> anyhow::Result<()> {
    let mut rows = Vec::new();
    try_each(list, queries, |row| {
        if rows.len() == ROWS_IN_A_TABLE {
            out.present(&rows, View::show)?;
            rows.clear();
        }
        rows.push(row);
        Ok(())
    })?;
    out.present(&rows, View::show)
}
