//! Grade against judge, one plot for each harness.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::Facts;
use super::parts::{Width, commonest, coordinate, panel, text};
use crate::ledger::audit::gaps::Pair;
use crate::text::count;

const PLOTS: usize = 12;
/// Sessions are gathered on a grid, so that a plot's size does not grow with them.
const STEPS: f64 = 20.0;
const SIDE: f64 = 160.0;

pub fn plots(facts: &Facts) -> Markup {
    let mut judged = BTreeMap::<&str, Vec<(&str, Pair)>>::new();
    for entry in &facts.entries {
        let (Some(grade), Some(scores)) = (entry.grade(), facts.scores.get(&entry.record.key()))
        else {
            continue;
        };
        let pairs = scores.iter().map(|score| (&*score.judge, Pair { grade, score: score.score }));
        judged.entry(&entry.record.harness).or_default().extend(pairs);
    }
    // Judges' scales differ, so each plot keeps to one.
    let plots = judged.iter().take(PLOTS).filter_map(|(harness, scores)| {
        let busiest = commonest(scores.iter().map(|&(judge, _)| judge)).next()?;
        let pairs = scores.iter().filter(|(judge, _)| *judge == busiest).map(|&(_, pair)| pair);
        Some(plot(harness, busiest, &Vec::from_iter(pairs)))
    });
    panel(
        Width::Full,
        "Grade against judge",
        "Dots far above the diagonal, for one harness alone, suggest work that the grader misses.",
        html! { @for plot in plots { (plot) } },
    )
}

fn plot(harness: &str, judge: &str, pairs: &[Pair]) -> Markup {
    let mut cells = BTreeMap::<[u8; 2], u32>::new();
    for pair in pairs {
        let cell = [pair.grade, 1.0 - pair.score].map(|value| (value * STEPS).round() as u8);
        *cells.entry(cell).or_default() += 1;
    }
    let fullest = f64::from(cells.values().copied().fold(4, u32::max));
    let dots = cells.into_iter().map(|(cell, sessions)| {
        let [x, y] = cell.map(|step| f64::from(step) / STEPS * SIDE);
        let radius = 1.5 + 4.5 * (f64::from(sessions) / fullest).sqrt();
        html! { circle cx=(coordinate(x)) cy=(coordinate(y)) r=(coordinate(radius)) {} }
    });
    let gap = pairs.iter().map(|pair| pair.score - pair.grade).sum::<f64>() / pairs.len() as f64;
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
                small { (text(judge)) (format!(": {gap:+.2} in ")) (count(pairs.len() as u64, "session")) }
            }
        }
    }
}
