//! Opens an epoch when a harness's grader is fixed or changes.

use serde_json::{Value, json};

use super::state::Write;
use crate::config::Config;
use crate::rpc::Notice;
use crate::sessions::harness;
use crate::sessions::reader_revision;
use crate::store;

const GRADE_SETTINGS: &str = "grade settings";

/// Everything that decides a harness's grades, under the names that the log uses for a change.
fn grader(harness: &str, config: &Config) -> Value {
    json!({
        "reader revision": reader_revision(harness),
        GRADE_SETTINGS: config.grade,
        "tool mappings": config.tools.get(harness).cloned().unwrap_or_default(),
    })
}

pub fn fix(write: &mut Write<'_, '_>, harness: &str, note: Option<String>) -> store::Result<u32> {
    write.ledger.close_alarms(harness, write.now)?;
    open(write, harness, note)
}

fn open(write: &mut Write<'_, '_>, harness: &str, note: Option<String>) -> store::Result<u32> {
    let grader = grader(harness, write.config);
    let epoch = write.ledger.open_epoch(harness, &grader, note.as_deref(), write.now)?;
    write.notices.push(Notice::Fix { harness: harness.to_owned(), epoch, note });
    Ok(epoch)
}

/// Opens the first epoch of a harness that the store has not met. Returns whether it did.
pub fn introduce(write: &mut Write<'_, '_>, harness: &str) -> store::Result<bool> {
    let is_new = write.ledger.grader(harness)?.is_none();
    if is_new {
        write.ledger.open_epoch(harness, &grader(harness, write.config), None, write.now)?;
    }
    Ok(is_new)
}

pub fn open_where_changed(write: &mut Write<'_, '_>) -> store::Result<()> {
    // `import` may have created the store, but this is the first start.
    if write.ledger.epochs()?.is_empty() {
        write.ledger.set_backfill(write.config.backfill)?;
    }
    for harness in harness::ALL {
        if introduce(write, harness.name)? {
            write.ledger.expire_readings(harness.name)?;
        }
    }
    for harness in write.ledger.epochs()?.into_keys() {
        let (stored, current) =
            (write.ledger.grader(&harness)?.unwrap_or_default(), grader(&harness, write.config));
        let aspects = current.as_object().into_iter().flatten();
        let changed = aspects.filter(|&(aspect, value)| stored.get(aspect) != Some(value));
        let changed: Vec<&str> = changed.map(|(aspect, _)| aspect.as_str()).collect();
        if !changed.is_empty() {
            // New weights let the grader see no more than before, so its alarms stand.
            let open = if changed == [GRADE_SETTINGS] { open } else { fix };
            open(write, &harness, Some(format!("changed: {}", changed.join(", "))))?;
            write.ledger.expire_readings(&harness)?;
        }
    }
    Ok(())
}
