//! What the panels are built from.

use std::cmp::Reverse;

use jiff::Timestamp;
use maud::{Markup, html};

use crate::queries::dashboard::Facts;
use crate::util::text::printable;

/// No text from a log is longer than this on the page.
const LONGEST_TEXT: usize = 400;
/// The stylesheet hides further rows until they are asked for.
const UNFOLDED: usize = 8;
/// The stylesheet's colours. The last is grey, for all other arms.
const COLOURS: [&str; 8] = ["c0", "c1", "c2", "c3", "c4", "c5", "c6", "rest"];
pub const SERIES: usize = COLOURS.len();

/// The busiest arms, which have one colour each throughout the page.
pub struct Palette(Vec<String>);

impl Palette {
    pub fn of(facts: &Facts) -> Self {
        let mut arms = Vec::from_iter(&facts.history.arms);
        arms.sort_by_cached_key(|(_, periods)| {
            Reverse(periods.values().map(|it| it.picks + it.sessions).sum::<u32>())
        });
        Self(arms.into_iter().map(|(arm, _)| arm.clone()).take(SERIES - 1).collect())
    }

    pub fn series(&self, arm: &str) -> usize {
        self.0.iter().position(|known| *known == arm).unwrap_or(SERIES - 1)
    }

    pub fn name(&self, series: usize) -> &str {
        self.0.get(series).map_or("other arms", String::as_str)
    }
}

pub fn colour(series: usize) -> &'static str {
    COLOURS[series.min(SERIES - 1)]
}

/// Text from a log, cut to length and unable to reorder what follows it. `html!` escapes the rest.
pub fn text(raw: &str) -> String {
    let text = printable(raw);
    match text.char_indices().nth(LONGEST_TEXT) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into_owned(),
    }
}

/// The same for figures, whose intervals must not break across lines at their dash.
pub fn figures(raw: &str) -> String {
    text(raw).replace('–', "–\u{2060}")
}

pub fn coordinate(value: f64) -> String {
    format!("{value:.1}")
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    Half,
    Full,
}

pub fn panel(width: Width, title: &str, note: &str, content: Markup) -> Markup {
    html! {
        section.half[width == Width::Half].wide[width == Width::Full] {
            h2 { (text(title)) }
            p { (note) }
            @if content.0.is_empty() { p.none { "Nothing yet" } } @else { (content) }
        }
    }
}

/// Shows the first `limit` rows, and says how many are left. A heading that starts with `>` is
/// aligned right.
pub fn table(
    headings: &[&str],
    limit: usize,
    rows: impl ExactSizeIterator<Item = Markup>,
) -> Markup {
    table_of(rows.len(), headings, limit, rows)
}

/// The same, where `rows` are only the first of `count`.
pub fn table_of(
    count: usize,
    headings: &[&str],
    limit: usize,
    rows: impl Iterator<Item = Markup>,
) -> Markup {
    html! {
        @if count > 0 {
            div.scroll { table {
                tr {
                    @for heading in headings {
                        th.n[heading.starts_with('>')] { (heading.trim_start_matches('>')) }
                    }
                }
                @for cells in rows.take(limit) { tr { (cells) } }
            } }
        }
        @if count.min(limit) > UNFOLDED { details { summary { (count.min(limit)) " rows" } } }
        @if count > limit { p { "and " (count - limit) " more" } }
    }
}

/// A point with its interval, on a scale from 0 to 1 whose middle is marked.
pub fn interval(colour: &str, shares: [f64; 3]) -> Markup {
    let [low, point, high] = shares.map(|share| coordinate(100.0 * share) + "%");
    html! {
        td.bar { svg class=(colour) aria-hidden="true" {
            line.rule x2="100%" y1="8" y2="8" {}
            line.rule x1="50%" x2="50%" y2="16" {}
            line.span x1=(low) x2=(high) y1="8" y2="8" {}
            circle cx=(point) cy="8" r="4" {}
        } }
    }
}

pub fn minute(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M").to_string()
}
