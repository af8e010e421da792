//! Extracts the text of a record with no knowledge of its format, so that what a reader misses
//! still shows.

use std::borrow::Cow;
use std::collections::HashSet;

use crate::json::{Index, Json};
use crate::util::hash;

/// Fields that say nothing of the work, or would tell the judge whose work it is.
const LABELS: &[&str] = &[
    "cwd",
    "entrypoint",
    "gitBranch",
    "id",
    "isSidechain",
    "model",
    "permissionMode",
    "slug",
    "stop_reason",
    "timestamp",
    "userType",
    "uuid",
    "version",
];
const LABEL_ENDINGS: &[&str] = &["_id", "Id", "ID", "Uuid", "_tokens", "_ms"];
/// A longer value is shown whatever its field is called.
const LONGEST_LABEL: usize = 120;
/// Text this long is shown once in a record, however often it is there.
const SHORTEST_REPEAT: usize = 24;
/// Arguments and results are often JSON inside a string.
const MAX_ENCODINGS: usize = 2;

/// Formats each value of a record as `field: value`, on a line of its own.
pub fn record_text(record: Json<'_>) -> String {
    let mut collector = Collector::default();
    collector.collect(record, MAX_ENCODINGS);
    collector.text.trim_end().to_owned()
}

#[derive(Default)]
struct Collector {
    text: String,
    seen: HashSet<u64>,
}

impl Collector {
    fn collect(&mut self, root: Json<'_>, encodings: usize) {
        let mut pending = vec![(Cow::from(""), root)];
        while let Some((field, value)) = pending.pop() {
            let first_child = pending.len();
            if value.is_object() {
                pending.extend(value.entries().filter(|(field, _)| field != "usage"));
            } else if value.is_array() {
                // Only the first item is labelled, so that an argument vector reads as one.
                let labels = std::iter::once(field).chain(std::iter::repeat("".into()));
                pending.extend(labels.zip(value.items()));
            } else if value.exists() {
                self.leaf(&field, &value.str().unwrap_or(value.raw().into()), encodings);
            }
            pending[first_child..].reverse();
        }
    }

    fn leaf(&mut self, field: &str, text: &str, encodings: usize) {
        let is_label =
            LABELS.contains(&field) || LABEL_ENDINGS.iter().any(|end| field.ends_with(end));
        if text.is_empty()
            || (is_label && text.len() <= LONGEST_LABEL)
            || (text.len() >= SHORTEST_REPEAT && !self.seen.insert(hash::of(text)))
        {
            return;
        }
        let mut index = Index::default();
        let may_be_encoded = encodings > 0 && text.starts_with('{');
        match may_be_encoded.then(|| index.parse(text)).flatten() {
            Some(inner) => self.collect(inner.root(), encodings - 1),
            None if field.is_empty() => {
                self.text.pop();
                self.text.extend([" ", text, "\n"]);
            }
            None => self.text.extend([field, ": ", text, "\n"]),
        }
    }
}
