//! What sessions and the operator say about whether an arm can run.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::selections::Selected;
use super::{Decision, Entry, Finish, Rules, Write};
use crate::policy::Bandit;
use crate::policy::availability::{Disabled, Outage};
use crate::sessions::event::Cause;
use crate::sessions::{Assessment, Ending, SessionKey};

/// The failure of a run that the operator stopped, which is no fault of its arm's.
pub const INTERRUPTED: &str = "interrupted";

/// The provider error that the session's last turn ended in, if it still matters.
pub(super) fn outage(
    assessment: &Assessment,
    finish: Option<&Finish>,
    rules: Rules<'_>,
) -> Option<Write> {
    let (record, now) = (&assessment.record, rules.now);
    let (at, reset) = (record.ended.min(now), record.quota_reset);
    let is_recent = now.duration_since(at).unsigned_abs() <= rules.policy.cooldown.longest.0;
    if record.ending != Ending::ProviderError
        || assessment.provider_errors == 0
        || !(is_recent || reset > Some(now))
    {
        return None;
    }
    let arm = record.raw_arm().or_else(|| finish?.selected.first().cloned())?;
    let (key, number) = (record.key(), assessment.provider_errors);
    let cause = record.provider_error.unwrap_or_default();
    let outage = Outage {
        arm,
        since: at,
        at,
        reset,
        why: cause.describe().map(str::to_owned),
        is_shared: matches!(cause, Cause::BadKey | Cause::RateLimit),
        is_lasting: matches!(cause, Cause::BadKey | Cause::UnknownModel),
    };
    Some(Write::Outage { key, number, outage })
}

/// That the arm works, if the session shows so for the first time.
pub(super) fn recovery(
    assessment: &Assessment,
    earlier: Option<&Entry>,
    now: Timestamp,
) -> Option<Write> {
    let record = &assessment.record;
    let is_known =
        earlier.is_some_and(|entry| !entry.is_live() && entry.record.ended == record.ended);
    let ran_well = record.ending == Ending::Completed && assessment.has_reply;
    let arm = record.raw_arm_with_effort().filter(|_| ran_well && !is_known)?;
    Some(Write::Recovery { arm, at: record.ended.min(now) })
}

/// The run that these selections led to left no session.
pub fn fail(selections: &[Selected], failure: &str, now: Timestamp) -> Decision {
    let open = || selections.iter().filter(|selected| selected.failure.is_none());
    let why = format!("its run failed: {failure}");
    let outages = open()
        .filter(|_| failure != INTERRUPTED)
        .filter_map(|it| outage_of(it, why.clone(), now, now));
    Decision::of(open().map(|it| Write::FailSelection(it.id, failure.to_owned())).chain(outages))
}

/// Cools down an arm whose selections keep expiring while another's are finished. `decided` are the
/// harness bandit's latest selections that are no longer open, newest first.
pub fn expire(expired: &[Selected], decided: &[Selected], now: Timestamp) -> Decision {
    let mut latest = BTreeMap::<&str, Vec<bool>>::new();
    for selected in decided {
        if let [(arm, _)] = &selected.picks[..] {
            latest.entry(arm).or_default().push(selected.is_expired);
        }
    }
    let finishes_others = latest.values().any(|expired| expired.first() == Some(&false));
    let is_repeated = |it: &&Selected| {
        it.picks
            .first()
            .and_then(|(arm, _)| latest.get(&**arm))
            .is_some_and(|expired| expired.starts_with(&[true, true]))
    };
    let outage =
        |it: &Selected| outage_of(it, "its selections expire unfinished".to_owned(), it.at, now);
    Decision::of(expired.iter().filter(|_| finishes_others).filter(is_repeated).filter_map(outage))
}

/// It is void if the arm has run well after `since`.
fn outage_of(selected: &Selected, why: String, since: Timestamp, now: Timestamp) -> Option<Write> {
    let ([(arm, _)], Bandit::Harness) = (&selected.picks[..], &selected.bandit) else {
        return None;
    };
    let outage = Outage {
        arm: arm.clone(),
        since,
        at: now,
        reset: None,
        why: Some(why),
        is_shared: false,
        is_lasting: false,
    };
    Some(Write::Outage {
        key: SessionKey { harness: String::new(), session: selected.id.to_string() },
        number: 0,
        outage,
    })
}

/// Enables an arm under every spelling that disabled it, and ends its cooldown.
pub fn enable(disabled: Vec<Disabled>, bandit: &Bandit, arm: &str, rules: Rules<'_>) -> Decision {
    let canonical = |arm: &str| rules.policy.names.arm(bandit, arm);
    let same = disabled
        .into_iter()
        .filter(|it| it.bandit == *bandit && canonical(&it.arm) == canonical(arm));
    let recovery = Write::Recovery { arm: arm.to_owned(), at: rules.now };
    Decision::of(same.map(Write::Enable).chain((*bandit == Bandit::Harness).then_some(recovery)))
}

/// The clock was set back by `jump` to `to`, or may lie before what is stored. What happens from
/// then on is no history, and cooldowns keep their length.
pub fn follow_clock(
    latest_change: Option<Timestamp>,
    jump: SignedDuration,
    to: Timestamp,
    now: Timestamp,
) -> Decision {
    let by = jump.max(latest_change.unwrap_or(now).duration_since(now));
    let backdate = by.is_positive().then_some(Write::BackdateAvailability(by));
    Decision::of([Write::CountFrom(to)].into_iter().chain(backdate))
}
