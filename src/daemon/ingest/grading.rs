//! Assembles the sessions whose parts have changed, and tells the ledger.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::hooks::Endings;
use super::intake::Intake;
use super::schedule::Schedule;
use crate::daemon::state::State;
use crate::ledger::{Finish, Happening, Rules, due};
use crate::outcome::{self, Changes};
use crate::sessions::{Assessment, Part, Record, Session, SessionKey, Verdict};
use crate::store::{self, Durability};

pub struct Grading {
    state: Arc<State>,
    pub intake: Intake,
    pub schedule: Schedule,
    pub endings: Endings,
}

/// Why sessions are looked at.
pub enum Occasion {
    /// They are graded if they have been quiet for long enough, and else scheduled.
    Changed,
    Due,
    Finished(Box<Finish>),
}

impl Grading {
    pub fn new(state: Arc<State>) -> anyhow::Result<Self> {
        let intake = Intake::new(state.clone())?;
        Ok(Self { state, intake, schedule: Schedule::default(), endings: Endings::default() })
    }

    /// Has the sessions that hooks have named scheduled anew.
    pub fn follow_endings(&mut self) -> store::Result<()> {
        let found = self.endings.follow(&self.state, &mut self.intake)?;
        let waiting = found.into_iter().filter(|session| self.schedule.contains(session));
        self.intake.touched.extend(waiting.map(|session| (session, Timestamp::now())));
        Ok(())
    }

    /// Decides on the threads' sessions, in this order and in one transaction.
    pub fn review(&mut self, threads: &[SessionKey], occasion: &Occasion) -> store::Result<()> {
        let (keys, parts) = self.state.read(|store| {
            let mut keys: Vec<SessionKey> =
                threads.iter().map(|it| store.root_of(it)).collect::<store::Result<_>>()?;
            // A sub-agent may have been listed as a session before it named its parent.
            for thread in threads {
                keys.extend(store.entry(thread)?.map(|_| thread.clone()));
            }
            let mut seen = HashSet::new();
            keys.retain(|key| seen.insert(key.clone()));
            store.parts_with_families(&keys).map(|parts| (keys, parts))
        })?;
        let joined = self.joined(&parts)?;
        let mut assembly = self.intake.reader.assemble(parts);
        let sessions: Vec<_> = keys.iter().map(|key| (key, assembly.take(key))).collect();
        let durability = match occasion {
            Occasion::Finished(_) => Durability::Synced,
            Occasion::Changed | Occasion::Due => Durability::Derived,
        };
        let config = self.state.config();
        let happening = |(_, session): &(_, Option<Session>)| {
            self.happening(session.as_ref(), occasion, config.rules(Timestamp::now()))
        };
        let (happenings, waits): (Vec<_>, Vec<_>) = sessions.iter().map(happening).unzip();
        self.state.write(durability, |commit| {
            for part in &assembly.reread {
                commit.store.save_part(part)?;
            }
            for (key, happening) in keys.iter().zip(happenings) {
                std::thread::yield_now();
                commit.session(key, happening)?;
            }
            for record in joined {
                commit.session(&record.key(), withdrawal(record))?;
            }
            store::Result::Ok(())
        })?;
        // A fork that was read again has lost or gained work, and its verdict must follow.
        self.intake
            .touched
            .extend(assembly.reread.iter().map(|part| (part.thread(), part.ended())));
        for key in threads.iter().chain(&keys) {
            self.schedule.remove(key);
            self.intake.touched.remove(key);
        }
        for ((key, session), wait) in sessions.into_iter().zip(waits) {
            match session {
                Some(session) if wait.is_zero() => self.intake.known.note_settled(&session.files),
                Some(session) => {
                    self.schedule.set(key.clone(), Instant::now() + wait, session.files)
                }
                None => {}
            }
        }
        Ok(())
    }

    /// The records of sub-agents that were settled as sessions before their parents named them.
    fn joined(&self, parts: &[Part]) -> store::Result<Vec<Record>> {
        let named = parts.iter().flat_map(|part| {
            let key = |thread: &String| SessionKey {
                harness: part.harness.clone(),
                session: thread.clone(),
            };
            part.summary.sub_agents.iter().map(key)
        });
        self.state.read(|store| {
            let entries = named.filter_map(|key| store.entry(&key).transpose());
            entries.map(|entry| entry.map(|entry| entry.record)).collect()
        })
    }

    /// Returns what has happened to a session, and how much longer it must stay quiet.
    fn happening(
        &self,
        session: Option<&Session>,
        occasion: &Occasion,
        rules: Rules<'_>,
    ) -> (Happening, Duration) {
        let Some(session) = session else { return (Happening::Vanished, Duration::ZERO) };
        let wait = match occasion {
            Occasion::Changed => due::time_left(session, self.endings.heard(&session.key), rules),
            Occasion::Due | Occasion::Finished(_) => Duration::ZERO,
        };
        let mut assessment = session.assess(&rules.sessions.prices);
        if !wait.is_zero() {
            return (Happening::Changed(assessment), wait);
        }
        // A worktree may be gone a moment after its run is over.
        let mut changes = Changes::take_from(&mut assessment);
        outcome::locate(&mut changes);
        let happening = match occasion {
            Occasion::Finished(said) => Happening::Finished(assessment, changes, said.clone()),
            Occasion::Changed | Occasion::Due => Happening::Due(assessment, changes),
        };
        (happening, wait)
    }
}

/// Takes back a sub-agent's grade and cost, which its parent now has.
fn withdrawal(record: Record) -> Happening {
    let reason = "it is a sub-agent, and its work counts to its parent".to_owned();
    let assessment = Assessment {
        record: Record { cost: Some(0.0), ..record },
        obstacle: Some(Verdict::Excluded(reason)),
        ..Assessment::default()
    };
    Happening::Due(assessment, Changes::default())
}
