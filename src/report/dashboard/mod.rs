//! One self-contained HTML page.

mod answers;
mod judges;
mod parts;
mod tables;
mod timeline;

use jiff::Timestamp;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::ledger::{Alarm, AlarmKind};
use crate::policy::Bandit;
use crate::queries::dashboard::Facts;
use crate::queries::health::Health;
use crate::report::period::sections;
use parts::{Palette, minute, text};

const CONTENT_POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

/// `facts` is `None` where there is no store.
pub fn page(facts: Option<&Facts>, health: &Health, now: Timestamp) -> String {
    let facts = facts.filter(|facts| !(facts.counts.all() == 0 && facts.posteriors.is_empty()));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(CONTENT_POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "banditd" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header { h1 { "banditd" } p { "As of " (minute(now)) " UTC" } }
                main {
                    @for cause in health.problems.values() {
                        p.wide.banner { b { "Unhealthy:" } " " (text(cause)) "." }
                    }
                    (facts.map_or_else(welcome, panels))
                }
            }
        }
    };
    page.into_string()
}

fn welcome() -> Markup {
    html! {
        section.wide.welcome {
            h2 { "No sessions yet" }
            p {
                "Start the daemon with " code { "banditd run" }
                ", let an agent finish a session, and write this page again."
            }
            p {
                "It will show which tasks were solved, which arm leads, "
                "and whether the grades can be believed."
            }
        }
    }
}

fn panels(facts: &Facts) -> Markup {
    let palette = Palette::of(facts);
    let harness = Bandit::Harness;
    let main = harness.name();
    html! {
        (answers::cards(facts))
        @for open in &facts.audit.alarms { (alarm(open)) }
        (answers::to_do(&facts.report.to_do))
        (tables::report(&sections::of_tasks(&facts.report.tasks)))
        (tables::posteriors(main, facts.posteriors.get(main).map_or(&[], Vec::as_slice), &palette))
        (timeline::charts(facts, &palette))
        (tables::report(&sections::of_runs(&facts.report)))
        (judges::plots(facts))
        (tables::coverage(&facts.audit.versions))
        (tables::lessons(&facts.lessons))
        @for (bandit, arms) in facts.posteriors.iter().filter(|(bandit, _)| *bandit != main) {
            (tables::posteriors(bandit, arms, &palette))
        }
        (tables::sessions(facts))
    }
}

fn alarm(alarm: &Alarm) -> Markup {
    html! {
        p.wide.banner {
            b {
                "Not learning from "
                @if alarm.kind == AlarmKind::Outcome { "the outcomes of " }
                (text(&alarm.harness)) " since " (minute(alarm.opened)) "."
            }
            " " (text(&alarm.to_string())) ". Run " code { "banditd audit" } "."
        }
    }
}
