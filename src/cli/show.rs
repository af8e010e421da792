//! `banditd show`.

use serde_json::json;

use super::output::Output;
use super::remote::Target;
use crate::config::{Config, Places};
use crate::ledger::Entry;
use crate::ledger::Selected;
use crate::queries::lookup;
use crate::report::sessions;
use crate::rpc::ListedSession;
use crate::runs::Ending;
use crate::store::{Store, Transaction};

pub fn run(target: &Target, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let store = Store::open_to_read(&places.store)?;
    if let Some(id) = target.session.as_ref().and_then(|word| word.parse().ok())
        && let Some(selected) = find_selection(id, &store, places)?
    {
        return show_selection(selected, &store, places, out);
    }
    let (entry, scores, reflog) = store.read(|store| {
        let entry = find(store, target)?;
        let key = entry.record.key();
        anyhow::Ok((entry, store.scores_of(&key)?, store.reflog_finding(&key)?))
    })?;
    let config = Config::load(places)?;
    if out.wants_json {
        let mut object = serde_json::to_value(ListedSession::of(entry, config.names()))?;
        object["scores"] = json!(scores);
        object["reflog"] = json!(reflog);
        return out.json(&object);
    }
    out.show(|screen| {
        sessions::itemise(&entry, config.names(), screen);
        sessions::standing(&entry, &scores, reflog.as_ref(), screen);
    })
}

fn find_selection(id: u64, store: &Store, places: &Places) -> anyhow::Result<Option<Selected>> {
    // The daemon stores its newest selections before it answers this. Without one, none is waiting.
    let _ = super::remote::connect(places)
        .and_then(|mut daemon| daemon.call_by_name("arms", json!({})));
    Ok(store.read(|store| store.selection(id))?)
}

fn show_selection(
    selected: Selected,
    store: &Store,
    places: &Places,
    out: &mut Output,
) -> anyhow::Result<()> {
    let config = Config::load(places)?;
    let entry = match selected.task.session() {
        Some(key) => store.read(|store| store.entry(key))?,
        None => None,
    };
    let picks = Vec::from_iter(
        selected
            .picks
            .iter()
            .map(|(arm, probability)| json!({ "arm": arm, "probability": probability })),
    );
    let shown = json!({
        "selection": selected.id, "at": selected.at, "bandit": selected.bandit,
        "context": selected.context, "candidates": selected.candidates, "picks": picks,
        "withheld": selected.trial.withheld, "expired": selected.task.has_ending(&Ending::Expired),
        "failure": selected.task.failure().map(Ending::to_string),
        "session": entry.clone().map(|entry| ListedSession::of(entry, config.names())),
    });
    out.present(&shown, |_, screen| {
        sessions::selection(&selected, screen);
        if let Some(entry) = &entry {
            sessions::itemise(entry, config.names(), screen);
        }
    })
}

/// Finds a session by its log, its id, or the beginning of its id.
pub fn find(store: &Transaction<'_>, target: &Target) -> anyhow::Result<Entry> {
    match &target.log {
        Some(log) => lookup::by_log(store, log),
        None => lookup::by_id(store, target.session.as_deref().unwrap_or_default()),
    }
}

/// Replaces the target with its whole id if the store knows it, since the daemon takes no prefix.
pub fn completed(target: Target, places: &Places) -> Target {
    let found = Store::open_to_read(&places.store)
        .and_then(|store| store.read(|store| find(store, &target)));
    found.map_or(target, |entry| Target {
        log: None,
        session: Some(crate::util::bounded::Name(entry.record.session)),
    })
}
