//! Which commits of a branch fall in a stretch of time, going by dates that may be wrong. Pure.
//!
//! One commit with a wrong date must not hide the others, so the stretch is taken as widely as the
//! order of the commits allows.

use std::ops::{Range, RangeInclusive};

/// Whole seconds since 1970, which is all that git keeps.
pub type Seconds = RangeInclusive<i64>;

/// Clocks may differ by this many seconds before a date is taken to be wrong.
const CLOCK_TOLERANCE: i64 = 300;
/// So many commits in a row must be older than the stretch before the walk ends.
const LOOK_AHEAD: usize = 20;

pub fn is_in_future(second: i64, now: i64) -> bool {
    second > now.saturating_add(CLOCK_TOLERANCE)
}

/// The positions of the commits in `span`, given the `dates` of a branch from its tip backwards.
/// The commit just past the range is the one that the branch stood on before `span`.
pub fn commits_in(span: &Seconds, dates: impl Iterator<Item = i64>, now: i64) -> Range<usize> {
    let mut first = 0;
    let mut end = None;
    for (at, date) in dates.enumerate() {
        let is_undated = is_in_future(date, now);
        match end {
            // A commit with an impossible date goes with the one below it.
            None if is_undated => {}
            None if date > *span.end() => first = at + 1,
            None => end = Some(at + usize::from(date >= *span.start())),
            Some(_) if span.contains(&date) && !is_undated => end = Some(at + 1),
            Some(end) if at >= end + LOOK_AHEAD => break,
            Some(_) => {}
        }
    }
    first..end.unwrap_or(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrong_dates_hide_no_commit_of_the_span() {
        for (case, dates, expected) in [
            ("in order", vec![30, 20, 10, 5], 1..3),
            ("none in the span", vec![30, 5], 1..1),
            ("only later ones", vec![40, 30], 2..2),
            ("an older date on top", vec![3, 15, 5], 0..2),
            ("a later date in between", vec![18, 90, 15, 5], 0..3),
            ("a later date before the span", vec![15, 6, 90, 5], 0..1),
            ("a tip from the future", vec![9000, 15, 5], 0..2),
            ("the same, above a later commit", vec![9000, 30, 15, 5], 2..3),
        ] {
            assert_eq!(commits_in(&(10..=20), dates.into_iter(), 100), expected, "{case}");
        }
    }

    #[test]
    fn the_walk_ends_soon_after_the_span() {
        let endless = std::iter::once(15).chain(std::iter::repeat(5));
        assert_eq!(commits_in(&(10..=20), endless, 100), 0..1);
    }
}
