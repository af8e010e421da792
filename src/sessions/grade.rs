//! Computes a grade between 0 and 1 from a session's signals, with the terms that add up to it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::sessions::work::Signals;
use crate::util::bounded::NonNegative;
use crate::util::text::count;

/// The `[grade]` table of the configuration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Weights {
    pub commit: NonNegative,
    pub pr_merged: NonNegative,
    pub pr_opened: NonNegative,
    pub issue_closed: NonNegative,
    pub ci_fixed: NonNegative,
    pub review_categories: BTreeSet<String>,
}

impl Default for Weights {
    fn default() -> Self {
        let review = ["monitoring", "pm-react", "research", "self-review", "social", "triage"];
        Self {
            commit: NonNegative(1.0),
            pr_merged: NonNegative(1.5),
            pr_opened: NonNegative(1.2),
            issue_closed: NonNegative(0.4),
            ci_fixed: NonNegative(0.8),
            review_categories: review.map(str::to_owned).into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub points: f64,
    pub why: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grade {
    pub value: f64,
    pub items: Vec<Item>,
}

const NO_ACTION: f64 = 0.10;
/// The grade of a session that acted and delivered nothing.
pub const FLOOR: f64 = 0.25;
const FEW_SMALL: f64 = 0.40;
const MANY_SMALL: f64 = 0.55;

pub fn grade(signals: &Signals, weights: &Weights, category: Option<&str>) -> Grade {
    let base = base(signals, weights);
    let review = category.filter(|name| weights.review_categories.contains(*name));
    let allowance = review.and_then(|name| review_allowance(base.points, name));
    let items: Vec<Item> = [Some(base), allowance, failures(signals), retries(signals)]
        .into_iter()
        .flatten()
        .collect();
    let total: f64 = items.iter().map(|item| item.points).sum();
    Grade { value: round_off(total.clamp(0.0, 1.0)), items }
}

fn base(signals: &Signals, weights: &Weights) -> Item {
    let terms = [
        (signals.commits.len() as u64, weights.commit, "commit", ""),
        (signals.prs_merged, weights.pr_merged, "PR", " merged"),
        (signals.prs_opened, weights.pr_opened, "PR", " opened"),
        (signals.issues_closed, weights.issue_closed, "issue", " closed"),
        (signals.ci_fixed.into(), weights.ci_fixed, "CI failure", " fixed"),
    ];
    let units = round_off(terms.iter().map(|&(times, weight, ..)| times as f64 * weight.0).sum());
    if units > 0.0 {
        let named: Vec<String> = terms
            .iter()
            .filter(|(times, ..)| *times > 0)
            .map(|&(times, weight, noun, verb)| {
                format!("{}{verb} × {}", count(times, noun), weight.0)
            })
            .collect();
        let points = match units {
            ..1.5 => 0.60,
            ..2.5 => 0.70,
            ..3.5 => 0.78,
            _ => round_off((0.80 + 0.03 * (units - 4.0)).min(0.92)),
        };
        return Item { points, why: format!("units = {units}: {}", named.join(", ")) };
    }
    let files = signals.file_writes.len() as u64;
    let small =
        format!("{} written, {} posted", count(files, "file"), count(signals.comments, "comment"));
    let (points, why) = match files + signals.comments {
        0 if signals.actions == 0 => (NO_ACTION, "no action".to_owned()),
        0 => (FLOOR, format!("{} that delivered nothing", count(signals.actions, "action"))),
        1 | 2 => (FEW_SMALL, small),
        _ => (MANY_SMALL, small),
    };
    Item { points, why }
}

fn review_allowance(base: f64, category: &str) -> Option<Item> {
    let points = match base {
        FLOOR => 0.10,
        FEW_SMALL => 0.15,
        _ => return None,
    };
    Some(Item { points, why: format!("{category} is a review category") })
}

fn failures(signals: &Signals) -> Option<Item> {
    let Signals { actions, failed_actions: failed, .. } = *signals;
    let exceeds = |percent: u64| failed.saturating_mul(100) > actions.saturating_mul(percent);
    let (percent, points) = if exceeds(15) {
        (15, -0.10)
    } else if exceeds(5) {
        (5, -0.05)
    } else {
        return None;
    };
    Some(Item {
        points,
        why: format!("{failed} of {} failed, over {percent}%", count(actions, "action")),
    })
}

fn retries(signals: &Signals) -> Option<Item> {
    let points = match signals.retries {
        0 => return None,
        1 | 2 => -0.03,
        _ => -0.08,
    };
    Some(Item {
        points,
        why: format!("{} repeated after failing", count(signals.retries, "action")),
    })
}

/// Removes the noise of binary fractions, so that 0.60 − 0.13 is 0.47 and thresholds are exact.
fn round_off(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sessions::work::Commit;

    fn acted(commits: usize, files: usize) -> Signals {
        Signals {
            actions: 20,
            commits: vec![Commit { hash: None, subject: None }; commits],
            file_writes: (0..files).map(|n| n.to_string()).collect(),
            ..Signals::default()
        }
    }

    #[test]
    fn every_row_of_the_scale() {
        let cases = [
            (Signals::default(), 0.10),
            (Signals { journal_paths: vec!["journal/a.md".into()], ..acted(0, 0) }, 0.25),
            (acted(0, 2), 0.40),
            (Signals { comments: 1, ..acted(0, 2) }, 0.55),
            (Signals { issues_closed: 1, ..acted(0, 0) }, 0.60),
            (Signals { prs_merged: 1, ..acted(0, 0) }, 0.70),
            (Signals { ci_fixed: true, ..acted(1, 0) }, 0.70),
            (Signals { prs_merged: 1, ..acted(1, 0) }, 0.78),
            (Signals { prs_merged: 1, prs_opened: 1, issues_closed: 2, ..acted(0, 0) }, 0.785),
            (acted(5, 0), 0.83),
            (acted(50, 0), 0.92),
            (Signals { failed_actions: 1, ..acted(1, 0) }, 0.60),
            (Signals { failed_actions: 3, ..acted(1, 0) }, 0.55),
            (Signals { failed_actions: 4, retries: 2, ..acted(1, 0) }, 0.47),
            (Signals { failed_actions: 4, retries: 3, ..acted(0, 0) }, 0.07),
        ];
        for (signals, expected) in cases {
            assert_eq!(grade(&signals, &Weights::default(), None).value, expected, "{signals:?}");
        }
    }

    #[test]
    fn a_review_category_lifts_only_the_two_low_tiers() {
        let triage = |signals| grade(&signals, &Weights::default(), Some("triage")).value;
        assert_eq!(triage(Signals::default()), 0.10);
        assert_eq!(triage(acted(0, 0)), 0.35);
        assert_eq!(triage(Signals { failed_actions: 2, ..acted(0, 1) }), 0.50);
        assert_eq!(triage(acted(1, 0)), 0.60);
        assert_eq!(grade(&acted(0, 0), &Weights::default(), Some("code")).value, 0.25);
    }
}
