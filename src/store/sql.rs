//! Shorthands for cached statements, and the column types that SQLite lacks.

use jiff::Timestamp;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{OptionalExtension, Params, Row, ToSql};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::transaction::{Result, Transaction};
use crate::policy::Bandit;
use crate::sessions::SessionKey;

impl Transaction<'_> {
    pub(super) fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        self.db.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }

    pub(super) fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        map: impl FnOnce(&Row<'_>) -> Result<T>,
    ) -> Result<T> {
        self.db.prepare_cached(sql)?.query_row(params, map)
    }

    pub(super) fn optional<T>(
        &self,
        sql: &str,
        params: impl Params,
        map: impl FnOnce(&Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.one(sql, params, map).optional()
    }

    pub(super) fn all<T, C: FromIterator<T>>(
        &self,
        sql: &str,
        params: impl Params,
        map: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<C> {
        self.db.prepare_cached(sql)?.query_map(params, map)?.collect()
    }
}

impl ToSql for Bandit {
    fn to_sql(&self, to: Assign) -> Result<()> {
        self.name().to_sql(to)
    }
}

impl FromSql for Bandit {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_str().map(Self::named)
    }
}

pub(super) struct AsJson<T>(pub T);

impl<T: Serialize> ToSql for AsJson<T> {
    fn to_sql(&self, to: Assign) -> Result<()> {
        let text = serde_json::to_string(&self.0);
        text.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?.into_sql(to)
    }
}

impl<T: DeserializeOwned> FromSql for AsJson<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

/// The session that a row's first two columns name.
pub(super) fn key(row: &Row<'_>) -> Result<SessionKey> {
    Ok(SessionKey { harness: row.get(0)?, session: row.get(1)? })
}

pub(super) fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T> {
    Ok(row.get::<_, AsJson<T>>(column)?.0)
}

pub(super) fn optional_json<T: DeserializeOwned>(
    row: &Row<'_>,
    column: usize,
) -> Result<Option<T>> {
    Ok(row.get::<_, Option<AsJson<T>>>(column)?.map(|json| json.0))
}

pub(super) fn time(row: &Row<'_>, column: usize) -> Result<Timestamp> {
    let micros = row.get(column)?;
    Timestamp::from_microsecond(micros)
        .map_err(|_| rusqlite::Error::IntegralValueOutOfRange(column, micros))
}

pub(super) fn optional_time(row: &Row<'_>, column: usize) -> Result<Option<Timestamp>> {
    row.get::<_, Option<i64>>(column)?.map(|_| time(row, column)).transpose()
}

/// The time that lies `span` before `now`, as it is stored.
pub(super) fn before(now: Timestamp, span: std::time::Duration) -> i64 {
    now.checked_sub(span).unwrap_or(Timestamp::MIN).as_microsecond()
}
