//! Checks the file itself: its pages, its constraints, and its indexes against their tables.

use std::hash::{DefaultHasher, Hash, Hasher};

use rusqlite::types::ValueRef;

use super::{Result, Transaction};

/// SQLite would look each row up in each index. The ledger lies in the order of its arms, so every
/// arm would take another pass over an index that a long history makes too large to cache. So
/// it gets the quick check, which leaves out only the indexes.
const LEDGER: &str = "observations";

impl Transaction<'_> {
    pub(super) fn damage(&self) -> Result<Vec<String>> {
        // Checking the schema's table checks the free pages too.
        let sql =
            "SELECT 'sqlite_schema' UNION SELECT name FROM sqlite_schema WHERE type = 'table'";
        let mut findings = Vec::new();
        for table in self.all::<String, Vec<_>>(sql, [], |row| row.get(0))? {
            let check = if table == LEDGER { "quick_check" } else { "integrity_check" };
            self.db.pragma(None, check, &table, |row| row.get(0).map(|it| findings.push(it)))?;
        }
        findings.retain(|finding| finding != "ok");
        findings.append(&mut self.ledger_indexes_at_odds()?);
        Ok(findings)
    }

    /// Compares each index with the rows that belong in it, sorted.
    fn ledger_indexes_at_odds(&self) -> Result<Vec<String>> {
        let sql = "SELECT name, sql, (SELECT group_concat(name ORDER BY seqno) FROM pragma_index_xinfo(it.name))
                   FROM sqlite_schema AS it WHERE type = 'index' AND tbl_name = ?";
        let mut findings = Vec::new();
        self.all::<(), ()>(sql, [LEDGER], |row| {
            let (index, definition, columns): (String, String, String) = row.try_into()?;
            let condition = definition.split_once(" WHERE ").map_or("true", |(_, it)| it);
            let entries = |index: &str| {
                self.hash_of_rows(&format!(
                    "SELECT {columns} FROM {LEDGER} INDEXED BY {index} WHERE {condition} ORDER BY {columns}"
                ))
            };
            if entries(&index)? != entries(&format!("sqlite_autoindex_{LEDGER}_1"))? {
                findings.push(format!("index {index} differs from its table"));
            }
            Ok(())
        })?;
        Ok(findings)
    }

    fn hash_of_rows(&self, sql: &str) -> Result<u64> {
        let mut hasher = DefaultHasher::new();
        self.all::<(), ()>(sql, [], |row| {
            for column in 0..row.as_ref().column_count() {
                match row.get_ref(column)? {
                    ValueRef::Null => 0_u8.hash(&mut hasher),
                    ValueRef::Integer(number) => number.hash(&mut hasher),
                    ValueRef::Real(number) => number.to_bits().hash(&mut hasher),
                    ValueRef::Text(bytes) | ValueRef::Blob(bytes) => bytes.hash(&mut hasher),
                }
            }
            Ok(())
        })?;
        Ok(hasher.finish())
    }
}
