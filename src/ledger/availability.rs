//! What sessions and the operator say about whether an arm can run.

use jiff::{SignedDuration, Timestamp};

use super::{Decision, Entry, Finish, Rules, Write};
use crate::policy::Bandit;
use crate::policy::availability::{Disabled, Outage};
use crate::sessions::{Assessment, Ending};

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
    Some(Write::Outage { key, number, outage: Outage { arm, at, reset } })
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
    let arm = record.raw_arm().filter(|_| ran_well && !is_known)?;
    Some(Write::Recovery { arm, at: record.ended.min(now) })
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
