//! The one decision about a session.

mod deciding;
mod inputs;
mod outcomes;

use deciding::Deciding;
pub use inputs::{Happening, Stored};

use super::decision::{Decision, FollowUp};
use super::settings::Rules;

pub fn decide(stored: &Stored, happening: Happening, rules: Rules<'_>) -> Decision {
    let mut deciding = Deciding { stored, rules, decision: Decision::default() };
    match happening {
        Happening::Changed(assessment) => deciding.list_as_live(assessment),
        Happening::Due(assessment, changes) => deciding.settle(assessment, changes, None),
        Happening::Finished(assessment, changes, finish) => {
            deciding.settle(assessment, changes, Some((*finish).clone()));
            let attempt = |&id| FollowUp::FinishAttempt(id, stored.key.clone(), finish.clone());
            deciding.decision.follow_ups.extend(finish.selections.iter().map(attempt));
        }
        Happening::Vanished => deciding.forget_if_provisional(),
        Happening::Scored(score) => deciding.score(score),
        Happening::Overridden(word) => deciding.overrule(word),
        Happening::Measured(outcome) => deciding.measured(outcome),
        Happening::KeptReported(kept) => deciding.report_kept(kept),
        Happening::Released => deciding.release(),
        Happening::Imported(entry, score) => deciding.import(*entry, score),
    }
    deciding.decision
}
