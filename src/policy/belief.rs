//! Distributions over an arm's mean reward, and the chance that a draw from one is among the
//! highest.

use std::f64::consts::SQRT_2;
use std::sync::LazyLock;

use rand::{Rng, RngExt};
use rand_distr::{Distribution, StandardNormal};
use statrs::function::{beta::checked_beta_reg, erf::erfc};

/// A normal distribution has no mass to speak of beyond this many deviations.
const REACH: f64 = 5.5;
/// The integral is refined this many times, which makes it good to about 0.002.
const REFINEMENTS: usize = 32;
/// With more picks than this, the number of rivals above a draw is taken as normal.
const EXACT_UP_TO: usize = 32;

#[derive(Clone, Copy, Debug)]
pub struct Normal {
    pub mean: f64,
    pub deviation: f64,
}

impl Normal {
    pub fn new(mean: f64, variance: f64) -> Self {
        Self { mean, deviation: variance.max(1e-12).sqrt() }
    }

    pub fn variance(self) -> f64 {
        self.deviation * self.deviation
    }

    pub fn of_beta(alpha: f64, beta: f64) -> Self {
        let mean = alpha / (alpha + beta);
        Self::new(mean, mean * (1.0 - mean) / (alpha + beta + 1.0))
    }

    fn below(self, x: f64) -> f64 {
        let place = ((x - self.mean) / self.deviation + REACH) * (CELLS as f64 / (2.0 * REACH));
        if place <= 0.0 || place >= CELLS as f64 {
            return f64::from(place > 0.0);
        }
        let cell = place as u16;
        let table = &STANDARD_NORMAL[usize::from(cell)..];
        let low = table[0];
        let high = table[1];
        low + (high - low) * (place - f64::from(cell))
    }
}

/// The standard normal distribution function across `REACH`. Interpolating in it is good to 1e-5,
/// and computing it anew would be most of the cost of a selection.
static STANDARD_NORMAL: LazyLock<[f64; CELLS + 1]> = LazyLock::new(|| {
    std::array::from_fn(|cell| {
        0.5 * erfc(REACH * (1.0 - 2.0 * cell as f64 / CELLS as f64) / SQRT_2)
    })
});
const CELLS: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub enum Belief {
    Beta {
        alpha: f64,
        beta: f64,
    },
    /// The arm is as it was, or with the chance `change` it is not.
    Mixture {
        stable: Normal,
        changed: Normal,
        change: f64,
    },
}

impl Belief {
    pub fn exactly(value: f64) -> Self {
        let point = Normal::new(value, 0.0);
        Self::Mixture { stable: point, changed: point, change: 0.0 }
    }

    pub fn summary(self) -> Normal {
        match self {
            Self::Beta { alpha, beta } => Normal::of_beta(alpha, beta),
            Self::Mixture { stable, changed, change } => {
                let shift = changed.mean - stable.mean;
                let within = (1.0 - change) * stable.variance() + change * changed.variance();
                Normal::new(
                    stable.mean + change * shift,
                    within + change * (1.0 - change) * shift * shift,
                )
            }
        }
    }

    /// The belief about a figure that `change_by` makes of this one.
    pub fn map(self, change_by: impl Fn(Normal) -> Normal) -> Self {
        Self::joint(self, Self::exactly(0.0), |own, _| change_by(own))
    }

    /// The belief about a figure that `combine` makes of two independent ones.
    pub fn joint(a: Self, b: Self, combine: impl Fn(Normal, Normal) -> Normal) -> Self {
        let [(a_stable, a_changed, a), (b_stable, b_changed, b)] =
            [a, b].map(|belief| match belief {
                Self::Beta { .. } => (belief.summary(), belief.summary(), 0.0),
                Self::Mixture { stable, changed, change } => (stable, changed, change),
            });
        let change = a + b - a * b;
        let b_any = Self::Mixture { stable: b_stable, changed: b_changed, change: b }.summary();
        let changed = Self::Mixture {
            stable: combine(a_stable, b_changed),
            changed: combine(a_changed, b_any),
            change: a / change.max(f64::MIN_POSITIVE),
        };
        Self::Mixture { stable: combine(a_stable, b_stable), changed: changed.summary(), change }
    }

