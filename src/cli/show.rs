//! `banditd show`.

use anyhow::{Context, bail};
use serde_json::json;

use super::explain;
use super::output::Output;
use super::remote::Target;
use crate::config::{Config, Places};
use crate::store::{Entry, Ledger, SessionKey, Store};
use crate::text::clock;

pub fn run(target: &Target, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let (mut entry, scores, reflog) = Store::open_to_read(&places.store)?.read(|ledger| {
        let entry = find(ledger, target)?;
        let key = SessionKey::of(&entry.record);
        anyhow::Ok((entry, ledger.scores_of(&key)?, ledger.reflog_findings()?.remove(&key)))
    })?;
    entry.record.derive_names(&Config::load(places)?.names);
    if out.wants_json {
        let mut object = serde_json::to_value(&entry)?;
        object["scores"] = json!(scores);
        object["reflog"] = json!(reflog);
        return out.json(&object);
    }

    let Entry { record, counted, epoch, .. } = &entry;
    explain::itemise(record, out)?;
    let mut fact = |label: &str, text: String| out.line(format!("  {label:<8} {text}"));
    let standing = match (counted, record.grade, &record.reason) {
        (true, ..) => "counted",
        (false, Some(_), None) => "history, not counted",
        (false, ..) => "not counted",
    };
    fact("ledger", format!("{standing}, epoch {epoch}"))?;
    fact("ran", format!("{} to {}", clock(record.started), clock(record.ended)))?;
    record.version.iter().try_for_each(|version| fact("version", version.clone()))?;
    record.cwd.iter().try_for_each(|cwd| fact("in", cwd.clone()))?;
    for score in scores {
        let reason = score.reason.map(|reason| format!(": {reason}")).unwrap_or_default();
        fact("judge", format!("{:.2} from {}{reason}", score.score, score.judge))?;
    }
    for commit in reflog.into_iter().flat_map(|finding| finding.unaccounted) {
        let [hash, subject] = [commit.hash, commit.subject].map(Option::unwrap_or_default);
        fact("reflog", format!("in no session's log: {hash:.7} {subject}"))?;
    }
    Ok(())
}

/// By its log, its id, or the beginning of its id.
pub fn find(ledger: &Ledger<'_>, target: &Target) -> anyhow::Result<Entry> {
    let (word, threads) = match (&target.log, &target.session) {
        (Some(log), _) => (log.display().to_string(), Vec::from_iter(ledger.thread_at(log)?)),
        (_, id) => {
            let id = id.as_deref().unwrap_or_default();
            let exact = ledger.threads_named(id)?;
            (id.to_owned(), if exact.is_empty() { ledger.sessions_beginning(id)? } else { exact })
        }
    };
    let entry = match threads.as_slice() {
        [] => None,
        [thread] => ledger.entry(&ledger.root_of(thread)?)?,
        [one, other, ..] => {
            bail!("{word} fits more than one session: {} and {}", one.session, other.session)
        }
    };
    let entry = entry.with_context(|| {
        format!("the store has no session {word}; `banditd sessions` lists them")
    })?;
    Ok(entry)
}
