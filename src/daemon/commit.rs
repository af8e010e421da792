//! One transaction: loads what the ledger goes by, asks it, and writes what it decides.

use jiff::{SignedDuration, Timestamp};

use crate::config::Config;
use crate::exchange::Contents;
use crate::ledger::{
    self, Decision, Entry, Event, FollowUp, Happening, Rules, Score, Write, alarms, availability,
    epochs, imports,
};
use crate::policy::Change;
use crate::rpc::methods::Imported;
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
    pub revisits: bool,
    /// The selections whose runs are over.
    pub ended_selections: Vec<u64>,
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
        for write in writes {
            self.store.apply(&write, self.rules.now)?;
            match write {
                Write::Observation(revision) => self.effects.changes.push(revision.change),
                Write::LinkSelection(id, _) | Write::FailSelection(id, _) => {
                    self.effects.ended_selections.push(id)
                }
                Write::Entry(entry) if entry.record.cost.is_some() => {
                    let policy = self.rules.policy;
                    self.effects.reloads_availability |=
                        policy.policy.measured_costs || !policy.accounts.is_empty();
                }
                Write::Outage { .. }
                | Write::Recovery { .. }
                | Write::Disable(_)
                | Write::Enable(_) => {
                    self.effects.reloads_availability = true;
                }
                _ => {}
            }
        }
        self.effects.events.extend(events);
        follow_ups.into_iter().try_for_each(|follow_up| self.follow_up(follow_up))
    }

    pub fn follow_up(&mut self, follow_up: FollowUp) -> Result<()> {
        let (store, rules) = (self.store, self.rules);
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

    pub fn expire_selections(&mut self) -> Result<()> {
        let Rules { ledger, now, .. } = self.rules;
        match &self.store.tidy_selections(ledger.selection_expiry, now)?[..] {
            [] => Ok(()),
            expired => {
                self.apply(availability::expire(expired, &self.store.decided_selections()?, now))
            }
        }
    }

    pub fn follow_clock(&mut self, jump: SignedDuration, to: Timestamp) -> Result<()> {
        self.effects.reloads_availability = true;
        self.store.rewind_selections(self.rules.ledger.selection_expiry, self.rules.now)?;
        let latest = self.store.availability_changed_at()?;
        self.apply(availability::follow_clock(latest, jump, to, self.rules.now))
    }

    pub fn import(&mut self, contents: Contents) -> Result<Imported> {
        let names = &self.rules.policy.names;
        match contents {
            Contents::Evidence(import) => {
                let (bandit, arms) = (import.bandit.clone(), import.arms(names).len());
                let observations = import.sum().observations;
                let earlier = self.store.imports_into(&bandit)?;
                let stored = self.store.bandit_totals(&bandit, names)?;
                let (outcome, decision) = imports::import(import, &earlier, &stored, names);
                self.apply(decision)?;
                Ok(Imported::Evidence { bandit, outcome, arms, observations })
            }
            Contents::History(all, skipped_lines) => {
                let scores = all.iter().filter(|(_, score)| score.is_some()).count();
                let (sessions, mut added) = (all.len(), 0);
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
