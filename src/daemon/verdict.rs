//! Turns a session's stored summaries into its entry in the ledger, forward only.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::state::Write;
use super::{alarms, availability, family};
use crate::exchange::IMPORTED_EPOCH;
use crate::rpc::Notice;
use crate::sessions::{Inheritance, Part, Record, Session, Status};
use crate::store::{self, Entry, Ledger, Report, SessionKey};

/// A session as the store knows it.
pub struct Stored {
    pub key: SessionKey,
    /// `None` while only sub-agents' files are known.
    pub session: Option<Session>,
    /// Every file, copies included.
    pub files: Vec<PathBuf>,
}

pub enum Settled {
    Done(Option<Box<Entry>>),
    /// The session is a fork, and must first be read without its elders' steps.
    Reread(Vec<Part>, Inheritance),
}

impl Stored {
    pub fn load(ledger: &Ledger<'_>, key: SessionKey) -> store::Result<Self> {
        let mut parts = ledger.parts(&key)?;
        if parts.len() > 1 {
            // Among equal copies the first is kept, and it should be one that still exists.
            parts.sort_by_cached_key(|part| (!part.path.exists(), part.path.clone()));
        }
        let files = parts.iter().map(|part| part.path.clone()).collect();
        Ok(Self { key, session: Session::assemble(parts), files })
    }

    /// An imported record under the same id gives way to our own reading.
    fn own_entry(&self, ledger: &Ledger<'_>) -> store::Result<Option<Entry>> {
        Ok(ledger.entry(&self.key)?.filter(|entry| entry.epoch != IMPORTED_EPOCH))
    }

    /// Lists a session that is not yet due, unless it already has a verdict.
    pub fn list_as_live(&self, write: &mut Write<'_, '_>) -> store::Result<()> {
        let earlier = self.own_entry(write.ledger)?;
        // Waiting for the session to fall idle would take longer than the first cooldown.
        if let Some(session) = &self.session {
            let report = earlier.as_ref().and_then(|entry| entry.report.as_ref());
            availability::note_outage(write, &self.key, session, report)?;
        }
        if let Some(session) = &self.session
            && earlier.is_none_or(|entry| entry.record.status == Status::Live)
        {
            let record = Record::of(session, write.config.rules(), None).into_live();
            let epoch = write.ledger.epoch_number(&self.key.harness)?;
            write.ledger.save_entry(&Entry { record, counted: false, epoch, report: None })?;
        }
        Ok(())
    }

    /// Grades the session. Its record and its observations commit together.
    pub fn settle(
        &self,
        write: &mut Write<'_, '_>,
        report: Option<Report>,
    ) -> store::Result<Settled> {
        let earlier = self.own_entry(write.ledger)?;
        let epoch = write.ledger.epoch_number(&self.key.harness)?;
        let earlier_report = earlier.as_ref().and_then(|entry| entry.report.clone());
        let report = report.into_iter().chain(earlier_report).reduce(Report::over);
        if let Some(session) = &self.session {
            availability::note_outage(write, &self.key, session, report.as_ref())?;
            availability::note_recovery(write, session, earlier.as_ref())?;
        }
        let is_frozen = |entry: &Entry| entry.epoch < epoch && entry.record.status != Status::Live;
        let entry = match &self.session {
            _ if earlier.as_ref().is_some_and(is_frozen) => earlier,
            None => {
                write.ledger.forget_provisional(&self.key)?;
                earlier.filter(|entry| entry.record.status != Status::Live)
            }
            Some(session) => {
                if let Some(reread) = self.copied_history(write, session)? {
                    return Ok(reread);
                }
                let mut entry = verdict(write, session, report, epoch, earlier.as_ref())?;
                let alarm = alarms::covering(write.ledger, &self.key.harness)?;
                match (alarm.filter(|_| entry.counted), &earlier) {
                    // The revision waits for the alarm's end, which revisits what is pending.
                    (Some(_), Some(earlier)) if earlier.counted => {
                        let kept = Entry { report: entry.report, ..earlier.clone() };
                        write.ledger.save_entry(&kept)?;
                        self.mark_files(write.ledger, true)?;
                        return Ok(Settled::Done(Some(Box::new(kept))));
                    }
                    (Some(alarm), _) => alarms::hold(&mut entry, &alarm),
                    (None, _) => {}
                }
                self.record(write, &entry, earlier.as_ref())?;
                Some(entry)
            }
        };
        self.mark_files(write.ledger, false)?;
        Ok(Settled::Done(entry.map(Box::new)))
    }

    fn mark_files(&self, ledger: &mut Ledger<'_>, pending: bool) -> store::Result<()> {
        self.files.iter().try_for_each(|file| ledger.set_pending(file, pending))
    }

    fn record(
        &self,
        write: &mut Write<'_, '_>,
        entry: &Entry,
        earlier: Option<&Entry>,
    ) -> store::Result<()> {
        if earlier != Some(entry) {
            write.ledger.save_entry(entry)?;
            super::judging::enqueue(write, &self.key, entry, earlier)?;
        }
        if let Some(notice) = Notice::of(entry, earlier) {
            write.notices.push(notice);
            alarms::review(write, &self.key, entry)?;
        }
        Ok(())
    }

    fn copied_history(
        &self,
        write: &mut Write<'_, '_>,
        session: &Session,
    ) -> store::Result<Option<Settled>> {
        let unaware: Vec<&Part> =
            session.main_parts().filter(|part| !part.summary.own_steps_only).collect();
        let Some(lineage) = session.lineage().filter(|_| !unaware.is_empty()) else {
            return Ok(None);
        };
        let mut steps = Vec::new();
        for elder in family::elders(write, &self.key, lineage)? {
            steps.extend(write.ledger.parts(&elder)?.into_iter().flat_map(|part| part.steps));
        }
        let reread = || {
            Settled::Reread(
                unaware.into_iter().cloned().collect(),
                Inheritance::new(steps.iter().copied()),
            )
        };
        Ok((!steps.is_empty()).then(reread))
    }
}

fn verdict(
    write: &Write<'_, '_>,
    session: &Session,
    report: Option<Report>,
    epoch: u32,
    earlier: Option<&Entry>,
) -> store::Result<Entry> {
    let category = report.as_ref().and_then(|report| report.category.as_deref());
    let record = Record::of(session, write.config.rules(), category);
    let mut record = write.config.filter.apply(record, report.is_some());
    record.context = record.context.or_else(|| report.as_ref()?.context.clone());
    if let Some(report) = &report {
        let logged: BTreeSet<String> = record.raw_lessons.into_iter().collect();
        record.raw_lessons = logged.union(&report.lessons).cloned().collect();
        record.trial = report.trial.clone();
        record.derive_names(&write.config.names);
    }
    let is_history = write.ledger.counts_from()?.is_some_and(|start| record.ended < start)
        && !earlier.is_some_and(|entry| entry.counted);
    Ok(Entry { counted: record.status == Status::Graded && !is_history, record, epoch, report })
}
