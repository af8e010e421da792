//! What the panels are built from.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Facts;
use super::html::{Html, html};

/// The stylesheet's colours. The last is grey, for all other arms.
const COLOURS: [&str; 8] = ["c0", "c1", "c2", "c3", "c4", "c5", "c6", "rest"];
pub const SERIES: usize = COLOURS.len();

/// The busiest arms, which have one colour each throughout the page.
pub struct Palette<'a>(Vec<&'a str>);

impl<'a> Palette<'a> {
    pub fn of(facts: &'a Facts) -> Self {
        let ran = facts.entries.iter().filter_map(|entry| entry.record.arm.as_deref());
        let picked = facts.picks.iter().map(|(_, arm)| arm.as_str());
        Self(commonest(ran.chain(picked)).take(SERIES - 1).collect())
    }

    pub fn series(&self, arm: &str) -> usize {
        self.0.iter().position(|known| *known == arm).unwrap_or(SERIES - 1)
    }

    pub fn name(&self, series: usize) -> &str {
        self.0.get(series).unwrap_or(&"other arms")
    }
}

pub fn colour(series: usize) -> &'static str {
    COLOURS[series.min(SERIES - 1)]
}

/// Each item once, the most frequent first.
pub fn commonest<T: Ord>(items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    let mut counts = BTreeMap::<T, usize>::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts.into_iter().map(|(item, _)| item)
}

#[derive(Clone, Copy)]
pub enum Width {
    Half,
    Full,
}

pub fn panel(width: Width, title: &str, note: &str, content: Html) -> Html {
    html!(
        "<section class=\"{}\"><h2>{}</h2><p>{}</p>{}</section>\n",
        match width {
            Width::Half => "half",
            Width::Full => "wide",
        },
        title,
        note,
        if content.is_empty() { html!(r#"<p class="none">Nothing yet</p>"#) } else { content },
    )
}

/// Shows the first `limit` rows, and says how many are left. A heading that starts with `>` is
/// aligned right.
pub fn table(headings: &[&str], limit: usize, rows: impl ExactSizeIterator<Item = Html>) -> Html {
    if rows.len() == 0 {
        return Html::default();
    }
    let headings = headings.iter().map(|&heading| match heading.strip_prefix('>') {
        Some(heading) => html!(r#"<th class="n">{}</th>"#, heading),
        None => html!("<th>{}</th>", heading),
    });
    let rest = match rows.len().saturating_sub(limit) {
        0 => Html::default(),
        rest => html!("<p>and {} more</p>", rest.to_string()),
    };
    html!(
        r#"<div class="scroll"><table><tr>{}</tr>{}</table></div>{}"#,
        Html::from_iter(headings),
        Html::from_iter(rows.take(limit).map(|cells| html!("<tr>{}</tr>\n", cells))),
        rest,
    )
}

pub fn number(figure: impl ToString) -> Html {
    html!(r#"<td class="n">{}</td>"#, figure.to_string())
}

/// A point with its interval, on a scale from 0 to 1 whose middle is marked.
pub fn interval(colour: &str, [low, point, high]: [f64; 3]) -> Html {
    html!(
        r#"<td class="bar"><svg class="{}" aria-hidden="true"><line class="rule" x2="100%" y1="8" y2="8"/><line class="rule" x1="50%" x2="50%" y2="16"/><line class="span" x1="{}%" x2="{}%" y1="8" y2="8"/><circle cx="{}%" cy="8" r="4"/></svg></td>"#,
        colour,
        100.0 * low,
        100.0 * high,
        100.0 * point,
    )
}

pub fn minute(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M").to_string()
}
