//! Weighs "this arm is as it always was" against "it changed at some point" for one run of rewards.
//!
//! A reward counts as several coin flips, as many as its variance is below a coin's. Every possible
//! moment of change gets odds: its prior chance, times how much better two means explain the
//! rewards.

use super::belief::Normal;
use super::series::{Series, WINDOW};
use super::totals::Totals;

/// How far a changed arm's mean is expected to lie from a typical arm's.
const CHANGE_SPREAD: f64 = 0.15;
/// How much of its old standing a changed arm is expected to keep.
const KEPT_AFTER_CHANGE: f64 = 0.1;
/// At these odds a change is taken as fact, and what came before it is set aside.
const CERTAIN: f64 = 200.0;

/// What is assumed before looking at an arm's own rewards.
#[derive(Clone, Copy)]
pub struct Assumptions {
    pub prior: Normal,
    /// The mean of a typical arm.
    pub typical: f64,
    /// The variance of a reward, as a share of that of a coin with the same mean.
    pub dispersion: f64,
    /// The chance that the arm changes at any one step.
    pub hazard: f64,
    pub now: u64,
}

/// A step at which there is outside reason to expect a change.
#[derive(Clone, Copy, Debug)]
pub struct Suspected {
    pub step: u64,
    pub odds: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Finding {
    pub stable: Normal,
    pub changed: Normal,
    /// The chance that the arm has changed.
    pub change: f64,
    /// The last step before a change that the rewards themselves make likely.
    pub evident: Option<u64>,
}

/// A search for changes in one series of rewards.
pub struct ChangeSearch<'a> {
    series: &'a Series,
    /// The count and sum of evidence from before the series, as far as the window has room.
    older: (f64, f64),
    assumed: Assumptions,
    /// Rewards before this one came before a certain change.
    start: usize,
    /// The posterior and the fit if nothing has changed since `start`.
    whole: (Normal, f64),
    prior: Prior,
    after_change: Prior,
}

impl<'a> ChangeSearch<'a> {
    /// `totals` covers the series and all that came before it.
    pub fn new(series: &'a Series, totals: Totals, assumed: Assumptions) -> Self {
        let length = series.rewards.len();
        let sum = series.sum_of(series.rewards.len());
        let count = (totals.weight() - length as f64).max(0.0);
        let kept = count.min((WINDOW - length) as f64);
        let older = if kept > 0.0 { (kept, (totals.sum - sum) * kept / count) } else { (0.0, 0.0) };
        let prior = Prior::like(assumed.prior);
        let whole = (assumed.prior, 0.0);
        let mut search =
            Self { series, older, assumed, start: 0, whole, prior, after_change: prior };
        search.start_at(0);
        search
    }

    fn start_at(&mut self, start: usize) {
        self.start = start;
        self.whole = self.before(self.end());
        let mean =
            self.assumed.typical + KEPT_AFTER_CHANGE * (self.whole.0.mean - self.assumed.typical);
        self.after_change = Prior::like(Normal { mean, deviation: CHANGE_SPREAD });
    }

    /// The last step before the latest change that the rewards make certain.
    pub fn certain(mut self) -> Option<u64> {
        self.pass_certain_changes();
        self.settled()
    }

    fn settled(&self) -> Option<u64> {
        (self.start > 0).then(|| self.step_before(self.start))
    }

    /// Moves the start past every certain change, and returns the splits that remain.
    fn pass_certain_changes(&mut self) -> (Splits, Option<(f64, usize)>) {
        loop {
            match self.unprompted_splits() {
                (_, Some((odds, at))) if odds > CERTAIN && at < self.end() && at > self.start => {
                    self.start_at(self.sharpest_near(at));
                }
                found => return found,
            }
        }
    }

    pub fn find(mut self, suspected_changes: impl Iterator<Item = Suspected>) -> Finding {
        let (mut splits, likeliest) = self.pass_certain_changes();
        let likely = likeliest.filter(|&(_, at)| splits.odds > 1.0 && at < self.end());
        let evident = likely.map(|(_, at)| self.step_before(at)).or(self.settled());
        for suspected in suspected_changes {
            let at = self.series.count_until(suspected.step);
            if self.has_evidence_before(at) {
                splits.add(suspected.odds, self.split(at));
            }
        }
        let stable = self.whole.0;
        let changed = splits.mean().unwrap_or(stable);
        Finding { stable, changed, change: splits.odds / (1.0 + splits.odds), evident }
    }

    fn end(&self) -> usize {
        self.series.rewards.len()
    }

    fn has_evidence_before(&self, at: usize) -> bool {
        at > self.start || (self.start == 0 && self.older.0 > 0.0)
    }

