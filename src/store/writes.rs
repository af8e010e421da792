//! Carries out what the ledger decides.

use jiff::Timestamp;

use super::transaction::{Result, Transaction};
use crate::ledger::Write;

impl Transaction<'_> {
    pub fn apply(&self, write: &Write, now: Timestamp) -> Result<()> {
        match write {
            Write::Entry(entry) => self.save_entry(entry),
            Write::Forget(key) => self.forget_expense(key).and_then(|()| self.forget_session(key)),
            Write::ReplaceImported { imported, by } => self.replace_imported(imported, by),
            Write::Settled(key) => self.set_pending(key, false),
            Write::Unsettled(key) => self.set_pending(key, true),
            Write::Observation(revision) => self.append_observation(revision),
            Write::Score(key, score) => self.save_score(key, score, now),
            Write::Attempts(selected) => self.save_attempts(selected),
            Write::Task(task) => self.save_task(task),
            Write::Ran { pick, ran, at } => self.save_pick_run(pick, ran, *at),
            Write::Expense(key, expense) => self.save_expense(key, expense),
            Write::Quota(report) => self.save_quota(report),
            Write::ForgetQuota(arm) => self.forget_quota(arm),
            Write::FleetProblems(problems) => self.save_fleet_problems(problems),
            Write::QueueForJudge(key) => self.queue_for_judge(key),
            Write::UnqueueForJudge(key) => self.unqueue_for_judge(key),
            Write::QueueForReflog(key) => self.queue_for_reflog(key),
            Write::Claim(key, changes) => self.replace_claim(key, changes.as_deref()),
            Write::ReflogFinding(key, finding) => self.save_reflog_finding(key, finding),
            Write::OpenAlarm(alarm) => self.open_alarm(alarm),
            Write::CloseAlarm { id, is_dismissed } => self.close_alarm(*id, *is_dismissed, now),
            Write::OpenEpoch { harness, epoch, grader, note, is_fix } => {
                self.open_epoch(harness, *epoch, grader, note.as_deref(), *is_fix, now)
            }
            Write::ReadAgain { harness } => self.expire_cursors(harness),
            Write::Backfill(backfill) => self.set_backfill(*backfill),
            Write::CountFrom(time) => self.count_from_no_later_than(*time),
            Write::Outage { key, number, outage } => self.save_outage(key, *number, outage),
            Write::Recovery { arm, at } => self.save_recovery(arm, *at),
            Write::BackdateAvailability(by) => self.backdate_availability(*by),
            Write::Disable(arm) => self.disable(arm),
            Write::Enable(arm) => self.enable(arm),
            Write::Import { import, replaces } => self.save_import(import, *replaces),
        }
    }
}
