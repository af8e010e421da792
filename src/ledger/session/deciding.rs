//! The steps of the decision that concern a session's verdict.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::inputs::Stored;
use crate::ledger::decision::{Decision, Event, FollowUp, Write};
use crate::ledger::detectors::gaps::WIDE_GAP;
use crate::ledger::entry::{Entry, EntryState, Finish, Labels, Status};
use crate::ledger::imports::{IMPORTED_EPOCH, IMPORTED_JUDGE};
use crate::ledger::observations;
use crate::ledger::overrides::Override;
use crate::ledger::score::Score;
use crate::ledger::settings::Rules;
use crate::ledger::{availability, epochs, selections};
use crate::outcome::{Changes, Outcome};
use crate::sessions::{Assessment, SessionKey, Verdict};

pub(super) struct Deciding<'a> {
    pub stored: &'a Stored,
    pub rules: Rules<'a>,
    pub decision: Decision,
}

impl<'a> Deciding<'a> {
    /// An imported entry under the same id gives way to our own reading.
    pub(super) fn earlier(&self) -> Option<&'a Entry> {
        self.stored.entry.as_ref().filter(|entry| entry.epoch != IMPORTED_EPOCH)
    }

    fn epoch(&self) -> u32 {
        self.stored.epoch.unwrap_or(epochs::FIRST)
    }

    /// Forward only: a verdict from an earlier epoch never changes.
    fn is_frozen(&self) -> bool {
        self.earlier().is_some_and(|entry| entry.epoch < self.epoch() && !entry.is_live())
    }

    pub(super) fn ended_before_the_store(&self, ended: Timestamp) -> bool {
        // While the clock stands before the store's creation, true history lies in its future.
        let is_ahead = ended < self.stored.created
            && ended.duration_since(self.rules.now) > SignedDuration::from_mins(1);
        self.stored.counts_from.is_some_and(|start| ended < start || is_ahead)
    }

    pub(super) fn list_as_live(&mut self, assessment: Assessment) {
        // Waiting for the session to fall idle would take longer than the first cooldown.
        let finish = self.earlier().and_then(|entry| entry.finish.as_ref());
        self.decision.writes.extend(availability::outage(&assessment, finish, self.rules));
        self.decision.writes.extend(availability::expense(&assessment, finish));
        self.decision.writes.extend(availability::quota(&assessment, finish, self.rules.now));
        if self.earlier().is_none_or(Entry::is_live) {
            let record = assessment.record;
            let labels = Labels::default();
            let epoch = self.epoch();
            let outcome = self.earlier().and_then(|entry| entry.outcome.clone());
            self.save(&Entry {
                record,
                state: EntryState::Live,
                epoch,
                labels,
                finish: None,
                outcome,
            });
        }
    }

    pub(super) fn settle(
        &mut self,
        assessment: Assessment,
        changes: Changes,
        finish: Option<Finish>,
    ) {
        let earlier = self.earlier();
        let said_before = earlier.and_then(|entry| entry.finish.clone());
        let finish = finish.into_iter().chain(said_before).reduce(Finish::after);
        let outage = availability::outage(&assessment, finish.as_ref(), self.rules);
        let recovery = availability::recoveries(&assessment, earlier, finish.as_ref(), self.rules);
        let expense = availability::expense(&assessment, finish.as_ref());
        self.decision.writes.extend(outage.into_iter().chain(recovery).chain(expense));
        self.decision.writes.extend(availability::quota(
            &assessment,
            finish.as_ref(),
            self.rules.now,
        ));
        if !self.is_frozen() {
            let mut entry = self.entry(assessment, finish);
            let alarm = self.stored.alarm.filter(|_| entry.labels.overrides.is_empty());
            if let (EntryState::Counted(grade), Some(alarm)) = (&entry.state, alarm) {
                if let Some(counted) = earlier.filter(|earlier| earlier.is_counted()) {
                    // The revision waits for the alarm's end.
                    self.save(&Entry { finish: entry.finish, ..counted.clone() });
                    return self.write(Write::Unsettled(self.stored.key.clone()));
                }
                entry.state = EntryState::UnderAlarm { alarm, grade: grade.clone() };
            }
            let claim = self.claim(&mut entry, changes);
            if earlier != Some(&entry) || claim.is_some() {
                self.save(&entry);
                self.decision.writes.extend(claim);
                self.queue_for_checks(&entry);
                self.announce(entry);
            }
        }
        self.write(Write::Settled(self.stored.key.clone()));
    }

    fn entry(&self, assessment: Assessment, finish: Option<Finish>) -> Entry {
        let said = finish.clone().unwrap_or_default();
        let reported = Finish::reported(finish.as_ref());
        let verdict = match said.interruption.and_then(|it| it.objection(&assessment.record)) {
            Some(reason) => Verdict::Excluded(reason.to_owned()),
            None => assessment.verdict(self.rules.sessions, said.category.as_deref(), reported),
        };
        let mut record = assessment.record;
        let check = said.check(&record);
        record.effort = record
            .effort
            .clone()
            .or_else(|| selections::picked_effort(&record, &said, &self.rules.policy.names));
        let is_clock_behind = self.rules.now < self.stored.created;
        let is_backfilled =
            record.ended.max(assessment.modified) < self.stored.created && !is_clock_behind;
        let lessons: BTreeSet<String> =
            record.raw_lessons.into_iter().chain(said.lessons).collect();
        record.raw_lessons = lessons.into_iter().collect();
        let context = said.category.clone().or(said.context);
        let overrides =
            self.earlier().map(|entry| entry.labels.overrides.clone()).unwrap_or_default();
        let labels = Labels {
            category: said.category,
            context,
            trial: said.trial,
            task: said.task,
            check,
            overrides,
            is_backfilled,
        };
        self.with_standing(Entry {
            record,
            state: verdict.into(),
            epoch: self.epoch(),
            labels,
            finish,
            outcome: None,
        })
    }

    /// Applies a person's last word, and keeps history from counting.
    fn with_standing(&self, entry: Entry) -> Entry {
        let word = entry.labels.overrides.last().map(|word| word.state(&entry, self.rules));
        let is_history = entry.epoch == IMPORTED_EPOCH
            || self.ended_before_the_store(entry.record.ended)
                && !self.earlier().is_some_and(Entry::is_counted);
        let state = match word.unwrap_or(entry.state) {
            EntryState::Counted(grade) if is_history => EntryState::History(grade),
            state => state,
        };
        Entry { state, ..entry }
    }

    pub(super) fn overrule(&mut self, word: Override) {
        if let Some(mut entry) = self.stored.entry.clone() {
            entry.labels.overrides.push(word);
            let entry = self.with_standing(entry);
            self.save(&entry);
            self.announce(entry);
        }
    }

    /// An entry and its observations are written together.
    pub(super) fn save(&mut self, entry: &Entry) {
        let Stored { key, observations, imported, .. } = self.stored;
        if self.stored.epoch.is_none() {
            self.write(epochs::first(&key.harness, self.rules));
        }
        self.write(Write::Entry(Box::new(entry.clone())));
        for imported in imported.iter().filter(|imported| *imported != key) {
            self.write(Write::ReplaceImported { imported: imported.clone(), by: key.clone() });
        }
        self.decision.add(observations::of_session(observations, entry, self.rules));
    }

    fn queue_for_checks(&mut self, entry: &Entry) {
        let key = &self.stored.key;
        let record = &entry.record;
        let has_verdict = |entry: &Entry| matches!(entry.status(), Status::Graded | Status::Held);
        let same_run =
            self.earlier().filter(|old| !old.is_live() && old.record.ended == record.ended);
        let is_old = self.ended_before_the_store(record.ended);
        if !is_old && entry.has_passed_unseen() {
            self.decision.follow_ups.push(FollowUp::CheckPassed(key.harness.clone()));
        }
        if !is_old && !entry.labels.is_backfilled && same_run.is_none() {
            self.write(Write::QueueForReflog(key.clone()));
        }
        let Some(share) = self.rules.ledger.judged_share else { return };
        let is_same_work =
            same_run.is_some_and(|old| has_verdict(old) && old.record.signals == record.signals);
        if !has_verdict(entry) {
            self.write(Write::UnqueueForJudge(key.clone()));
        } else if (entry.is_counted() || !is_old) && !is_same_work && is_sampled(key, share) {
            self.write(Write::QueueForJudge(key.clone()));
        }
    }

    /// Tells of a verdict that is news, and has it checked.
    fn announce(&mut self, entry: Entry) {
        let earlier = self.earlier().filter(|earlier| !earlier.is_live());
        if earlier.is_some_and(|earlier| has_same_gist(earlier, &entry)) {
            return;
        }
        let grade = entry.grade();
        let is_unread = entry.is_unread();
        let is_old = self.ended_before_the_store(entry.record.ended);
        self.decision.events.push(match earlier.filter(|_| entry.status() == Status::Graded) {
            Some(earlier) => {
                Event::Revised { previous_grade: earlier.grade(), entry: Box::new(entry) }
            }
            None => Event::Verdict(Box::new(entry)),
        });
        for score in &self.stored.scores {
            self.weigh(grade, score);
        }
        if is_unread && !is_old {
            self.decision.follow_ups.push(FollowUp::CheckHolds(self.stored.key.harness.clone()));
        }
    }

    /// A score may come before its session is due, and is weighed once there is a grade.
    pub(super) fn score(&mut self, score: Score) {
        if let Some(entry) = &self.stored.entry
            && !self.stored.scores.contains(&score)
        {
            self.write(Write::Score(self.stored.key.clone(), score.clone()));
            self.weigh(entry.grade(), &score);
        }
    }

    fn weigh(&mut self, grade: Option<f64>, score: &Score) {
        let Some(grade) = grade else { return };
        if (score.score - grade).abs() >= WIDE_GAP - 1e-9 {
            let key = self.stored.key.clone();
            let score = score.clone();
            self.decision.events.push(Event::Gap { key, grade, score });
        }
        // Imported scores are history, and no ground for an alarm.
        if score.judge != IMPORTED_JUDGE {
            self.decision.follow_ups.push(FollowUp::CheckJudge(score.clone()));
        }
    }

    pub(super) fn release(&mut self) {
        let Some(held) = self.earlier() else { return };
        let outcome = held
            .outcome
            .clone()
            .map(|it| Outcome { is_held: it.is_held && self.distrusts(held), ..it });
        let mut entry = Entry { outcome, ..held.clone() };
        if let (EntryState::UnderAlarm { grade, .. }, None, false) =
            (&held.state, self.stored.alarm, self.is_frozen())
        {
            entry.state = EntryState::Counted(grade.clone());
            self.decision.events.push(Event::Verdict(Box::new(entry.clone())));
        }
        if entry != *held {
            self.save(&entry);
        }
    }

    /// Drops a session that was only listed as live, or for want of a name or a parent. What a
    /// person or a caller said of it must outlive its log, which may come back.
    pub(super) fn forget_if_provisional(&mut self) {
        let key = &self.stored.key;
        let is_provisional = |entry: &Entry| {
            let is_interrupted = entry.finish.as_ref().is_some_and(|it| it.interruption.is_some());
            let is_decided = !entry.labels.overrides.is_empty() || is_interrupted;
            let is_incomplete = entry.is_live()
                || key.is_unnamed() && !entry.is_counted()
                || entry.status() == Status::Excluded;
            is_incomplete && !is_decided
        };
        if self.earlier().is_some_and(is_provisional) {
            self.write(Write::Forget(key.clone()));
        }
        self.write(Write::Settled(key.clone()));
    }

    /// A session that we read ourselves only gains the score.
    pub(super) fn import(&mut self, entry: Entry, score: Option<Score>) {
        let key = self.earlier().map_or(entry.record.key(), |own| own.record.key());
        if self.earlier().is_none() {
            self.write(Write::Entry(Box::new(entry)));
        }
        self.decision.writes.extend(score.map(|score| Write::Score(key, score)));
    }

    fn write(&mut self, write: Write) {
        self.decision.writes.push(write);
    }
}

fn has_same_gist(a: &Entry, b: &Entry) -> bool {
    let gist = |entry: &Entry| (entry.status(), entry.grade(), entry.is_counted());
    gist(a) == gist(b)
        && (&a.record.raw_model, &a.record.signals) == (&b.record.raw_model, &b.record.signals)
}

/// The same session always gets the same answer, whatever its grade.
fn is_sampled(key: &SessionKey, share: f64) -> bool {
    ((crate::util::hash::of(&key.session) >> 32) as f64) < share * 2_f64.powi(32)
}
