//! One transaction: loads what the ledger goes by, asks it, and writes what it decides.

use jiff::{SignedDuration, Timestamp};

use crate::config::Config;
use crate::exchange::Contents;
use crate::ledger::Selected;
use crate::ledger::detectors::checks;
use crate::ledger::{
    self, Decision, Entry, Event, FollowUp, Happening, Rules, Score, Write, alarms, availability,
    epochs, imports, selections, tasks,
};
use crate::policy::{Change, lessons};
use crate::rpc::methods::Imported;
use crate::runs::{self, Attempts, SELECTIONS_KEPT, Task};
use crate::sessions::SessionKey;
use crate::store::{Result, Transaction};

pub struct Commit<'a> {
    pub store: &'a Transaction<'a>,
    pub rules: Rules<'a>,
    pub(super) effects: Effects,
}

/// What must follow in memory once the transaction has committed.
#[derive(Default)]
pub(super) struct Effects {
    pub events: Vec<Event>,
    pub changes: Vec<Change>,
    pub reloads_evidence: bool,
    pub reloads_availability: bool,
    pub reloads_lesson_runs: bool,
    /// By session. `None` is one that does not count.
    pub lesson_runs: Vec<(u64, Option<lessons::Run>)>,
    pub revisits: bool,
    /// Attempts as the store has them now, by the id of their selection.
    pub attempts: Vec<(u64, Attempts)>,
}

