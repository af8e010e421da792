//! `banditd show`.

use serde_json::json;

use super::output::Output;
use super::remote::Target;
use crate::config::{Config, Places};
use crate::ledger::Entry;
use crate::ledger::Selected;
use crate::queries::lookup;
use crate::queries::tasks::ListedTask;
use crate::report::{sessions, tasks};
use crate::rpc::ListedSession;
use crate::rpc::methods::Tasks;
use crate::runs::{Ending, Task};
use crate::store::{Store, Transaction};

pub fn run(name: &str, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let store = Store::open_to_read(&places.store)?;
    store_waiting_selections(places);
    if let Some(task) = store.read(|store| store.task(name))? {
        return show_task(task, &store, out);
    }
    if let Ok(id) = name.parse()
        && let Some(selected) = store.read(|store| store.selection(id))?
    {
        return show_selection(selected, &store, places, out);
    }
    let target: &Target = &name.parse().map_err(anyhow::Error::msg)?;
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

/// The daemon stores its newest selections before it lists tasks. Without one, none is waiting.
fn store_waiting_selections(places: &Places) {
    let none = Tasks { since: None, solved: None, limit: Some(0) };
    let _ = super::remote::connect(places).and_then(|mut daemon| daemon.call(&none));
}

fn show_task(task: Task, store: &Store, out: &mut Output) -> anyhow::Result<()> {
    let entries: Vec<Option<Entry>> = store.read(|store| {
        let keys = task.attempts.iter().map(|it| it.attempt.session.as_ref());
        keys.map(|key| key.map_or(Ok(None), |key| store.entry(key))).collect()
    })?;
    out.present(&ListedTask::from(task), |task, screen| tasks::story(task, &entries, screen))
}

fn show_selection(
    selected: Selected,
    store: &Store,
    places: &Places,
    out: &mut Output,
) -> anyhow::Result<()> {
    let config = Config::load(places)?;
    let entry = match selected.attempts.session() {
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
        "task": selected.task.as_ref().map(|task| &task.key),
        "selection": selected.id, "at": selected.at, "bandit": selected.bandit,
        "context": selected.context, "candidates": selected.candidates, "picks": picks,
        "withheld": selected.trial.withheld, "expired": selected.attempts.has_ending(&Ending::Expired),
        "failure": selected.attempts.failure().map(Ending::to_string),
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
