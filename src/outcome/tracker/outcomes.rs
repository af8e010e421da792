//! Takes a claim to its outcome.

use super::claims::locate;
use super::repositories::Tracker;
use super::search::Search;
use crate::outcome::changes::Changes;
use crate::outcome::claim::Claim;
use crate::outcome::error::Error;
use crate::outcome::period::Period;
use crate::outcome::record::{Outcome, OutcomeState};
use crate::outcome::verdict;
use crate::util::hash;

impl Tracker {
    /// All the steps at once, for a session that is not stored.
    pub fn follow(&mut self, mut changes: Changes, period: Period) -> Outcome {
        if changes.is_empty() {
            return Outcome::nothing();
        }
        if self.named.is_none() {
            locate(&mut changes);
        }
        match self.claim(&changes, period) {
            Ok(claim) => self.outcome(&claim, period),
            Err(error) => error.into(),
        }
    }

    pub fn outcome(&mut self, claim: &Claim, period: Period) -> Outcome {
        let outcome = match claim.outcome_without_work() {
            Some(outcome) => outcome,
            None if self.now < self.settings.deadline(period.ended) => Outcome::before_deadline(),
            None => self.measure(claim, period).unwrap_or_else(Outcome::from),
        };
        let has_given_up = self.now >= self.settings.last_look(period.ended);
        let outcome = if has_given_up { outcome.given_up() } else { outcome };
        let lines =
            if outcome.state == OutcomeState::Known { outcome.lines } else { claim.lines() };
        Outcome { lines, explained: claim.explained, ..outcome }
    }

    /// A hash that changes whenever one of the claim's default branches moves.
    pub fn fingerprint(&mut self, claim: &Claim) -> Option<u64> {
        let mut fingerprint = 0;
        for repository in claim.repositories.keys() {
            for branch in &self.history(repository).ok()?.defaults.candidates {
                fingerprint = hash::chain(fingerprint, &branch.tip());
            }
        }
        Some(fingerprint)
    }

    fn measure(&mut self, claim: &Claim, period: Period) -> Result<Outcome, Error> {
        let settings = self.settings.clone();
        let now = self.now;
        let mut all = Vec::new();
        for (name, claim) in &claim.repositories {
            let mut search = Search::new(self.history(name)?, claim, period, &settings, now);
            all.push(search.evidence(name).map_err(|cause| Error::in_repository(name, cause))?);
        }
        Ok(verdict::decide(&all))
    }
}
