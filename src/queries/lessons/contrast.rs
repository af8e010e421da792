//! The difference between two sides, pooled over strata, and which differences to believe.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// An estimate needs this many sessions on each side.
const ENOUGH: usize = 10;
/// The expected share of false ones among the discoveries.
const FALSE_DISCOVERIES: f64 = 0.05;
/// Keeps rounding errors among equal grades from passing for an effect.
const LEAST_ERROR: f64 = 1e-6;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Estimate {
    /// In points of grade.
    pub effect: f64,
    /// 95%, for this lesson taken alone.
    pub interval: [f64; 2],
    pub p: f64,
}

#[derive(Clone, Copy, Default)]
struct Moments {
    count: usize,
    mean: f64,
    /// The sum of squared distances from the mean.
    scatter: f64,
}

impl Moments {
    fn add(&mut self, value: f64) {
        let distance = value - self.mean;
        self.count += 1;
        self.mean += distance / self.count as f64;
        self.scatter += distance * (value - self.mean);
    }
}

/// The grades of one stratum.
#[derive(Clone, Copy, Default)]
pub struct Sides {
    with: Moments,
    without: Moments,
}

impl Sides {
    pub fn add(&mut self, has_lesson: bool, grade: f64) {
        if has_lesson { &mut self.with } else { &mut self.without }.add(grade);
    }
}

#[derive(Clone, Copy, Default)]
pub struct Contrast {
    pub with: usize,
    pub without: usize,
    pub estimate: Option<Estimate>,
    pub entangled: bool,
}

impl Contrast {
    /// `own_share` is the part of the lesson's variation that no lesson adjusted for explains.
    pub fn of(strata: impl IntoIterator<Item = Sides>, own_share: f64) -> Self {
        let mut contrast = Self::default();
        let mut weights = 0.0;
        let mut gaps = 0.0;
        let mut shuffled = 0.0;
        let mut separate = 0.0;
        for Sides { with, without } in strata {
            if with.count == 0 || without.count == 0 {
                continue;
            }
            contrast.with += with.count;
            contrast.without += without.count;
            let ones = with.count as f64;
            let others = without.count as f64;
            let weight = ones * others / (ones + others);
            let gap = with.mean - without.mean;
            weights += weight;
            gaps += weight * gap;
            let scatter = with.scatter + without.scatter + weight * gap * gap;
            shuffled += weight * scatter / (ones + others - 1.0);
            separate +=
                weight.powi(2) * (with.scatter / ones.powi(2) + without.scatter / others.powi(2));
        }
        // The variance under shuffled sides is right for the tiniest strata, and that of the
        // separate sides when one is noisier. The larger is safe in both cases.
        let error = (f64::max(shuffled, separate) / own_share).sqrt() / weights;
        let fewest = contrast.with.min(contrast.without);
        Self { estimate: Estimate::new(gaps / weights, error, fewest), ..contrast }
    }
}

impl Estimate {
    fn new(effect: f64, error: f64, fewest: usize) -> Option<Self> {
        if fewest < ENOUGH {
            return None;
        }
        let error = error.max(LEAST_ERROR);
        let noise = StudentsT::new(0.0, 1.0, (fewest - 1) as f64).ok()?;
        let margin = noise.inverse_cdf(0.975) * error;
        let p = 2.0 * noise.sf(effect.abs() / error);
        Some(Self { effect, interval: [effect - margin, effect + margin], p })
    }
}

/// The estimates that pass the Benjamini-Hochberg procedure, each with its position.
pub fn discoveries(estimates: impl Iterator<Item = Option<Estimate>>) -> Vec<(usize, Estimate)> {
    let mut ranked: Vec<_> =
        estimates.enumerate().filter_map(|(index, estimate)| Some((index, estimate?))).collect();
    ranked.sort_by(|(_, a), (_, b)| a.p.total_cmp(&b.p));
    let step = FALSE_DISCOVERIES / ranked.len() as f64;
    while ranked.last().is_some_and(|(_, weakest)| weakest.p > step * ranked.len() as f64) {
        ranked.pop();
    }
    ranked
}
