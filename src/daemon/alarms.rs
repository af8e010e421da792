//! Opens and closes alarms, and holds or releases the grades that they cover.

use std::time::Duration;

use super::state::Write;
use crate::ledger::audit::{Alarm, AlarmKind, gaps, holds, onset};
use crate::program::Program;
use crate::rpc::Notice;
use crate::sessions::{Record, Status};
use crate::store::{self, Entry, Filter, Ledger, Score, SessionKey};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);

/// Does nothing if the harness already has an open alarm of this kind.
pub fn raise(
    write: &mut Write<'_, '_>,
    harness: &str,
    kind: AlarmKind,
    message: String,
) -> store::Result<()> {
    let opened = write.ledger.open_alarm(harness, kind, &message, write.now)?;
    write.notices.extend(opened.map(Notice::Alarm));
    Ok(())
}

/// The oldest open alarm on a harness.
pub fn covering(ledger: &Ledger<'_>, harness: &str) -> store::Result<Option<Alarm>> {
    Ok(ledger.open_alarms()?.into_iter().find(|alarm| alarm.harness == harness))
}

/// Keeps a grade on record, and out of the posteriors.
pub fn hold(entry: &mut Entry, alarm: &Alarm) {
    entry.counted = false;
    entry.record.status = Status::Held;
    entry.record.reason = Some(format!("alarm {} on {} is open", alarm.id, alarm.harness));
}

/// Closes an alarm as false. Returns how many sessions count now, or `None` if it is not open.
pub fn dismiss(write: &mut Write<'_, '_>, id: u32) -> store::Result<Option<usize>> {
    let Some(alarm) = write.ledger.dismiss_alarm(id, write.now)? else { return Ok(None) };
    write.notices.push(Notice::Dismissed(alarm.clone()));
    write.leaves_pending = true;
    if covering(write.ledger, &alarm.harness)?.is_some() {
        return Ok(Some(0));
    }
    let filter = Filter {
        harness: Some(&alarm.harness),
        status: Some(Status::Held),
        epoch: Some(write.ledger.epoch_number(&alarm.harness)?),
        ..Filter::default()
    };
    let mut held = write.ledger.entries(filter)?;
    held.retain(|entry| !entry.record.is_unread());
    for entry in held.iter_mut().rev() {
        (entry.counted, entry.record.status, entry.record.reason) = (true, Status::Graded, None);
        write.ledger.save_entry(entry)?;
        write.notices.push(Notice::Graded(entry.clone()));
    }
    Ok(Some(held.len()))
}

/// Stores a second opinion of a session that the ledger lists, and weighs it if there is a grade.
pub fn record_score(
    write: &mut Write<'_, '_>,
    key: &SessionKey,
    score: Score,
) -> store::Result<()> {
    if write.ledger.save_score(key, &score, write.now)?
        && let Some(entry) = write.ledger.entry(key)?
    {
        weigh(write, &entry.record, &score)?;
    }
    Ok(())
}

/// Looks for trouble once a session has a new verdict.
pub fn review(write: &mut Write<'_, '_>, key: &SessionKey, entry: &Entry) -> store::Result<()> {
    for score in write.ledger.scores_of(key)? {
        weigh(write, &entry.record, &score)?;
    }
    let since = write
        .ledger
        .counts_from()?
        .max(write.ledger.last_dismissal(&key.harness, AlarmKind::Held)?);
    if entry.record.is_unread() && Some(entry.record.ended) >= since {
        let latest = write.ledger.latest_verdicts(&key.harness, since, holds::WINDOW)?;
        if let Some(message) = holds::run_of_holds(&latest) {
            raise(write, &key.harness, AlarmKind::Held, message)?;
        }
    }
    Ok(())
}

fn weigh(write: &mut Write<'_, '_>, record: &Record, score: &Score) -> store::Result<()> {
    let Some(grade) = record.grade else { return Ok(()) };
    if (score.score - grade).abs() >= gaps::WIDE_GAP - 1e-9 {
        write.notices.push(Notice::Gap {
            harness: record.harness.clone(),
            session: record.session.clone(),
            grade,
            score: score.score,
            judge: score.judge.clone(),
        });
    }

    // Every harness is looked at, since this score may complete the baseline for another.
    let alarms = write.ledger.open_alarms()?;
    let mut judged = Vec::new();
    for harness in write.ledger.epochs()?.into_keys() {
        let is_trusted = !alarms.iter().any(|alarm| alarm.harness == harness);
        let sessions = write.ledger.judged(&harness, score, gaps::WINDOW)?;
        judged.push((harness, is_trusted, sessions));
    }
    let pairs =
        |sessions: &[store::Judged]| Vec::from_iter(sessions.iter().map(|session| session.pair));
    for (harness, _, own) in judged.iter().filter(|(_, _, own)| !own.is_empty()) {
        let others = judged.iter().filter(|(other, is_trusted, _)| other != harness && *is_trusted);
        let baseline: Vec<_> = others.flat_map(|(_, _, sessions)| pairs(sessions)).collect();
        let dismissed = write.ledger.last_dismissal(harness, AlarmKind::Judge)?;
        let cleared = own.iter().take_while(|session| Some(session.at) <= dismissed).count();
        let Some(found) = gaps::disagreement(&pairs(own), cleared, &baseline) else { continue };

        let first =
            SessionKey { harness: harness.to_string(), session: own[found.from].session.clone() };
        let message = format!(
            "judge {} scores the last {} judged sessions {:.2} higher than their grades suggest, going by {}; {}",
            score.judge,
            own.len() - found.from,
            found.excess,
            if found.against_own_past { "its own past" } else { "the other harnesses" },
            write.ledger.entry(&first)?.map(|entry| onset(&entry.record)).unwrap_or_default(),
        );
        raise(write, harness, AlarmKind::Judge, message)?;
    }
    Ok(())
}

/// Runs the operator's `on_alarm` command, without waiting for it.
pub fn announce(command: Program, alarm: Alarm) {
    std::thread::spawn(move || {
        let (id, message) = (alarm.id.to_string(), crate::text::printable(&alarm.message));
        let variables = [
            ("BANDITD_ALARM_ID", &*id),
            ("BANDITD_ALARM_HARNESS", &alarm.harness),
            ("BANDITD_ALARM_KIND", alarm.kind.name()),
            ("BANDITD_ALARM_MESSAGE", &message),
        ];
        let input = format!("{}\n", serde_json::json!(alarm));
        if let Err(error) = command.run(&input, &variables, None, COMMAND_TIMEOUT) {
            tracing::warn!("the on_alarm command failed: {error}");
        }
    });
}
