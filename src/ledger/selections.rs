//! Recorded selections, and what they say about the session that `finish` links them to.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Entry, Finish};
use crate::policy::{Arm, Bandit, Names, Trial};
use crate::sessions::{Record, SessionKey};

#[derive(Clone, Debug)]
pub struct Selected {
    pub id: u64,
    pub at: Timestamp,
    pub bandit: Bandit,
    pub context: Option<String>,
    pub candidates: Vec<String>,
    /// Each with its probability.
    pub picks: Vec<(String, f64)>,
    pub trial: Trial,
    /// The session that it is linked to.
    pub session: Option<SessionKey>,
    /// Why its run left no session.
    pub failure: Option<String>,
    pub is_expired: bool,
}

impl Selected {
    pub fn arms(&self, names: &Names) -> Vec<Arm> {
        self.picks.iter().map(|(arm, _)| names.arm(&self.bandit, arm)).collect()
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct PickCounts {
    pub picks: u64,
    /// Picks that no `finish` claimed in time.
    pub expired: u64,
}

#[derive(Debug, thiserror::Error)]
#[error("{id} is already linked to the {} session {}", session.harness, session.session)]
pub struct AlreadyLinked {
    id: u64,
    session: SessionKey,
}

/// What the selections say about a session, unless one of them is another session's.
pub fn claim(mut selections: Vec<Selected>, key: &SessionKey) -> Result<Finish, AlreadyLinked> {
    // The context of the harness's selection comes first.
    selections.sort_by_key(|selected| selected.bandit != Bandit::Harness);
    let mut finish = Finish::default();
    for Selected { id, bandit, context, picks, trial, session, .. } in selections {
        // Several lessons go to one run, but several arms may each get a run of their own.
        let is_shared = picks.len() > 1 && bandit != Bandit::Lessons;
        if let Some(session) = session.filter(|linked| linked != key && !is_shared) {
            return Err(AlreadyLinked { id, session });
        }
        finish.selections.insert(id);
        finish.context = finish.context.or(context);
        let arms = picks.into_iter().map(|(arm, _)| arm);
        match bandit {
            Bandit::Harness => finish.selected.extend(arms),
            Bandit::Lessons => {
                finish.lessons.extend(arms);
                finish.trial.given.extend(trial.given);
                finish.trial.withheld.extend(trial.withheld);
                finish.trial.share = finish.trial.share.max(trial.share);
            }
            Bandit::Own(_) => {}
        }
    }
    Ok(finish)
}

/// The effort that was picked for a run, if the run's model is the pick's.
pub(super) fn picked_effort(record: &Record, selected: &[String], names: &Names) -> Option<String> {
    let [pick] = selected else { return None };
    let (pick, ran) =
        (names.arm(&Bandit::Harness, pick), names.arm(&Bandit::Harness, &record.raw_arm()?));
    Some(pick.effort().filter(|_| pick.pooled() == ran)?.to_owned())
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
