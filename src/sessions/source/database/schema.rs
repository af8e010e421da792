//! Describes a harness's database, and lists the sessions in it.

use std::collections::HashMap;

use rusqlite::{CachedStatement, Connection, Row};

use crate::util::hash;

/// How to ask a harness's database for its sessions. Nothing else is ever selected.
pub struct Schema {
    /// The sets of tables that releases have kept sessions in, oldest first. An upgraded database
    /// has several, and a session is read from each one that lists it.
    pub layouts: &'static [Layout],
    /// Gives the name of each other table whose `id` column may name sessions.
    pub other_tables: &'static str,
    /// What every session's id matches, as a pattern for `GLOB`.
    pub id_pattern: &'static str,
}

pub struct Layout {
    /// Gives each session's id, oldest first, and a number that changes whenever the session does.
    pub sessions: Query,
    /// Each takes a session's id, and gives records as JSON with when they were written, in Unix
    /// milliseconds.
    pub records: &'static [Query],
}

pub struct Query {
    /// The SQL for different versions of the schema. The first that fits the database is used.
    pub variants: &'static [&'static str],
    /// Whether the query may be skipped without losing work if no variant fits.
    pub is_optional: bool,
}

impl Query {
    /// Prepares the first variant that fits the database, if any does.
    pub(super) fn prepare<'a>(
        &self,
        database: &'a Connection,
    ) -> rusqlite::Result<Option<CachedStatement<'a>>> {
        for variant in self.variants {
            match database.prepare_cached(variant) {
                Err(error) if is_query_error(&error) => {}
                prepared => return prepared.map(Some),
            }
        }
        Ok(None)
    }
}

/// Whether the query does not fit the tables or a row, as opposed to the database being locked or
/// corrupt.
pub(super) fn is_query_error(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code().is_none_or(|code| code == rusqlite::ErrorCode::Unknown)
}

/// A session, and where its records are.
pub(super) struct Listed {
    pub id: String,
    /// A hash of the id and of all that changes with the session.
    pub version: u64,
    /// This is empty for a session that only an unknown table names.
    pub layouts: Vec<&'static Layout>,
}

impl Schema {
    pub(super) fn fits(&self, database: &Connection) -> rusqlite::Result<bool> {
        for layout in self.layouts {
            if layout.sessions.prepare(database)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Lists every session once, oldest first.
    pub(super) fn list(&self, database: &Connection) -> rusqlite::Result<Vec<Listed>> {
        if !self.fits(database)? {
            return Err(rusqlite::Error::InvalidQuery);
        }
        let mut sessions: Vec<Listed> = Vec::new();
        let mut places = HashMap::new();
        let mut add = |id: String, change: i64, layout: Option<&'static Layout>| {
            let version = hash::chain(change.cast_unsigned(), &id);
            let place = *places.entry(id.clone()).or_insert(sessions.len());
            match (sessions.get_mut(place), layout) {
                (None, _) => sessions.push(Listed { id, version, layouts: Vec::from_iter(layout) }),
                (Some(session), Some(layout)) => {
                    session.version = session.version.rotate_left(1) ^ version;
                    session.layouts.push(layout);
                }
                (Some(_), None) => {}
            }
        };
        for layout in self.layouts {
            let Some(mut statement) = layout.sessions.prepare(database)? else { continue };
            let mut rows = statement.query([])?;
            while let Some(row) = rows.next()? {
                add(first_text(row)?, row.get(1).unwrap_or_default(), Some(layout));
            }
        }
        for table in database.prepare_cached(self.other_tables)?.query_map([], first_text)? {
            let sql =
                format!(r#"SELECT id FROM "{}" WHERE id GLOB ?1"#, table?.replace('"', "\"\""));
            for id in database.prepare(&sql)?.query_map([self.id_pattern], first_text)? {
                add(id?, 0, None);
            }
        }
        Ok(sessions)
    }
}

fn first_text(row: &Row<'_>) -> rusqlite::Result<String> {
    Ok(String::from_utf8_lossy(row.get_ref(0)?.as_bytes()?).into_owned())
}
