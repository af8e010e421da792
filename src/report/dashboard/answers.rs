//! The first screen: which arm to use, what it cost, and whether to trust the numbers.

use maud::{Markup, html};

use super::parts::text;
use crate::policy::Bandit;
use crate::queries::arms::ArmSummary;
use crate::queries::dashboard::Facts;
use crate::queries::period::Row;
use crate::util::text::{count, dollars, percent};

/// An arm that is best with a smaller chance is no clear leader.
const CLEAR_LEAD: f64 = 0.8;

pub fn cards(facts: &Facts) -> Markup {
    let arms = facts.posteriors.get(Bandit::Harness.name()).map_or(&[][..], Vec::as_slice);
    html! {
        div.wide.answers {
            section { h2 { "Which arm should I use?" } (which_arm(arms)) }
            section { h2 { "What did the last 7 days cost?" } (cost(&facts.report.total)) }
            section { h2 { "Can I trust the numbers?" } (trust(facts)) }
        }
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

fn trust(Facts { audit, counts, history, .. }: &Facts) -> Markup {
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
            (counts.counted) " of " (count(counts.all(), "session")) " count."
            @if read > 0 { " " (share(read - unread, read)) " were read in full." }
            @if known + unknown > 0 {
                " " (share(known, known + unknown)) " of due outcomes are known."
            }
            @if history.judged.is_empty() { " No judge has checked the grades." }
        }
    }
}
