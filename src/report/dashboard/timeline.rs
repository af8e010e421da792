//! Shares and grades over time, with fixes and alarms marked.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::Facts;
use super::html::{Html, html};
use super::parts::{Palette, SERIES, Width, colour, minute, panel};
use crate::store::{Milestone, Turning};
use crate::text::percent;

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
const WEEK: (i64, &str) = (7 * DAY, "week");
const SHORTER_PERIODS: [(i64, &str); 5] =
    [(300, "5 minutes"), (HOUR, "hour"), (6 * HOUR, "6 hours"), (DAY, "day"), (3 * DAY, "3 days")];
/// With more periods than this a longer one is taken, since a mean of few grades is mostly noise.
const PERIODS: i64 = 32;
const LONGEST_SPAN: i64 = 365 * DAY;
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

pub fn charts(facts: &Facts, palette: &Palette<'_>, now: Timestamp) -> Html {
    let Some(timeline) = Timeline::of(facts, palette, now) else { return Html::default() };
    let chart = |title: &str, note: String, scale, drawing| {
        let chart = html!(
            r#"<svg class="chart" viewBox="-38 -14 530 206" role="img" aria-label="{}">{}{}{}</svg>{}"#,
            title,
            timeline.axes(scale),
            drawing,
            timeline.marks(&facts.milestones),
            timeline.legend(palette),
        );
        panel(Width::Half, title, &note, chart)
    };
    let step = timeline.step_name;
    let (title, note) = match facts.picks.is_empty() {
        true => ("Share of sessions", format!("Per {step}. No selections are kept.")),
        false => (
            "Share of picks",
            format!("Per {step}. Pale bars count sessions: no picks are kept there."),
        ),
    };
    let (shares, grades) = (timeline.shares(!facts.picks.is_empty()), timeline.grades());
    Html::from_iter([
        chart(title, note, ["0%", "50%", "100%"], shares),
        chart("Grades", format!("Each arm's mean per {step}."), ["0", "0.5", "1"], grades),
    ])
}

impl Timeline {
    /// Covers up to a year before the latest event. `None` if nothing has happened by `now`.
    fn of(facts: &Facts, palette: &Palette<'_>, now: Timestamp) -> Option<Self> {
        let times = (facts.entries.iter().map(|entry| entry.record.ended))
            .chain(facts.picks.iter().map(|&(at, _)| at))
            .chain(facts.milestones.iter().map(|milestone| milestone.at))
            .filter(|&time| time <= now)
            .map(|time| time.as_second());
        let last = times.clone().max()?;
        let first = times.filter(|time| last - time <= LONGEST_SPAN).min()?;
        let fits = |&(step, _): &(i64, _)| last - first <= PERIODS * step;
        let (step, step_name) = SHORTER_PERIODS.into_iter().find(fits).unwrap_or(WEEK);
        let start = first - first.rem_euclid(step);
        let periods = vec![Period::default(); ((last - start) / step + 1) as usize];
        let mut timeline = Self { start, step, step_name, periods };
        timeline.fill(facts, palette);
        Some(timeline)
    }

    fn fill(&mut self, facts: &Facts, palette: &Palette<'_>) {
        for (at, arm) in &facts.picks {
            if let Some(period) = self.period(*at) {
                period.picks[palette.series(arm)] += 1;
            }
        }
        for record in facts.entries.iter().map(|entry| &entry.record) {
            let (Some(arm), Some(period)) = (&record.arm, self.period(record.ended)) else {
                continue;
            };
            let series = palette.series(arm);
            period.sessions[series] += 1;
            period.graded[series] += u32::from(record.grade.is_some());
            period.grade_sums[series] += record.grade.unwrap_or_default();
        }
    }

    fn period(&mut self, time: Timestamp) -> Option<&mut Period> {
        let index = (time.as_second() - self.start).div_euclid(self.step);
        self.periods.get_mut(usize::try_from(index).ok()?)
    }

    fn x(&self, periods: f64) -> f64 {
        periods / self.periods.len() as f64 * WIDTH
    }

