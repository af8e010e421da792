//! Grade against judge, one plot for each harness.

use std::collections::BTreeMap;

use super::Facts;
use super::html::{Html, html};
use super::parts::{Width, commonest, panel};
use crate::ledger::audit::gaps::Pair;
use crate::store::SessionKey;
use crate::text::count;

const PLOTS: usize = 12;
/// Sessions are gathered on a grid, so that a plot's size does not grow with them.
const STEPS: f64 = 20.0;
const SIDE: f64 = 160.0;

pub fn plots(facts: &Facts) -> Html {
    let mut judged = BTreeMap::<&str, Vec<(&str, Pair)>>::new();
    for record in facts.entries.iter().map(|entry| &entry.record) {
        let (Some(grade), Some(scores)) = (record.grade, facts.scores.get(&SessionKey::of(record)))
        else {
            continue;
        };
        let pairs = scores.iter().map(|score| (&*score.judge, Pair { grade, score: score.score }));
        judged.entry(&record.harness).or_default().extend(pairs);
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
        plots.collect(),
    )
}

fn plot(harness: &str, judge: &str, pairs: &[Pair]) -> Html {
    let mut cells = BTreeMap::<[u8; 2], u32>::new();
    for pair in pairs {
        let cell = [pair.grade, 1.0 - pair.score].map(|value| (value * STEPS).round() as u8);
        *cells.entry(cell).or_default() += 1;
    }
    let fullest = f64::from(cells.values().copied().fold(4, u32::max));
    let dots = cells.into_iter().map(|(cell, sessions)| {
        let [x, y] = cell.map(|step| f64::from(step) / STEPS * SIDE);
        let radius = 1.5 + 4.5 * (f64::from(sessions) / fullest).sqrt();
        html!(r#"<circle cx="{}" cy="{}" r="{}"/>"#, x, y, radius)
    });
    let gap = pairs.iter().map(|pair| pair.score - pair.grade).sum::<f64>() / pairs.len() as f64;
    html!(
        r#"<figure><svg viewBox="-22 -8 192 188" role="img" aria-label="Grade against judge"><path class="rule" d="M0 0H160V160H0ZM0 160L160 0"/><g text-anchor="middle"><text x="-8" y="175">0</text><text x="160" y="175">1</text><text x="-10" y="6">1</text><text x="80" y="175">grade</text><text transform="rotate(-90)" x="-80" y="-9">judge</text></g><g class="dots">{}</g></svg><figcaption>{}<small>{}</small></figcaption></figure>"#,
        Html::from_iter(dots),
        harness,
        format!("{judge}: {gap:+.2} in {}", count(pairs.len() as u64, "session")),
    )
}
