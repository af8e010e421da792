//! What sessions and the operator say about whether an arm can run.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::decision::{Decision, Write};
use super::entry::{Entry, Finish};
use super::selected::Selected;
use super::settings::Rules;
use crate::policy::Bandit;
use crate::policy::accounts::Expense;
use crate::policy::availability::{History, Outage};
use crate::policy::quota::QuotaReport;
use crate::policy::resolution::Resolutions;
use crate::runs::{self, Event};
use crate::sessions::event::Cause;
use crate::sessions::{Assessment, Ending, SessionKey};

/// So many of the latest selections show whether an arm's keep expiring.
pub const SELECTIONS_COMPARED: u32 = 2000;

/// How the cause of a cooldown begins if a caller said that its run failed.
pub(super) const RUN_FAILED: &str = "its run failed: ";

/// The provider error that the session's last turn ended in, if it still matters.
pub(super) fn outage(
    assessment: &Assessment,
    finish: Option<&Finish>,
    rules: Rules<'_>,
) -> Option<Write> {
    let record = &assessment.record;
    let now = rules.now;
    let at = record.ended.min(now);
    let reset = record.quota_reset;
    let is_recent = now.duration_since(at).unsigned_abs() <= rules.policy.cooldown.longest.0;
    if record.ending != Ending::ProviderError
        || assessment.provider_errors == 0
        || !(is_recent || reset > Some(now))
    {
        return None;
    }
    let arm = record.raw_arm().or_else(|| finish?.selected.first().cloned())?;
    let key = record.key();
    let number = assessment.provider_errors;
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

/// That the arm works, if the session shows so for the first time. The pick that led to it works
/// too, whatever its name.
pub(super) fn recoveries(
    assessment: &Assessment,
    earlier: Option<&Entry>,
    finish: Option<&Finish>,
    rules: Rules<'_>,
) -> Vec<Write> {
    let record = &assessment.record;
    if record.ending != Ending::Completed || !assessment.has_reply {
        return Vec::new();
    }
    let is_known =
        earlier.is_some_and(|entry| !entry.is_live() && entry.record.ended == record.ended);
    let ran = record.raw_arm_with_effort();
    let canonical = |arm: &str| rules.policy.names.arm(&Bandit::Harness, arm);
    let is_other_name = |pick: &String| ran.as_deref().map(canonical) != Some(canonical(pick));
    let pick = single_pick(finish).filter(is_other_name);
    let arms = ran.filter(|_| !is_known).into_iter().chain(pick);
    arms.map(|arm| Write::Recovery { arm, at: record.ended.min(rules.now) }).collect()
}

/// What the session has cost so far, whatever becomes of its grade.
pub(super) fn expense(assessment: &Assessment, finish: Option<&Finish>) -> Option<Write> {
    let record = &assessment.record;
    let expense = Expense {
        arm: record.raw_arm_with_effort()?,
        pick: single_pick(finish),
        ended: record.ended,
        dollars: record.cost.or(record.estimated_cost)?,
        is_estimate: record.cost.is_none(),
        earlier: assessment.earlier_costs.clone(),
    };
    Some(Write::Expense(record.key(), expense))
}

/// The arm is named as it was picked, since an account may tell arms apart by their provider.
pub(super) fn quota(
    assessment: &Assessment,
    finish: Option<&Finish>,
    now: Timestamp,
) -> Option<Write> {
    let record = &assessment.record;
    let arm = single_pick(finish).or_else(|| record.raw_arm())?;
    let report = QuotaReport { arm, at: record.ended.min(now), windows: record.quota.clone() };
    (!report.windows.is_empty()).then_some(Write::Quota(report))
}

fn single_pick(finish: Option<&Finish>) -> Option<String> {
    match &finish?.selected[..] {
        [pick] => Some(pick.clone()),
        _ => None,
    }
}

/// A caller says how the run that these selections led to ended. A failure cools its arm down.
pub fn stop(
    selections: &[Selected],
    ending: &runs::Ending,
    passed: Option<bool>,
    branch: Option<&str>,
    now: Timestamp,
) -> Decision {
    let is_to_blame = matches!(ending, runs::Ending::Failed(_));
    let passed = passed.filter(|&passed| passed || is_to_blame);
    let events = [Event::Stopped(ending), Event::Checked { passed, branch }];
    let mut writes = Vec::new();
    for selected in selections {
        let Some(write) = Write::after_each(selected, events) else { continue };
        writes.push(write);
        if let runs::Ending::Failed(reason) = ending {
            writes.extend(outage_of(selected, format!("{RUN_FAILED}{reason}"), now, now));
        }
    }
    Decision::of(writes)
}

/// Cools down an arm whose selections keep expiring while another's are finished. `closed` are the
/// harness bandit's latest selections that are no longer open, newest first.
pub fn expire(expired: &[Selected], closed: &[Selected], now: Timestamp) -> Decision {
    let mut have_expired = BTreeMap::<&str, Vec<bool>>::new();
    for selected in closed {
        let has_expired = selected.attempts.has_ending(&runs::Ending::Expired);
        if let Some(arm) = selected.single_arm()
            && (has_expired || selected.attempts.session().is_some())
        {
            have_expired.entry(arm).or_default().push(has_expired);
        }
    }
    if !have_expired.values().any(|latest| latest.first() == Some(&false)) {
        return Decision::default();
    }
    let is_repeated = |selected: &&Selected| {
        let latest = selected.single_arm().and_then(|arm| have_expired.get(arm));
        latest.is_some_and(|latest| latest.starts_with(&[true, true]))
    };
    let outage =
        |it: &Selected| outage_of(it, "its selections expire unfinished".to_owned(), it.at, now);
    Decision::of(expired.iter().filter(is_repeated).filter_map(outage))
}

/// It is void if the arm has run well after `since`.
fn outage_of(selected: &Selected, why: String, since: Timestamp, now: Timestamp) -> Option<Write> {
    let outage = Outage {
        arm: selected.single_arm()?.to_owned(),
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

/// Enables an arm and its efforts under every spelling that disabled them, and ends their cooldowns.
pub fn enable(history: History, bandit: &Bandit, arm: &str, rules: Rules<'_>) -> Decision {
    let names = &rules.policy.names;
    let enabled = names.arm(bandit, arm);
    let resolutions = Resolutions::of(&history.pick_runs, names);
    let ran = resolutions.resolve(&enabled);
    let is_covered =
        |other: &str| names.arm(bandit, other).and_pooled().any(|it| it == enabled || it == *ran);
    let disabled =
        history.disabled.into_iter().filter(|it| it.bandit == *bandit && is_covered(&it.arm));
    let mut writes: Vec<Write> = disabled.map(Write::Enable).collect();
    if *bandit == Bandit::Harness {
        let is_of_harness =
            |other: &String| names.arm(bandit, other).harness() == enabled.harness();
        let quotas = history.quotas.into_iter().map(|report| report.arm).filter(is_of_harness);
        writes.extend(quotas.map(Write::ForgetQuota));
        let cooling =
            history.outages.into_iter().map(|outage| outage.arm).filter(|it| is_covered(it));
        let arms: BTreeSet<String> = cooling.chain([arm.to_owned()]).collect();
        writes.extend(arms.into_iter().map(|arm| Write::Recovery { arm, at: rules.now }));
    }
    Decision::of(writes)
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
