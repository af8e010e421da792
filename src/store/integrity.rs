//! Checks the file itself: its pages, its constraints, and its indexes against their tables.

use std::hash::{DefaultHasher, Hash, Hasher};

use rusqlite::Params;
use rusqlite::types::ValueRef;

use super::transaction::{Result, Transaction};

/// SQLite would look each row up in each index. The ledger lies in the order of its arms, so every
/// arm would take another pass over an index that a long history makes too large to cache.
const LEDGER: &str = "observations";
/// Each of its indexes, and the column that a row must have a value in to belong there.
const LEDGER_INDEXES: [(&str, &str); 4] = [
    ("observations_by_key", "key"),
    ("observations_by_session", "session"),
    ("observations_with_outcome", "kept"),
    ("observations_with_verdict", "verdict"),
];

impl Transaction<'_> {
    pub(super) fn damage(&self) -> Result<Vec<String>> {
        // The quick check leaves out only whether the indexes agree with their tables.
        let findings = self.check("SELECT * FROM pragma_quick_check", [])?;
        if findings.is_empty() { self.indexes_at_odds() } else { Ok(findings) }
    }

    /// What one of SQLite's own checks finds.
    fn check(&self, sql: &str, params: impl Params) -> Result<Vec<String>> {
        let mut findings: Vec<String> = self.all(sql, params, |row| row.get(0))?;
        findings.retain(|finding| finding != "ok");
        Ok(findings)
    }

    fn indexes_at_odds(&self) -> Result<Vec<String>> {
        let sql = "SELECT tbl_name, group_concat(name ORDER BY name) FROM sqlite_schema
                   WHERE type = 'index' GROUP BY tbl_name";
        let usual = LEDGER_INDEXES.map(|(index, _)| index).join(",");
        let mut findings = Vec::new();
        for (table, indexes) in
            self.all::<(String, String), Vec<_>>(sql, [], |row| row.try_into())?
        {
            if table == LEDGER && indexes == usual {
                findings.extend(self.ledger_indexes_at_odds()?);
            } else {
                findings.extend(self.check("SELECT * FROM pragma_integrity_check(?)", [table])?);
            }
        }
        Ok(findings)
    }

    /// Compares each index with the rows that belong in it, sorted.
    fn ledger_indexes_at_odds(&self) -> Result<Vec<String>> {
        let mut findings = Vec::new();
        for (index, required) in LEDGER_INDEXES {
            let sql = "SELECT group_concat(name ORDER BY seqno) FROM pragma_index_xinfo(?)";
            let columns: String = self.one(sql, [index], |row| row.get(0))?;
            let entries = |index: &str| {
                self.hash_of_rows(&format!(
                    "SELECT {columns} FROM {LEDGER} INDEXED BY {index} WHERE {required} IS NOT NULL
                     ORDER BY {columns}"
                ))
            };
            if entries(index)? != entries(&format!("sqlite_autoindex_{LEDGER}_1"))? {
                findings.push(format!("index {index} differs from its table"));
            }
        }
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
