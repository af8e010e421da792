//! The sentences that open the report. Each is left out where the data cannot support it.

use crate::policy::PlannedArm;
use crate::queries::period::{Report, Row, Share, TaskFigures, TaskRow};
use crate::util::text::{count, dollars, percent};

/// Of fewer cases, a share is given as a count.
const ENOUGH_FOR_PERCENT: u64 = 5;
/// With fewer verdicts, an arm's chance mostly follows from those of the other arms.
const ENOUGH_FOR_CHANCE: usize = 10;

pub fn all(report: &Report) -> Vec<String> {
    let tasks = &report.tasks.total;
    let findings = [
        Some(runs(report)),
        solved(tasks),
        cost(tasks),
        chain(&report.chain),
        further_attempts(&tasks.now),
        trust(tasks),
        kept(&report.runs.total).filter(|_| tasks.now.ended == 0),
    ];
    findings.into_iter().flatten().collect()
}

/// A percentage with its interval, such as `80% [49–94]`, or else a count such as `2 of 3`.
pub fn share(it: Share) -> String {
    if it.of < ENOUGH_FOR_PERCENT {
        return brief(it);
    }
    let [low, high] = it.interval.map(|bound| 100.0 * bound);
    format!("{} [{low:.0}–{high:.0}]", percent(it.share))
}

/// The same, without the interval.
pub fn brief(it: Share) -> String {
    if it.of < ENOUGH_FOR_PERCENT {
        format!("{} of {}", it.count, it.of)
    } else {
        percent(it.share)
    }
}

fn runs(report: &Report) -> String {
    let total = report.runs.total.now;
    let [since, until] = [report.since, report.until]
        .map(|it| it.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R").to_string());
    let mut text = format!("{} from {since} to {until}", count(total.runs, "run"));
    text.extend(total.cost.map(|cost| format!(" cost {}", dollars(cost))));
    text.push('.');
    if total.runs_with_cost < total.runs {
        text += &format!(" The cost of {} is not known.", total.runs - total.runs_with_cost);
    }
    text
}

pub fn solved(TaskRow { now, before, .. }: &TaskRow) -> Option<String> {
    let open = (now.open > 0).then(|| format!("Still open: {}.", count(now.open, "task")));
    let Some((solved, at_first)) = now.solved.zip(now.solved_at_first) else { return open };
    let mut text = format!("Solved {} of {}", solved.count, count(solved.of, "task"));
    if solved.of >= ENOUGH_FOR_PERCENT {
        text += &format!(": {}", share(solved));
    }
    text += &format!(", and {} at the first attempt.", share(at_first));
    text.extend(before.solved.map(|it| format!(" The period before solved {}.", brief(it))));
    text.extend(open.map(|open| format!(" {open}")));
    Some(text)
}

pub fn cost(TaskRow { now, before, .. }: &TaskRow) -> Option<String> {
    let mut text = format!("Each solved task cost {}", dollars(now.cost_per_solved?));
    let interval = now.cost_per_solved_interval.map(|it| it.map(dollars));
    text.extend(interval.map(|[low, high]| format!(" [{low}–{high}]")));
    text.extend(before.cost_per_solved.map(|it| format!(", against {} before", dollars(it))));
    text.push('.');
    if now.with_cost < now.ended {
        let left_out = count(now.ended - now.with_cost, "task");
        text += &format!(" That leaves out {left_out} of unknown cost.");
    }
    Some(text)
}

fn chain(chain: &[PlannedArm]) -> Option<String> {
    let describe = |planned: &PlannedArm| {
        let mut text = planned.arm.clone();
        text.extend(planned.cost.map(|cost| format!(" at {}", dollars(cost))));
        if planned.verdicts >= ENOUGH_FOR_CHANCE {
            text += &format!(" with {} to pass", percent(planned.chance));
        }
        text
    };
    let arms = Vec::from_iter(chain.iter().map(describe));
    (!arms.is_empty()).then(|| format!("The preferred chain is {}.", arms.join(", then ")))
}

pub fn further_attempts(now: &TaskFigures) -> Option<String> {
    let gain = now.solved_further.filter(|_| now.further_attempts > 0)?;
    let attempts = count(now.further_attempts, "further attempt");
    let mut text = format!("{attempts} solved {}", count(gain.count, "more task"));
    if gain.of >= ENOUGH_FOR_PERCENT {
        text += &format!(", {} of all", share(gain));
    }
    let at_least = if now.with_cost < now.ended { "at least " } else { "" };
    text.extend(now.further_cost.map(|cost| format!(", for {at_least}{}", dollars(cost))));
    Some(text + ".")
}

pub fn trust(TaskRow { now, before, .. }: &TaskRow) -> Option<String> {
    let solved = now.solved.filter(|it| it.count > 0)?;
    let mut text = match now.not_kept {
        Some(it) => format!(
            "Of the work that passed its check, {} was not kept; {} of {} have an outcome.",
            share(it),
            it.of,
            count(solved.count, "solved task")
        ),
        None => "No outcome tells yet whether the work that passed its check was kept.".to_owned(),
    };
    text.extend(before.not_kept.map(|it| format!(" Before, {} was not kept.", brief(it))));
    Some(text)
}

fn kept(Row { now, before, .. }: &Row) -> Option<String> {
    let kept = now.kept_sessions?;
    let mut text = format!("Of the runs with a known outcome, {} were kept", share(kept));
    text.extend(before.kept_sessions.map(|it| format!(", against {} before", brief(it))));
    text.push('.');
    text.extend(
        now.cost_per_kept_session.map(|it| format!(" Each kept run cost {}.", dollars(it))),
    );
    Some(text)
}