    fn step_before(&self, at: usize) -> u64 {
        at.checked_sub(1).map_or(0, |before| self.series.rewards[before].step)
    }

    /// Tries ever more widely spaced splits, from the newest back, each standing for the steps
    /// around it. Also returns the odds and place of the likeliest.
    fn unprompted_splits(&self) -> (Splits, Option<(f64, usize)>) {
        let mut splits = Splits::default();
        let mut likeliest = None;
        let mut after = 0;
        let mut until = self.assumed.now;
        while let Some(at) = self
            .end()
            .checked_sub(after)
            .filter(|&at| at >= self.start && self.has_evidence_before(at))
        {
            let next = (after + 1).max(after * 3 / 2);
            let from =
                self.step_before(self.end().saturating_sub((after + next) / 2).max(self.start));
            let odds =
                splits.add(self.assumed.hazard * until.saturating_sub(from) as f64, self.split(at));
            likeliest = likeliest.filter(|&(best, _)| best >= odds).or(Some((odds, at)));
            after = next;
            until = from;
        }
        (splits, likeliest)
    }

    fn sharpest_near(&self, at: usize) -> usize {
        let reach = (self.end() - at) / 2;
        let places = at.saturating_sub(reach).max(self.start + 1)..=at + reach;
        let scored = places.map(|place| (self.split(place).1, place));
        scored.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(at, |(_, place)| place)
    }

    /// The mean after a change at `at`, and the log of how much better that explains the rewards.
    fn split(&self, at: usize) -> (Normal, f64) {
        let (_, before_fit) = self.before(at);
        let sum = self.series.sum_of(self.end()) - self.series.sum_of(at);
        let (after, after_fit) =
            self.after_change.update((self.end() - at) as f64, sum, self.assumed.dispersion);
        (after, before_fit + after_fit - self.whole.1)
    }

    fn before(&self, at: usize) -> (Normal, f64) {
        let (count, sum) = if self.start == 0 { self.older } else { (0.0, 0.0) };
        let sum = sum + self.series.sum_of(at) - self.series.sum_of(self.start);
        self.prior.update(count + (at - self.start) as f64, sum, self.assumed.dispersion)
    }
}

/// A Beta distribution, with the log of its normalising constant.
#[derive(Clone, Copy)]
struct Prior {
    alpha: f64,
    beta: f64,
    ln_scale: f64,
}

impl Prior {
    fn like(normal: Normal) -> Self {
        let mean = normal.mean.clamp(0.05, 0.95);
        let strength = (mean * (1.0 - mean) / normal.variance() - 1.0).max(1.0);
        let alpha = 1.0_f64.max(mean * strength);
        let beta = 1.0_f64.max((1.0 - mean) * strength);
        Self { alpha, beta, ln_scale: ln_beta(alpha, beta) }
    }

    /// The posterior, and the log likelihood of the rewards but for terms that all splits share.
    fn update(self, count: f64, sum: f64, dispersion: f64) -> (Normal, f64) {
        let [heads, tails] = [sum, count - sum].map(|flips| flips.max(0.0) * dispersion.recip());
        let alpha = self.alpha + heads;
        let beta = self.beta + tails;
        (Normal::of_beta(alpha, beta), ln_beta(alpha, beta) - self.ln_scale)
    }
}

/// By Stirling's series, less a constant. It is good to 0.01 from 1 up, and this is a hot spot.
fn ln_beta(alpha: f64, beta: f64) -> f64 {
    let sum = alpha + beta;
    let correction = (sum * sum - alpha * beta) / (12.0 * alpha * beta * sum);
    (alpha - 0.5) * alpha.ln() + (beta - 0.5) * beta.ln() - (sum - 0.5) * sum.ln() + correction
}

/// The possible changes, weighted by their odds.
#[derive(Default)]
struct Splits {
    odds: f64,
    first_moment: f64,
    second_moment: f64,
}

impl Splits {
    /// Returns this one's odds.
    fn add(&mut self, prior_odds: f64, (after, log_ratio): (Normal, f64)) -> f64 {
        // Far beyond certain, and far from overflow.
        let odds = prior_odds * log_ratio.min(500.0).exp();
        self.odds += odds;
        self.first_moment += odds * after.mean;
        self.second_moment += odds * (after.variance() + after.mean * after.mean);
        odds
    }

    fn mean(&self) -> Option<Normal> {
        let mean = self.first_moment / self.odds;
        (self.odds > 1e-12).then(|| Normal::new(mean, self.second_moment / self.odds - mean * mean))
    }
}
