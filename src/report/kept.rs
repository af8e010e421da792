//! How much of each arm's work was kept.

use std::collections::BTreeMap;

use anstyle::Style;

use super::screen::Screen;
use super::sessions::SessionRow;
use super::table::Table;
use crate::policy::interval;
use crate::util::text::{count, percent};

#[derive(Default)]
struct Sums {
    sessions: u64,
    known: u64,
    lines: u64,
    kept: f64,
    value: f64,
}

pub fn by_arm<'a>(rows: impl IntoIterator<Item = SessionRow<'a>>, screen: &mut Screen) {
    let mut arms = BTreeMap::<String, Sums>::new();
    let mut reasons = BTreeMap::<String, u64>::new();
    for row in rows {
        let sums = arms.entry(row.arm_or_harness().to_owned()).or_default();
        sums.sessions += 1;
        let Some(outcome) = row.outcome else { continue };
        match outcome.kept {
            Some(kept) => {
                sums.known += 1;
                sums.lines += outcome.lines;
                sums.kept += kept;
                sums.value += row.value.unwrap_or_default();
            }
            None => {
                let why = outcome.why.as_deref().unwrap_or_default();
                let mut reason = format!("{}: {why}", outcome.state.name());
                if let Some(remedy) = &outcome.remedy {
                    reason += &format!("; {remedy}");
                }
                *reasons.entry(reason).or_default() += 1;
            }
        }
    }
    for (reason, sessions) in reasons {
        screen.paragraph(
            0,
            &format!("{} {reason}", count(sessions, "session")),
            Style::new().dimmed(),
        );
    }
    screen.line("");
    let mut arms = Vec::from_iter(arms);
    arms.sort_by_key(|(_, sums)| std::cmp::Reverse(sums.known));
    let mut table =
        Table::new(&["ARM", ">SESSIONS", ">KNOWN", ">LINES", ">KEPT", ">95% INTERVAL", "?>VALUE"]);
    for (arm, Sums { sessions, known, lines, kept, value }) in arms {
        let shares = (known > 0).then(|| {
            let mean = kept / known as f64;
            let (low, high) = interval(0.5 + kept, 0.5 + known as f64 - kept);
            [
                percent(mean),
                format!("{} to {}", percent(low.min(mean)), percent(high.max(mean))),
                format!("{:.2}", value / known as f64),
            ]
        });
        table.row(
            [arm, sessions.to_string(), known.to_string(), lines.to_string()]
                .into_iter()
                .chain(shares.into_iter().flatten()),
        );
    }
    table.show(screen);
}
