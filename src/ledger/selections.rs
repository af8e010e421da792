//! Recorded selections, and what they say about the session that `finish` links them to.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::decision::{Decision, Write};
use super::entry::{Entry, Finish, Interruption, Status};
use super::selected::Selected;
use crate::policy::{Bandit, Names};
use crate::runs::{Attempts, Ending, Event};
use crate::sessions::{Record, SessionKey};

#[derive(Debug, thiserror::Error)]
#[error("{id} is already linked to the {} session {}", session.harness, session.session)]
pub struct AlreadyLinked {
    id: u64,
    session: SessionKey,
}

/// What the selections say about a session, unless one of them is another session's.
pub fn link(
    mut selections: Vec<Selected>,
    key: &SessionKey,
    now: Timestamp,
) -> Result<Finish, AlreadyLinked> {
    // The context of the harness's selection comes first.
    selections.sort_by_key(|selected| selected.bandit != Bandit::Harness);
    let mut finish = Finish::default();
    for selected in selections {
        // Several lessons go to one run, but several arms may each get a run of their own.
        let is_shared = selected.picks.len() > 1 && selected.bandit != Bandit::Lessons;
        if let Some(other) =
            selected.attempts.session().filter(|linked| *linked != key && !is_shared)
        {
            return Err(AlreadyLinked { id: selected.id, session: other.clone() });
        }
        if selected.single_arm().is_some() {
            finish.interruption = interruption(&selected.attempts, now);
        }
        if let Some(task) = selected.task {
            finish.task = Some(task.key);
            finish.failed_before = task.failed_before;
        }
        finish.selections.insert(selected.id);
        finish.context = finish.context.or(selected.context);
        let arms = selected.picks.into_iter().map(|(arm, _)| arm);
        match selected.bandit {
            Bandit::Harness => finish.selected.extend(arms),
            Bandit::Lessons => {
                finish.lessons.extend(arms);
                if selected.is_by_fit {
                    finish.fitting.get_or_insert_default().extend(selected.candidates);
                }
                finish.trial.given.extend(selected.trial.given);
                finish.trial.withheld.extend(selected.trial.withheld);
                finish.trial.share = finish.trial.share.max(selected.trial.share);
            }
            Bandit::Own(_) => {}
        }
    }
    Ok(finish)
}

fn interruption(attempts: &Attempts, now: Timestamp) -> Option<Interruption> {
    let by_operator = attempts.has_ending(&Ending::Interrupted);
    let by_setup = attempts.has_ending(&Ending::SetupFailed);
    (by_operator || by_setup || attempts.has_ending(&Ending::Abandoned)).then_some(Interruption {
        at: now,
        by_operator,
        by_setup,
    })
}

/// Ends the attempt that left this session, and notes what its pick really ran.
pub fn finish(
    selected: &Selected,
    entry: &Entry,
    said: &Finish,
    names: &Names,
    now: Timestamp,
) -> Decision {
    let record = &entry.record;
    let session = record.key();
    let ran = record.raw_arm_with_effort();
    let arm = ran.as_deref().and_then(|ran| pick_that_ran(selected, ran, names));
    let events = [
        Event::Finished { session: &session, arm, cost: record.cost },
        Event::Checked { passed: said.verdict(record), branch: said.branch.as_deref() },
    ];
    let mut writes = Vec::from_iter(Write::after_each(selected, events));
    // An excluded session may name only the model that was asked for.
    let is_news = selected.attempts.session().is_none() && entry.status() != Status::Excluded;
    if let (Some(pick), Some(ran), true) = (selected.single_arm(), ran, is_news) {
        writes.push(Write::Ran { pick: pick.to_owned(), ran, at: now });
    }
    Decision::of(writes)
}

/// The pick with the same effort, or else the one that pools all efforts.
pub(super) fn pick_that_ran<'a>(
    selected: &'a Selected,
    ran: &str,
    names: &Names,
) -> Option<&'a str> {
    let picks = || selected.picks.iter().map(|(pick, _)| &**pick);
    let mut arms = names.arm(&Bandit::Harness, ran).and_pooled();
    arms.find_map(|arm| picks().find(|pick| names.arm(&Bandit::Harness, pick) == arm))
}

/// The effort that was picked for a run, if the run's model is the pick's and the harness was told.
pub(super) fn picked_effort(record: &Record, finish: &Finish, names: &Names) -> Option<String> {
    let [pick] = &finish.selected[..] else { return None };
    let pick = names.arm(&Bandit::Harness, pick);
    let ran = names.arm(&Bandit::Harness, &record.raw_arm()?);
    Some(pick.effort().filter(|_| pick.pooled() == ran && !finish.effort_ignored)?.to_owned())
}

/// The run did not use the arm that was picked for it.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
#[error("mismatch: {selected} was selected, but {ran} ran and gets the credit")]
pub struct Mismatch {
    pub selected: String,
    pub ran: String,
}

/// `None` if the arm that ran was picked, or if either is unknown.
pub fn mismatch(entry: &Entry, names: &Names) -> Option<Mismatch> {
    let canonical = |arm: &str| names.arm(&Bandit::Harness, arm);
    let ran = canonical(&entry.record.raw_arm_with_effort()?);
    let picks = &entry.finish.as_ref()?.selected;
    let selected = picks.first()?.clone();
    let ran =
        if canonical(&selected).effort().is_some() || picks.len() > 1 { ran } else { ran.pooled() };
    let is_picked = ran.and_pooled().any(|arm| picks.iter().any(|pick| canonical(pick) == arm));
    (!is_picked).then(|| Mismatch { selected, ran: ran.into() })
}
