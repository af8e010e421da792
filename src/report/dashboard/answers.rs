//! The first screen: what was solved, what it cost, which arms to use, whether to trust the
//! numbers, and what to do.

use maud::{Markup, html};

use super::parts::{figures, text};
use crate::policy::Bandit;
use crate::queries::arms::ArmSummary;
use crate::queries::dashboard::Facts;
use crate::queries::period::{Action, Report, Row, TaskRow};
use crate::report::period::findings;
use crate::util::text::{count, dollars, percent};

/// An arm that is best with a smaller chance is no clear leader.
const CLEAR_LEAD: f64 = 0.8;

pub fn cards(facts: &Facts) -> Markup {
    let arms = facts.posteriors.get(Bandit::Harness.name()).map_or(&[][..], Vec::as_slice);
    let tasks = &facts.report.tasks.total;
    html! {
        div.wide.answers {
            @if let Some(solved) = tasks.now.solved {
                section {
                    h2 { "What was solved in 7 days?" }
                    strong { (findings::brief(solved)) }
                    p { (sentence(findings::solved(tasks))) }
                }
                section { h2 { "What did a solved task cost?" } (task_cost(tasks)) }
                section { h2 { "Which arms go first?" } (chain(&facts.report)) }
            } @else {
                section { h2 { "Which arm should I use?" } (which_arm(arms)) }
                section { h2 { "What did the last 7 days cost?" } (cost(&facts.report.runs.total)) }
            }
            section { h2 { "Can I trust the numbers?" } (trust(facts)) }
        }
    }
}

pub fn to_do(actions: &[Action]) -> Markup {
    html! {
        @if !actions.is_empty() {
            section.wide {
                h2 { "To do" }
                ol {
                    @for it in actions { li { b { (with_code(&it.action)) } " " (text(&it.evidence)) } }
                }
            }
        }
    }
}

/// Sets what stands between backticks as code.
fn with_code(raw: &str) -> Markup {
    html! {
        @for (at, piece) in text(raw).split('`').enumerate() {
            @if at % 2 == 1 { code { (piece) } } @else { (piece) }
        }
    }
}

fn sentence(finding: Option<String>) -> String {
    figures(&finding.unwrap_or_default())
}

fn task_cost(tasks: &TaskRow) -> Markup {
    html! {
        strong { (tasks.now.cost_per_solved.map_or("Not known".into(), dollars)) }
        p { (sentence(findings::cost(tasks))) }
    }
}

fn chain(report: &Report) -> Markup {
    html! {
        @if let [first, later @ ..] = &report.chain[..] {
            strong { (text(&first.arm)) }
            @for planned in later { p.later { "then " (text(&planned.arm)) } }
        } @else {
            strong { "None" }
        }
        p { (sentence(findings::further_attempts(&report.tasks.total.now))) }
    }
}

fn which_arm(arms: &[ArmSummary]) -> Markup {
    let mut enabled = arms.iter().filter(|arm| !arm.standing.disabled);
    let Some(ArmSummary { posterior: first, best, standing, .. }) = enabled.next() else {
        return html! { strong { "None yet" } p { "No enabled arm has a session that counts." } };
    };
    html! {
        strong { (text(&first.arm)) }
        p {
            "Grade " (format!("{:.2}", first.mean)) " in " (count(first.observations as u64, "run"))
            @if let Some(kept) = first.kept { ", with " (percent(kept)) " of its lines kept" }
            ". "
            @match enabled.next() {
                None => "There is no other arm to compare it with.",
                Some(second) => {
                    "The chance that it is the best is " (percent(*best))
                    @if *best < CLEAR_LEAD {
                        ", so " (text(&second.posterior.arm)) " may be as good"
                    }
                    "."
                }
            }
            @if !standing.is_free() { " It is cooling down." }
        }
    }
}

fn cost(Row { now, before, .. }: &Row) -> Markup {
    html! {
        @let without_cost = if now.runs == 0 { "Nothing" } else { "Not known" };
        strong { (now.cost.map_or(without_cost.into(), dollars)) }
        p {
            (count(now.runs, "run"))
            @if now.runs_with_cost < now.runs {
                ", of which " (now.runs - now.runs_with_cost) " have no known price"
            }
            "."
            @if let Some(each) = now.cost_per_kept_session {
                " " (dollars(each)) " for each session that was kept."
            }
            @if let Some(cost) = before.cost { " The week before cost " (dollars(cost)) "." }
        }
    }
}

fn trust(Facts { audit, counts, history, report, .. }: &Facts) -> Markup {
    let mut doubted = Vec::from_iter(audit.alarms.iter().map(|alarm| alarm.harness.as_str()));
    doubted.sort_unstable();
    doubted.dedup();
    let read: u64 = audit.versions.iter().map(|version| version.sessions).sum();
    let unread: u64 = audit.versions.iter().map(|version| version.held).sum();
    let known: u64 = audit.outcomes.values().map(|it| it.known).sum();
    let unknown: u64 = audit.outcomes.values().map(|it| it.unknown).sum();
    let share = |part: u64, whole: u64| percent(part as f64 / whole as f64);
    html! {
        @if !doubted.is_empty() {
            strong.bad { "Not for " (text(&doubted.join(", "))) }
        } @else if !audit.unrecognised.is_empty() {
            strong.held { (count(audit.unrecognised.len() as u64, "log")) " not recognised" }
        } @else {
            strong.good { "No alarm is open" }
        }
        p {
            (sentence(findings::trust(&report.tasks.total))) " "
            (counts.counted) " of " (count(counts.all(), "session")) " count."
            @if read > 0 { " " (share(read - unread, read)) " were read in full." }
            @if known + unknown > 0 {
                " " (share(known, known + unknown)) " of due outcomes are known."
            }
            @if history.judged.is_empty() { " No judge has seen the grades." }
        }
    }
}
