//! Tells contexts of review, where good work leaves nothing to keep, from those where it would.

use std::collections::BTreeSet;

use super::arm::Arm;
use super::evidence::BanditEvidence;
use super::totals::Totals;

/// The most of a reviewer's runs that may have something to keep, such as a typo fixed in passing.
const STRAY_SHARE: f64 = 1.0 / 8.0;
/// After this many runs with nothing to keep, an arm is believed not to deliver in a context.
const TRIAL_RUNS: f64 = 8.0;

/// Which contexts are ones of review, for one set of candidates.
#[derive(Clone, Copy)]
pub struct Reviews<'a> {
    pub bandit: &'a BanditEvidence,
    pub arms: &'a [&'a Arm],
    /// The contexts that the operator has named as review.
    pub categories: &'a BTreeSet<String>,
}

impl Reviews<'_> {
    pub fn include(self, context: Option<&str>) -> bool {
        self.is_category(context) || self.no_arm_delivers(context)
    }

    /// The least tried candidate, while it might yet show that the context is not one of review.
    /// Without such a trial, an arm that piles up activity would starve one that began badly.
    pub fn arm_on_trial(self, context: Option<&str>) -> Option<usize> {
        if self.is_category(context) || !self.no_arm_delivers(context) {
            return None;
        }
        let runs = self.totals(context).map(Totals::weight).enumerate();
        let (at, fewest) = runs.min_by(|a, b| a.1.total_cmp(&b.1))?;
        (fewest < TRIAL_RUNS).then_some(at)
    }

    fn is_category(self, context: Option<&str>) -> bool {
        context.is_some_and(|name| self.categories.contains(name))
    }

    /// Each arm is judged alone, since an idle arm with most of the picks would dominate a sum.
    fn no_arm_delivers(self, context: Option<&str>) -> bool {
        let delivers = |totals: Totals| totals.with_work_to_keep() > STRAY_SHARE * totals.weight();
        self.totals(context).any(|totals| totals.outcomes.none > 0)
            && !self.totals(context).any(delivers)
    }

    fn totals(self, context: Option<&str>) -> impl Iterator<Item = Totals> {
        self.arms.iter().map(move |arm| self.bandit.totals(arm, context))
    }
}
