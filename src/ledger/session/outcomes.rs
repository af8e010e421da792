//! The part of the decision that concerns whether a session's work was kept.

use super::deciding::Deciding;
use crate::ledger::decision::{Event, Write};
use crate::ledger::entry::Entry;
use crate::outcome::{Changes, Outcome, OutcomeState};

impl Deciding<'_> {
    /// Gives an entry that was just read its outcome so far. A session that has grown starts anew.
    pub(super) fn claim(&self, entry: &mut Entry, changes: Changes) -> Option<Write> {
        let earlier = self.earlier().and_then(|earlier| Some((earlier, earlier.outcome.clone()?)));
        if let Some((earlier, outcome)) = &earlier
            && !earlier.is_live()
            && (earlier.record.ended, &earlier.record.signals, earlier.is_unread())
                == (entry.record.ended, &entry.record.signals, entry.is_unread())
        {
            entry.outcome = Some(outcome.clone());
            return None;
        }
        let changes = (!changes.is_empty()).then(|| Box::new(changes));
        let replaces =
            earlier.as_ref().is_some_and(|(_, outcome)| outcome.state != OutcomeState::None);
        let callers = earlier.map(|(_, outcome)| outcome).filter(|outcome| outcome.is_callers);
        let own = || if changes.is_some() { Outcome::not_looked_at() } else { Outcome::nothing() };
        entry.outcome = Some(callers.unwrap_or_else(own));
        (changes.is_some() || replaces).then(|| Write::Claim(self.stored.key.clone(), changes))
    }

    pub(super) fn measured(&mut self, outcome: Outcome) {
        let Some(entry) = &self.stored.entry else { return };
        if !self.may_replace(entry, &outcome) {
            return;
        }
        let callers = entry.outcome.as_ref().filter(|it| it.is_callers).and_then(|it| it.kept);
        let outcome = match callers {
            Some(kept) => outcome.reported_by_caller(kept),
            None => Outcome {
                is_held: outcome.state == OutcomeState::Known && self.distrusts(entry),
                ..outcome
            },
        };
        self.set_outcome(entry, outcome);
    }

    /// An outcome that we measured can only rise, unless a wrong clock had it taken too early.
    fn may_replace(&self, entry: &Entry, new: &Outcome) -> bool {
        let measured = entry.outcome.as_ref().filter(|old| !old.is_callers);
        let Some(kept) = measured.and_then(|old| old.kept) else { return true };
        let ended = entry.record.ended;
        let was_early =
            (ended..self.rules.ledger.outcome.deadline(ended)).contains(&self.rules.now);
        was_early || new.kept.is_some_and(|new| new > kept)
    }

    pub(super) fn report_kept(&mut self, kept: f64) {
        if let Some(entry) = &self.stored.entry {
            self.set_outcome(
                entry,
                entry.outcome.clone().unwrap_or_default().reported_by_caller(kept),
            );
        }
    }

    pub(super) fn distrusts(&self, entry: &Entry) -> bool {
        self.stored.distrusted_until.is_some_and(|until| entry.record.ended <= until)
    }

    fn set_outcome(&mut self, earlier: &Entry, outcome: Outcome) {
        if earlier.outcome.as_ref() == Some(&outcome) {
            return;
        }
        let was_awaited =
            self.rules.ledger.outcome.deadline(earlier.record.ended) <= self.rules.now;
        let is_news = earlier
            .outcome
            .as_ref()
            .is_none_or(|old| (old.state, old.kept) != (outcome.state, outcome.kept))
            && (outcome.state == OutcomeState::Known
                || outcome.state == OutcomeState::Unknown && was_awaited)
            && !self.ended_before_the_store(earlier.record.ended);
        let entry = Entry { outcome: Some(outcome), ..earlier.clone() };
        self.save(&entry);
        if is_news {
            self.decision.events.push(Event::Outcome(Box::new(entry)));
        }
    }
}
