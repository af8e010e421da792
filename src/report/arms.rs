//! What a bandit believes, and why it picked an arm.

use super::screen::Screen;
use super::table::{Table, interval_bar};
use crate::policy::{Explained, Posterior};
use crate::queries::arms::ArmSummary;
use crate::util::text::{percent, relative};

const BAR_HEADING: &str = "0   95% INTERVAL   1";

pub fn posterior(arm: &Posterior, screen: &mut Screen) {
    let mut table = Table::new(&["ARM", ">MEAN", BAR_HEADING, ">SEEN"]);
    table.row(posterior_cells(arm).into_iter().chain([arm.observations.to_string()]));
    table.show(screen);
}

pub fn table(arms: &[ArmSummary], screen: &mut Screen) {
    if arms.is_empty() {
        return screen.line("no arms yet: no session has counted");
    }
    let mut table = Table::new(&[
        "ARM",
        ">MEAN",
        BAR_HEADING,
        "~>KEPT",
        "~>VALUE",
        ">BEST",
        ">SEEN",
        "?>OUTCOMES",
        "?>PICKS",
        "?>EXPIRED",
        "?>ALPHA",
        "?>BETA",
        "+STATE",
    ]);
    let has_outcomes = arms.iter().any(|arm| arm.posterior.outcomes > 0);
    let if_outcomes = |cell: String| if has_outcomes { cell } else { String::new() };
    // Runs with nothing to keep can change the order before any outcome is known.
    let shows_value =
        has_outcomes || !arms.is_sorted_by(|a, b| a.posterior.mean >= b.posterior.mean);
    for ArmSummary { posterior, value, best, counts, standing } in arms {
        let state = match standing.cooldown_until {
            Some(until) if !standing.disabled => {
                format!("cooling down, free {}", relative(until, screen.now))
            }
            _ if standing.is_free() => String::new(),
            _ => standing.to_string(),
        };
        table.row(posterior_cells(posterior).into_iter().chain([
            if_outcomes(posterior.kept.map_or("-".into(), percent)),
            if shows_value { format!("{value:.2}") } else { String::new() },
            percent(*best),
            posterior.observations.to_string(),
            if_outcomes(posterior.outcomes.to_string()),
            counts.picks.to_string(),
            counts.expired.to_string(),
            format!("{:.1}", posterior.alpha),
            format!("{:.1}", posterior.beta),
            state,
        ]));
    }
    table.show(screen);
}

fn posterior_cells(arm: &Posterior) -> [String; 3] {
    [
        arm.arm.clone(),
        format!("{:.2}", arm.mean),
        interval_bar(arm.low, arm.mean, arm.high, BAR_HEADING.len()),
    ]
}

pub fn explanation(candidates: &[Explained], screen: &mut Screen) {
    let mut table = Table::new(&["ARM", ">SEEN", ">ESTIMATE", ">COST", ">DRAW", ">CHANCE"]);
    for it in candidates {
        table.row([
            it.arm.clone(),
            it.observations.to_string(),
            format!("{:.2} ±{:.2}", it.estimate, it.spread),
            if it.penalty > 0.0 { format!("-{:.2}", it.penalty) } else { "-".into() },
            format!("{:.3}", it.draw),
            percent(it.probability),
        ]);
    }
    table.show(screen);
    for Explained { arm, notes, .. } in candidates {
        for note in notes {
            screen.line(format!("{arm}: {note}"));
        }
    }
}