    pub fn sample(self, random: &mut impl Rng) -> f64 {
        match self {
            Self::Beta { alpha, beta } => {
                rand_distr::Beta::new(alpha, beta).map_or(0.0, |beta| beta.sample(random))
            }
            Self::Mixture { stable, changed, change } => {
                let normal = if random.random::<f64>() < change { changed } else { stable };
                normal.mean + normal.deviation * random.sample::<f64, _>(StandardNormal)
            }
        }
    }

    /// The chance of a draw below `x`.
    pub fn below(self, x: f64) -> f64 {
        match self {
            // With this much evidence the distribution is normal, and the exact series is slow.
            Self::Beta { alpha, beta } if alpha.min(beta) > 2000.0 => self.summary().below(x),
            Self::Beta { alpha, beta } => {
                checked_beta_reg(alpha, beta, x.clamp(0.0, 1.0)).unwrap_or(0.0)
            }
            Self::Mixture { stable, changed, change } => {
                (1.0 - change) * stable.below(x) + change * changed.below(x)
            }
        }
    }

    fn range(self) -> (f64, f64) {
        match self {
            Self::Beta { .. } => (0.0, 1.0),
            Self::Mixture { stable, changed, .. } => {
                let [a, b] =
                    [stable, changed].map(|normal| (normal.mean, REACH * normal.deviation));
                ((a.0 - a.1).min(b.0 - b.1), (a.0 + a.1).max(b.0 + b.1))
            }
        }
    }

    /// The chance that a draw from this belief is beaten by fewer than `k` of the rivals. Each
    /// rival comes with a head start, which is added to its draw.
    pub fn chance_among_best(self, rivals: &[(Self, f64)], k: usize) -> f64 {
        if k == 0 || k > rivals.len() {
            return f64::from(k > 0);
        }
        let mut beaten_by = vec![0.0; k];
        let mut point =
            |x: f64| Point { x, own: self.below(x), wins: fewer_above(x, rivals, &mut beaten_by) };
        let (low, high) = self.range();
        let mut points = Vec::with_capacity(REFINEMENTS + 2);
        points.extend([point(low), point(high)]);
        // Both curves only rise, so the widest rectangle between two points holds the most doubt.
        for _ in 0..REFINEMENTS {
            let doubts = points
                .windows(2)
                .map(|pair| (pair[1].own - pair[0].own) * (pair[1].wins - pair[0].wins));
            let most =
                |best: (f64, usize), next: (f64, usize)| if next.0 > best.0 { next } else { best };
            let (_, worst) = doubts.zip(1..).fold((0.0, 1), most);
            points.insert(worst, point(points[worst - 1].x.midpoint(points[worst].x)));
        }
        points
            .windows(2)
            .map(|pair| (pair[1].own - pair[0].own) * pair[0].wins.midpoint(pair[1].wins))
            .sum()
    }
}

struct Point {
    x: f64,
    own: f64,
    wins: f64,
}

/// The chance that fewer than `exactly.len()` rivals draw above `x`. `exactly` is working room.
fn fewer_above(x: f64, rivals: &[(Belief, f64)], exactly: &mut [f64]) -> f64 {
    if exactly.len() == 1 {
        return rivals.iter().map(|&(rival, head_start)| rival.below(x - head_start)).product();
    }
    if exactly.len() > EXACT_UP_TO {
        let above = rivals.iter().map(|&(rival, head_start)| 1.0 - rival.below(x - head_start));
        let (mean, variance) =
            above.fold((0.0, 0.0), |sums, p| (sums.0 + p, sums.1 + p * (1.0 - p)));
        return Normal::new(mean, variance).below(exactly.len() as f64 - 0.5);
    }
    exactly.fill(0.0);
    exactly[0] = 1.0;
    for &(rival, head_start) in rivals {
        let below = rival.below(x - head_start);
        let mut one_fewer = 0.0;
        for chance in exactly.iter_mut() {
            let before = *chance;
            *chance = before * below + one_fewer * (1.0 - below);
            one_fewer = before;
        }
    }
    exactly.iter().sum()
}
