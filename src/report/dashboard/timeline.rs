//! Shares and grades over time, with fixes and alarms marked.

use std::collections::BTreeSet;

use jiff::Timestamp;
use maud::{Markup, html};

use super::parts::{Palette, SERIES, Width, colour, coordinate, minute, panel, text};
use crate::ledger::overview::{Milestone, MilestoneKind};
use crate::queries::dashboard::Facts;
use crate::queries::history::Scale;
use crate::util::text::percent;

const MARKS: usize = 40;
const WIDTH: f64 = 480.0;
const HEIGHT: f64 = 170.0;

/// What happened in one period, by series.
#[derive(Clone, Default)]
struct Period {
    picks: [u32; SERIES],
    sessions: [u32; SERIES],
    graded: [u32; SERIES],
    grade_sums: [f64; SERIES],
}

struct Timeline {
    /// In seconds, like `step`.
    start: i64,
    step: i64,
    step_name: &'static str,
    periods: Vec<Period>,
}

pub fn charts(facts: &Facts, palette: &Palette) -> Markup {
    let Some(timeline) = Timeline::of(facts, palette) else { return Markup::default() };
    let chart = |title: &str, note: String, scale, drawing: Markup| {
        let chart = html! {
            svg.chart viewBox="-38 -14 530 206" role="img" aria-label=(title) {
                (timeline.axes(scale)) (drawing) (timeline.marks(&facts.milestones))
            }
            (timeline.legend(palette))
        };
        panel(Width::Half, title, &note, chart)
    };
    let step = timeline.step_name;
    let has_picks = timeline.periods.iter().any(|period| period.picks != [0; SERIES]);
    let (title, note) = if has_picks {
        (
            "Share of picks",
            format!("Per {step}. Pale bars count sessions: no picks are kept there."),
        )
    } else {
        ("Share of sessions", format!("Per {step}. No selections are kept."))
    };
    let shares = timeline.shares(has_picks);
    let grades = timeline.grades();
    html! {
        (chart(title, note, ["0%", "50%", "100%"], shares))
        (chart("Grades", format!("Each arm's mean per {step}."), ["0", "0.5", "1"], grades))
    }
}

impl Timeline {
    fn of(facts: &Facts, palette: &Palette) -> Option<Self> {
        let Scale { start, step, step_name, periods } = facts.history.scale?;
        let mut periods = vec![Period::default(); periods];
        for (arm, activities) in &facts.history.arms {
            for (&at, activity) in activities {
                let period = &mut periods[at];
                let series = palette.series(arm);
                period.picks[series] += activity.picks;
                period.sessions[series] += activity.sessions;
                period.graded[series] += activity.graded;
                period.grade_sums[series] += activity.grade_sum;
            }
        }
        Some(Self { start, step, step_name, periods })
    }

    fn x(&self, periods: f64) -> f64 {
        periods / self.periods.len() as f64 * WIDTH
    }

    fn axes(&self, scale: [&str; 3]) -> Markup {
        let format = if self.step < 24 * 3600 { "%b %-d %H:%M" } else { "%b %-d" };
        let count = self.periods.len();
        html! {
            @for (label, y) in scale.into_iter().zip([HEIGHT, HEIGHT / 2.0, 0.0]) {
                path.rule d=(format!("M0 {y}h{WIDTH}")) {}
                text x="-6" y=(y + 4.0) text-anchor="end" { (label) }
            }
            @for index in (0..count).step_by(count.div_ceil(5)) {
                @if let Ok(time) = Timestamp::from_second(self.start + index as i64 * self.step) {
                    @let x = coordinate(self.x(index as f64));
                    text x=(x) y=(HEIGHT + 19.0) text-anchor="middle" { (time.strftime(format)) }
                }
            }
        }
    }

    fn shares(&self, has_picks: bool) -> Markup {
        html! {
            @for (index, period) in self.periods.iter().enumerate() {
                @let by_sessions = period.picks == [0; SERIES];
                @let counts = if by_sessions { period.sessions } else { period.picks };
                g.pale[by_sessions && has_picks] { (self.column(index, counts)) }
            }
        }
    }

    fn column(&self, index: usize, counts: [u32; SERIES]) -> Markup {
        let share = |some: &[u32]| {
            f64::from(some.iter().sum::<u32>()) / f64::from(counts.iter().sum::<u32>())
        };
        html! {
            @for series in (0..SERIES).filter(|&series| counts[series] > 0) {
                @let own = share(&[counts[series]]);
                rect class=(colour(series))
                    x=(coordinate(self.x(index as f64 + 0.05)))
                    y=(coordinate((1.0 - share(&counts[..=series])) * HEIGHT))
                    width=(coordinate(self.x(0.9))) height=(coordinate(own * HEIGHT))
                { title { (percent(own)) " (" (counts[series]) ")" } }
            }
        }
    }

    fn grades(&self) -> Markup {
        html! { @for series in (0..SERIES).rev() { (self.line(series)) } }
    }

    /// It breaks where a period has no grade, so that a blind spell shows.
    fn line(&self, series: usize) -> Markup {
        let mut path = String::new();
        let mut dots = Vec::new();
        let mut pen = "M";
        for (index, period) in self.periods.iter().enumerate() {
            if period.graded[series] == 0 {
                pen = "M";
                continue;
            }
            let mean = period.grade_sums[series] / f64::from(period.graded[series]);
            let [x, y] = [self.x(index as f64 + 0.5), (1.0 - mean) * HEIGHT].map(coordinate);
            path += &format!("{pen}{x} {y}");
            dots.push((x, y));
            pen = "L";
        }
        html! {
            g class=(colour(series)) {
                path.line d=(path) {}
                @for (x, y) in dots { circle cx=(x) cy=(y) r="2" {} }
            }
        }
    }

    fn marks(&self, milestones: &[Milestone]) -> Markup {
        html! {
            @for Milestone { at, kind, harness, note } in milestones.iter().rev().take(MARKS) {
                @let x = self.x((at.as_second() - self.start) as f64 / self.step as f64);
                @let (class, symbol, name) = legend_of(*kind);
                @if (0.0..=WIDTH).contains(&x) {
                    g.mark.(class) {
                        title {
                            (minute(*at)) " " (name) ", " (text(harness)) ". "
                            (text(note.as_deref().unwrap_or_default()))
                        }
                        path d=(format!("M{x:.1} 0v{HEIGHT}")) {}
                        text x=(coordinate(x)) y="-3" { (symbol) }
                    }
                }
            }
        }
    }

    fn legend(&self, palette: &Palette) -> Markup {
        let shown = self.periods.iter().flat_map(|period| {
            (0..SERIES).filter(|&series| period.picks[series] + period.sessions[series] > 0)
        });
        let arms = BTreeSet::from_iter(shown).into_iter();
        let keys = (arms.map(|series| (colour(series), "■", palette.name(series))))
            .chain([legend_of(MilestoneKind::Alarm), legend_of(MilestoneKind::Fix)]);
        html! {
            ul {
                @for (class, symbol, name) in keys {
                    li { span class=(class) { (symbol) } " " (text(name)) }
                }
            }
        }
    }
}

/// Its class, symbol and name.
fn legend_of(kind: MilestoneKind) -> (&'static str, &'static str, &'static str) {
    match kind {
        MilestoneKind::Alarm => ("bad", "▼", "alarm"),
        MilestoneKind::Fix => ("good", "◆", "fix"),
    }
}
