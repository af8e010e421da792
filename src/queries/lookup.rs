//! Finds the one stored session that a person means.

use std::path::Path;

use anyhow::{Context, bail};

use crate::ledger::Entry;
use crate::sessions::SessionKey;
use crate::store::Transaction;

pub fn by_log(store: &Transaction<'_>, log: &Path) -> anyhow::Result<Entry> {
    only_session(store, &store.threads_at(log)?, &log.display().to_string())
}

/// `id` may also be the beginning of an id.
pub fn by_id(store: &Transaction<'_>, id: &str) -> anyhow::Result<Entry> {
    let mut threads = store.threads_named(id)?;
    if threads.is_empty() {
        threads = store.sessions_beginning(id)?;
    }
    only_session(store, &threads, id)
}

/// `name` is what the person called the session.
fn only_session(
    store: &Transaction<'_>,
    threads: &[SessionKey],
    name: &str,
) -> anyhow::Result<Entry> {
    let entry = match threads {
        [] => None,
        [thread] => store.entry(&store.root_of(thread)?)?,
        [one, other, ..] => {
            bail!("{name} fits more than one session: {} and {}", one.session, other.session)
        }
    };
    entry.with_context(|| format!("the store has no session {name}; `banditd sessions` lists them"))
}