impl<'a> Commit<'a> {
    pub fn new(store: &'a Transaction<'a>, config: &'a Config, now: Timestamp) -> Self {
        // What is announced must be what the store keeps.
        let now = Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now);
        Self { store, rules: config.rules(now), effects: Effects::default() }
    }

    pub fn session(&mut self, key: &SessionKey, happening: Happening) -> Result<()> {
        let log = match &happening {
            Happening::Changed(it) | Happening::Due(it, _) | Happening::Finished(it, ..) => {
                Some(&*it.record.log)
            }
            _ => None,
        };
        let stored = self.store.stored(key, log, self.rules.now)?;
        self.apply(ledger::decide(&stored, happening, self.rules))
    }

    pub fn apply(&mut self, Decision { writes, events, follow_ups }: Decision) -> Result<()> {
        self.effects.events.extend(events);
        for write in writes {
            self.store.apply(&write, self.rules.now)?;
            match write {
                Write::Observation(revision) => self.effects.changes.push(revision.change),
                Write::Entry(entry) if entry.fitting_lessons().is_some() => {
                    let run = entry.lesson_run(self.rules.policy);
                    self.effects.lesson_runs.push((entry.run_id(), run));
                }
                Write::Attempts(selected) => {
                    if let Some(task) = self.task_of(&selected)? {
                        self.apply(tasks::follow(&task, &selected))?;
                    }
                    self.effects.attempts.push((selected.id, selected.attempts));
                }
                Write::Expense(..) => {
                    self.effects.reloads_availability |= self.rules.policy.needs_expenses();
                }
                Write::Ran { .. }
                | Write::Quota(_)
                | Write::ForgetQuota(_)
                | Write::Outage { .. }
                | Write::Recovery { .. }
                | Write::Disable(_)
                | Write::Enable(_) => {
                    self.effects.reloads_availability = true;
                }
                _ => {}
            }
        }
        follow_ups.into_iter().try_for_each(|follow_up| self.follow_up(follow_up))
    }

    /// Stores a selection that was just made.
    pub fn save_selection(&mut self, selected: &Selected) -> Result<()> {
        self.store.save_selection(selected)?;
        self.apply(tasks::begin(self.task_of(selected)?, selected))
    }

    fn task_of(&self, selected: &Selected) -> Result<Option<Task>> {
        selected.task.as_ref().map_or(Ok(None), |assignment| self.store.task(&assignment.key))
    }

    pub fn follow_up(&mut self, follow_up: FollowUp) -> Result<()> {
        let store = self.store;
        let rules = self.rules;
        match follow_up {
            FollowUp::CheckHolds(harness) => {
                let latest = store.latest(harness)?;
                self.apply(alarms::check_holds(
                    &latest,
                    &store.alarms()?,
                    store.counts_from(rules.now)?,
                    rules,
                ))?;
            }
            FollowUp::CheckPassed(harness) => {
                let passed = store.latest_passed(&harness, checks::WINDOW)?;
                self.apply(alarms::check_passed(&harness, &passed, &store.alarms()?, rules))?;
            }
            FollowUp::CheckJudge(score) => {
                self.apply(alarms::check_judge(
                    &score.judge,
                    &store.judged(&score)?,
                    &store.alarms()?,
                    rules,
                ))?;
            }
            FollowUp::Release(harness) => {
                for key in store.sessions_under_alarm(&harness)? {
                    self.session(&key, Happening::Released)?;
                }
            }
            FollowUp::FinishAttempt(id, key, said) => {
                if let Some((selected, entry)) = store.selection(id)?.zip(store.entry(&key)?) {
                    let names = &rules.policy.names;
                    self.apply(selections::finish(&selected, &entry, &said, names, rules.now))?;
                }
            }
            FollowUp::Revisit => self.effects.revisits = true,
            FollowUp::ReloadEvidence => self.effects.reloads_evidence = true,
        }
        Ok(())
    }

    /// Puts the configuration in force, with a new epoch wherever it changes how grades are made.
    pub fn adopt(&mut self) -> Result<()> {
        self.follow_clock(SignedDuration::ZERO, self.rules.now)?;
        self.apply(epochs::adopt(&self.store.epochs()?, &self.store.alarms()?, self.rules))
    }

    /// Expires what is overdue, and keeps the log of selections bounded.
    pub fn expire_selections(&mut self) -> Result<()> {
        let mut overdue = Vec::new();
        self.store.each_open_selection(self.overdue(), |selected| overdue.push(selected))?;
        let expired = self.tell_time(overdue, self.overdue())?;
        if !expired.is_empty() {
            let closed = self.store.closed_selections(availability::SELECTIONS_COMPARED)?;
            self.apply(availability::expire(&expired, &closed, self.rules.now))?;
        }
        // Nobody can finish a selection once it is forgotten.
        self.tell_time(self.store.surplus_selections(SELECTIONS_KEPT)?, Timestamp::MAX)?;
        self.store.keep_latest_selections(SELECTIONS_KEPT)
    }

    fn overdue(&self) -> Timestamp {
        runs::overdue_before(self.rules.ledger.selection_expiry, self.rules.now)
    }

    /// Returns the selections whose attempts have changed by it.
    fn tell_time(
        &mut self,
        selections: Vec<Selected>,
        overdue: Timestamp,
    ) -> Result<Vec<Selected>> {
        let event = runs::Event::TimeIs { now: self.rules.now, overdue };
        let mut changed = Vec::new();
        for selected in selections {
            if let Some(write) = Write::after(&selected, event) {
                self.apply(Decision::of([write]))?;
                changed.push(selected);
            }
        }
        Ok(changed)
    }

    pub fn follow_clock(&mut self, jump: SignedDuration, to: Timestamp) -> Result<()> {
        self.effects.reloads_availability = true;
        let ahead = self.store.selections_ahead(self.overdue(), self.rules.now)?;
        self.tell_time(ahead, self.overdue())?;
        let latest = self.store.availability_changed_at()?;
        self.apply(availability::follow_clock(latest, jump, to, self.rules.now))
    }

    pub fn import(&mut self, contents: Contents) -> Result<Imported> {
        let names = &self.rules.policy.names;
        match contents {
            Contents::Evidence(import) => {
                let bandit = import.bandit.clone();
                let arms = import.arms(names).len();
                let observations = import.sum().observations;
                let earlier = self.store.imports_into(&bandit)?;
                let stored = self.store.bandit_totals(&bandit, names)?;
                let (outcome, decision) = imports::import(import, &earlier, &stored, names);
                self.apply(decision)?;
                Ok(Imported::Evidence { bandit, outcome, arms, observations })
            }
            Contents::History(all, skipped_lines) => {
                let scores = all.iter().filter(|(_, score)| score.is_some()).count();
                let sessions = all.len();
                let mut added = 0;
                for (entry, score) in all {
                    added += usize::from(self.import_session(entry, score)?);
                }
                Ok(Imported::History { sessions, added, scores, skipped_lines })
            }
        }
    }

    /// Returns whether the session is new to the store.
    fn import_session(&mut self, entry: Entry, score: Option<Score>) -> Result<bool> {
        let log = std::path::Path::new(&entry.record.log);
        let mut threads = self.store.threads_at(log)?;
        threads.append(&mut self.store.threads_at(&log.with_added_extension("zst"))?);
        let read = threads.first().map(|thread| self.store.entry(&self.store.root_of(thread)?));
        let key = read.transpose()?.flatten().map_or(entry.record.key(), |own| own.record.key());
        let is_new = self.store.entry(&key)?.is_none();
        self.session(&key, Happening::Imported(Box::new(entry), score)).map(|()| is_new)
    }
}
