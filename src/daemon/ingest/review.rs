//! Decides, for sessions whose files have changed, whether they are graded now or wait.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::Ingest;
use crate::daemon::schedule::quiet_time_left;
use crate::daemon::verdict::{Settled, Stored};
use crate::store::{self, Durability, Entry, Report, SessionKey};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Due {
    IfQuiet,
    Now,
}

enum Step {
    Wait(Duration),
    Settle(Settled),
}

impl Ingest {
    /// Grades the threads' sessions, or lists them as live and schedules them.
    pub(super) fn review(&mut self, threads: &[SessionKey], due: Due) -> store::Result<()> {
        let steps = self.state.write(Durability::Derived, |write| {
            let (mut steps, mut reviewed) = (Vec::new(), HashSet::new());
            for thread in threads {
                std::thread::yield_now();
                let key = write.ledger.root_of(thread)?;
                if !reviewed.insert(key.clone()) {
                    continue;
                }
                let stored = Stored::load(write.ledger, key)?;
                let session = stored.session.as_ref().filter(|_| due == Due::IfQuiet);
                let left = session.map(|session| {
                    let usual = quiet_time_left(session, write.config, write.now);
                    let hooked = self.endings.time_left(session, write.config.settle.0, write.now);
                    hooked.map_or(usual, |hooked| hooked.min(usual))
                });
                let step = match left.filter(|left| !left.is_zero()) {
                    Some(left) => stored.list_as_live(write).map(|()| Step::Wait(left))?,
                    None => Step::Settle(stored.settle(write, None)?),
                };
                steps.push((stored.key, stored.files, step));
            }
            store::Result::Ok(steps)
        })?;
        for thread in threads {
            self.schedule.remove(thread);
        }
        for (key, files, step) in steps {
            match step {
                Step::Wait(left) => self.schedule.set(key, Instant::now() + left, files),
                Step::Settle(Settled::Done(_)) => self.release(&key, &files),
                Step::Settle(Settled::Reread(..)) => {
                    self.schedule.set(key.clone(), Instant::now(), files);
                    self.settle_now(&key, None, Durability::Derived)?;
                }
            }
        }
        for thread in threads {
            self.intake.touched.remove(thread);
        }
        Ok(())
    }

    pub(in crate::daemon) fn settle_now(
        &mut self,
        key: &SessionKey,
        report: Option<Report>,
        durability: Durability,
    ) -> store::Result<Option<Entry>> {
        loop {
            let (files, settled) = self.state.write(durability, |write| {
                let stored = Stored::load(write.ledger, key.clone())?;
                let settled = stored.settle(write, report.clone())?;
                if let (Settled::Done(Some(_)), Some(report)) = (&settled, &report) {
                    let mut ids = report.selections.iter();
                    ids.try_for_each(|&id| write.ledger.link_selection(id, key))?;
                }
                store::Result::Ok((stored.files, settled))
            })?;
            match settled {
                Settled::Reread(parts, inheritance) => {
                    self.intake.reread_fork(&self.state, parts, &inheritance)?
                }
                Settled::Done(entry) => {
                    self.release(key, &files);
                    return Ok(entry.map(|entry| *entry));
                }
            }
        }
    }

    fn release(&mut self, key: &SessionKey, files: &[PathBuf]) {
        self.schedule.remove(key);
        self.intake.touched.remove(key);
        self.intake.release(files);
    }
}