    fn axes(&self, scale: [&str; 3]) -> Html {
        let levels = scale.into_iter().zip([HEIGHT, HEIGHT / 2.0, 0.0]).map(|(label, y)| {
            html!(
                r#"<path class="rule" d="M0 {}h{}"/><text x="-6" y="{}" text-anchor="end">{}</text>"#,
                y,
                WIDTH,
                y + 4.0,
                label
            )
        });
        let format = if self.step < DAY { "%b %-d %H:%M" } else { "%b %-d" };
        let count = self.periods.len();
        let dates = (0..count).step_by(count.div_ceil(5)).filter_map(|index| {
            let time = Timestamp::from_second(self.start + index as i64 * self.step).ok()?;
            Some(html!(
                r#"<text x="{}" y="{}" text-anchor="middle">{}</text>"#,
                self.x(index as f64),
                HEIGHT + 16.0,
                time.strftime(format).to_string(),
            ))
        });
        levels.chain(dates).collect()
    }

    fn shares(&self, has_picks: bool) -> Html {
        let columns = self.periods.iter().enumerate().map(|(index, period)| {
            let (counts, class) = match period.picks == [0; SERIES] {
                true => (period.sessions, if has_picks { "pale" } else { "" }),
                false => (period.picks, ""),
            };
            html!(r#"<g class="{}">{}</g>"#, class, self.column(index, counts))
        });
        columns.collect()
    }

    fn column(&self, index: usize, counts: [u32; SERIES]) -> Html {
        let (total, mut top) = (f64::from(counts.iter().sum::<u32>()), HEIGHT);
        let present = counts.into_iter().enumerate().filter(|&(_, count)| count > 0);
        let bars = present.map(|(series, count)| {
            let share = f64::from(count) / total;
            top -= share * HEIGHT;
            html!(
                r#"<rect class="{}" x="{}" y="{}" width="{}" height="{}"><title>{}</title></rect>"#,
                colour(series),
                self.x(index as f64 + 0.05),
                top,
                self.x(0.9),
                share * HEIGHT,
                format!("{} ({count})", percent(share)),
            )
        });
        bars.collect()
    }

    fn grades(&self) -> Html {
        (0..SERIES).rev().map(|series| self.line(series)).collect()
    }

    /// It breaks where a period has no grade, so that a blind spell shows.
    fn line(&self, series: usize) -> Html {
        let (mut line, mut dots, mut pen) = (Vec::new(), Vec::new(), "M");
        for (index, period) in self.periods.iter().enumerate() {
            if period.graded[series] == 0 {
                pen = "M";
                continue;
            }
            let mean = period.grade_sums[series] / f64::from(period.graded[series]);
            let (x, y) = (self.x(index as f64 + 0.5), (1.0 - mean) * HEIGHT);
            line.push(html!("{}{} {}", pen, x, y));
            dots.push(html!(r#"<circle cx="{}" cy="{}" r="2"/>"#, x, y));
            pen = "L";
        }
        html!(
            r#"<g class="{}"><path class="line" d="{}"/>{}</g>"#,
            colour(series),
            Html::from_iter(line),
            Html::from_iter(dots),
        )
    }

    fn marks(&self, milestones: &[Milestone]) -> Html {
        let marks = milestones.iter().rev().take(MARKS).filter_map(|milestone| {
            let x = self.x((milestone.at.as_second() - self.start) as f64 / self.step as f64);
            let (class, symbol, name) = legend_of(milestone.kind);
            let Milestone { at, harness, note, .. } = milestone;
            (0.0..=WIDTH).contains(&x).then(|| {
                html!(
                    r#"<g class="mark {}"><title>{}</title><path d="M{} 0v{}"/><text x="{}" y="-3">{}</text></g>"#,
                    class,
                    format!("{} {name}, {harness}. {}", minute(*at), note.as_deref().unwrap_or("")),
                    x,
                    HEIGHT,
                    x,
                    symbol,
                )
            })
        });
        marks.collect()
    }

    fn legend(&self, palette: &Palette<'_>) -> Html {
        let shown = self.periods.iter().flat_map(|period| {
            (0..SERIES).filter(|&series| period.picks[series] + period.sessions[series] > 0)
        });
        let arms = BTreeSet::from_iter(shown).into_iter();
        let keys = (arms.map(|series| (colour(series), "■", palette.name(series))))
            .chain([legend_of(Turning::Alarm), legend_of(Turning::Fix)])
            .map(|(class, symbol, name)| {
                html!(r#"<li><span class="{}">{}</span> {}</li>"#, class, symbol, name)
            });
        html!("<ul>{}</ul>", Html::from_iter(keys))
    }
}

/// Its class, symbol and name.
fn legend_of(kind: Turning) -> (&'static str, &'static str, &'static str) {
    match kind {
        Turning::Alarm => ("bad", "▼", "alarm"),
        Turning::Fix => ("good", "◆", "fix"),
    }
}
