//! Grade against judge, one plot for each harness.

use maud::{Markup, html};

use super::parts::{Width, coordinate, panel, text};
use crate::queries::dashboard::Facts;
use crate::queries::history::{GRID_STEPS, Judged};
use crate::util::text::count;

const PLOTS: usize = 12;
const SIDE: f64 = 160.0;

pub fn plots(facts: &Facts) -> Markup {
    // Judges' scales differ, so each plot keeps to one.
    let plots = facts.history.judged.iter().take(PLOTS).filter_map(|(harness, judges)| {
        let (busiest, judged) = judges.iter().rev().max_by_key(|(_, judged)| judged.sessions)?;
        Some(plot(harness, busiest, judged))
    });
    panel(
        Width::Full,
        "Grade against judge",
        "Dots far above the diagonal, for one harness alone, suggest work that the grader misses.",
        html! { @for plot in plots { (plot) } },
    )
}

fn plot(harness: &str, judge: &str, Judged { cells, sessions, gap_sum }: &Judged) -> Markup {
    let fullest = f64::from(cells.values().copied().fold(4, u32::max));
    let dots = cells.iter().map(|(cell, &sessions)| {
        let [x, y] = cell.map(|step| f64::from(step) / GRID_STEPS * SIDE);
        let radius = 1.5 + 4.5 * (f64::from(sessions) / fullest).sqrt();
        html! { circle cx=(coordinate(x)) cy=(coordinate(y)) r=(coordinate(radius)) {} }
    });
    let gap = gap_sum / *sessions as f64;
    html! {
        figure {
            svg viewBox="-22 -8 192 188" role="img" aria-label="Grade against judge" {
                path.rule d="M0 0H160V160H0ZM0 160L160 0" {}
                g text-anchor="middle" {
                    text x="-8" y="175" { "0" }
                    text x="160" y="175" { "1" }
                    text x="-10" y="6" { "1" }
                    text x="80" y="175" { "grade" }
                    text transform="rotate(-90)" x="-80" y="-9" { "judge" }
                }
                g.dots { @for dot in dots { (dot) } }
            }
            figcaption {
                (text(harness))
                small { (text(judge)) (format!(": {gap:+.2} in ")) (count(*sessions, "session")) }
            }
        }
    }
}
