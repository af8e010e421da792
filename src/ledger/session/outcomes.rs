//! The part of the decision that concerns whether a session's work was kept.

use super::deciding::Deciding;
use crate::ledger::decision::{Event, Write};
use crate::ledger::entry::Entry;
use crate::outcome::{Changes, Outcome, OutcomeState};

impl Deciding<'_> {
    /// Gives an entry that was just read its outcome so far. A session that has grown starts anew.
    pub(super) fn claim(&self, entry: &mut Entry, mut changes: Changes) -> Option<Write> {
        let earlier = self.earlier().and_then(|earlier| Some((earlier, earlier.outcome.clone()?)));
        if let Some((earlier, outcome)) = &earlier
            && !earlier.is_live()
            && has_same_work(earlier, entry)
        {
            entry.outcome = Some(outcome.clone());
            return None;
        }
        if entry.passed() == Some(false) {
            entry.outcome = Some(Outcome::failed_check());
            return Some(Write::Claim(self.stored.key.clone(), None));
        }
        if let Some(hash) = callers_commit(entry) {
            changes.add_commit(hash);
        }
        let changes = (!changes.is_empty()).then(|| Box::new(changes));
        let replaces =
            earlier.as_ref().is_some_and(|(_, outcome)| outcome.state != OutcomeState::None);
        let callers = earlier.map(|(_, outcome)| outcome).filter(|outcome| outcome.is_callers);
        let own = if changes.is_some() { Outcome::not_looked_at() } else { Outcome::nothing() };
        entry.outcome = Some(callers.unwrap_or_else(|| in_light_of_check(own, entry)));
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
                ..in_light_of_check(outcome, entry)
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
        // An attempt that failed its check has its outcome for good.
        if earlier.outcome.as_ref() == Some(&outcome) || earlier.passed() == Some(false) {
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

fn has_same_work(a: &Entry, b: &Entry) -> bool {
    (a.record.ended, &a.record.signals, a.is_unread(), a.passed(), callers_commit(a))
        == (b.record.ended, &b.record.signals, b.is_unread(), b.passed(), callers_commit(b))
}

fn callers_commit(entry: &Entry) -> Option<&str> {
    entry.finish.as_ref()?.commit.as_deref()
}

/// An attempt that passed did change something, even if we found nothing.
fn in_light_of_check(outcome: Outcome, entry: &Entry) -> Outcome {
    if outcome.state == OutcomeState::None && entry.passed() == Some(true) {
        Outcome::unknown("it passed its check, but what it changed cannot be told")
    } else {
        outcome
    }
}
