//! Opens an epoch when a harness's grader is fixed or changes.

use serde_json::{Value, json};

use super::state::Write;
use crate::config::Config;
use crate::harness;
use crate::rpc::Notice;
use crate::session::reader_revision;
use crate::store;

/// Everything that decides a harness's grades, under the names that the log uses for a change.
fn grader(harness: &str, config: &Config) -> Value {
    json!({
        "reader revision": reader_revision(harness),
        "grade settings": config.grade,
        "tool mappings": config.tools.get(harness).cloned().unwrap_or_default(),
    })
}

pub fn fix(write: &mut Write<'_, '_>, harness: &str, note: Option<String>) -> store::Result<u32> {
    let grader = grader(harness, write.config);
    let epoch = write.ledger.open_epoch(harness, &grader, note.as_deref(), write.now)?;
    write.ledger.close_alarms(harness, write.now)?;
    write.notices.push(Notice::Fix { harness: harness.to_owned(), epoch, note });
    Ok(epoch)
}

pub fn open_where_changed(write: &mut Write<'_, '_>) -> store::Result<()> {
    for harness in harness::ALL.iter().map(|harness| harness.name) {
        let current = grader(harness, write.config);
        match write.ledger.grader(harness)? {
            Some(stored) if stored == current => continue,
            Some(stored) => {
                let aspects = current.as_object().into_iter().flatten();
                let changed: Vec<&str> = aspects
                    .filter(|&(aspect, value)| stored.get(aspect) != Some(value))
                    .map(|(aspect, _)| aspect.as_str())
                    .collect();
                fix(write, harness, Some(format!("changed: {}", changed.join(", "))))?
            }
            None => write.ledger.open_epoch(harness, &current, None, write.now)?,
        };
        write.ledger.expire_readings(harness)?;
    }
    Ok(())
}
