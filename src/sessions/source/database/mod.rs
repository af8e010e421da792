//! A harness's live SQLite database, with one stream for each session.

mod schema;
mod snapshot;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rusqlite::Connection;

use super::interface::{Cursor, Damage, Detection, Progress, Records, Source};
use crate::json::Index;
use schema::{Listed, is_query_error};

pub use schema::{Layout, Query, Schema};
pub use snapshot::stamp as database_stamp;

/// Reading pauses after this many sessions, so that no transaction stays open for long.
const SESSIONS_PER_TURN: usize = 256;
/// The kind of unread material for rows that no query fits.
const UNKNOWN_SCHEMA: &str = "schema";

pub struct Database {
    path: PathBuf,
    schema: &'static Schema,
    /// A hash of each session's id and version, as they were when it was last read.
    known: HashSet<u64>,
    latest_only: usize,
    pass: Option<Pass>,
}

/// One pass over all the sessions that have changed.
struct Pass {
    cursor: Cursor,
    /// The sessions that are still to be read, newest first.
    changed: Vec<Listed>,
}

impl Database {
    pub fn new(path: &Path, schema: &'static Schema) -> Self {
        Self {
            path: path.to_owned(),
            schema,
            known: HashSet::new(),
            latest_only: usize::MAX,
            pass: None,
        }
    }

    /// The first of `candidates` whose schema fits.
    pub fn detect<T: Copy>(
        path: &Path,
        candidates: &[(T, &'static Schema)],
    ) -> io::Result<Detection<(T, &'static Schema)>> {
        let recognise = |database: &Connection| {
            for &(harness, schema) in candidates {
                if schema.fits(database)? {
                    return Ok(Detection::Recognised((harness, schema)));
                }
            }
            let has_tables = database.prepare("SELECT 1 FROM sqlite_schema")?.exists([])?;
            Ok(if has_tables { Detection::Unrecognised } else { Detection::Empty })
        };
        loop {
            if let Some(detection) = snapshot::read(path, recognise)? {
                return Ok(detection);
            }
        }
    }

    fn begin_pass(&self, database: &Connection, stamp: u64) -> rusqlite::Result<Pass> {
        let mut pass = Pass { cursor: Cursor { stamp, position: Vec::new() }, changed: Vec::new() };
        for session in self.schema.list(database)? {
            pass.cursor.position.extend(session.version.to_le_bytes());
            if !self.known.contains(&session.version) {
                pass.changed.push(session);
            }
        }
        pass.changed.reverse();
        pass.changed.truncate(self.latest_only);
        Ok(pass)
    }

    /// Passes one session's records to `records`, and returns their size in bytes.
    fn read_session(
        &self,
        database: &Connection,
        session: &Listed,
        records: &mut dyn Records,
    ) -> rusqlite::Result<u64> {
        let mut index = Index::default();
        let mut line = 0;
        let mut bytes = 0;
        let mut modified = 0;
        if session.layouts.is_empty() {
            records.unread(UNKNOWN_SCHEMA, 1);
        }
        for query in session.layouts.iter().flat_map(|layout| layout.records) {
            let Some(mut statement) = query.prepare(database)? else {
                if !query.is_optional {
                    records.unread(UNKNOWN_SCHEMA, line + 1);
                }
                continue;
            };
            let mut rows = statement.query([&session.id])?;
            loop {
                let row = match rows.next() {
                    Ok(Some(row)) => row,
                    Ok(None) => break,
                    // One session's malformed row must not keep the others from being read.
                    Err(error) if is_query_error(&error) => {
                        records.unread("damaged-row", line + 1);
                        break;
                    }
                    Err(error) => return Err(error),
                };
                let text = String::from_utf8_lossy(row.get_ref(0)?.as_bytes().unwrap_or_default());
                line += 1;
                bytes += text.len() as u64;
                modified = modified.max(row.get(1).unwrap_or(0));
                match index.parse(&text) {
                    Some(record) => records.record(record.root(), line),
                    None => records.damage(Damage {
                        kind: "damaged-row",
                        text: &text,
                        line,
                        is_provisional: false,
                    }),
                }
            }
        }
        records.end(Timestamp::from_millisecond(modified).unwrap_or_default());
        Ok(bytes)
    }
}

impl Source for Database {
    fn advance(&mut self, budget: u64, records: &mut dyn Records) -> io::Result<Progress> {
        let under_way = match self.pass.take() {
            Some(pass) if pass.changed.is_empty() => return Ok(Progress::Rewritten),
            under_way => under_way,
        };
        let stamp = database_stamp(&self.path)?;
        self.pass = snapshot::read(&self.path, |database| {
            let mut pass = match under_way {
                Some(pass) => pass,
                None => self.begin_pass(database, stamp)?,
            };
            let mut sessions = 0;
            let mut bytes = 0;
            while sessions < SESSIONS_PER_TURN
                && bytes < budget
                && let Some(session) = pass.changed.pop()
            {
                if records.begin(&session.id) {
                    sessions += 1;
                    bytes += self.read_session(database, &session, records)?;
                }
            }
            Ok(pass)
        })?;
        Ok(match &self.pass {
            None => Progress::Rewritten,
            Some(pass) if pass.changed.is_empty() => Progress::AtEnd,
            Some(_) => Progress::Paused,
        })
    }

    fn cursor(&self) -> Cursor {
        self.pass.as_ref().map(|pass| pass.cursor.clone()).unwrap_or_default()
    }

    fn skip_to(&mut self, position: &[u8]) {
        self.known = position.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
    }

    fn skip_all_but_latest(&mut self, streams: usize) {
        self.latest_only = streams;
    }
}
