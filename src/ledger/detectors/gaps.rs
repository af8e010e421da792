//! Finds a harness whose sessions a judge keeps scoring above their grades, or below them.
//!
//! A judge has its own scale, so what it usually says of each grade is learnt from a baseline:
//! the other harnesses, or this one's past. A one-sided CUSUM then adds up, session by session,
//! how much likelier the scores are if some of the harness's work goes unseen, and another if some
//! is invented.

use crate::sessions::grade::FLOOR;

/// How many of each harness's latest scores are used.
pub const WINDOW: usize = 150;
/// A single gap of this size is worth a warning.
pub const WIDE_GAP: f64 = 0.5;

/// The log likelihood ratio at which the alarm opens.
const THRESHOLD: f64 = 8.5;
/// Higher, since several ends of the past are tried.
const THRESHOLD_AGAINST_PAST: f64 = 9.5;
/// Higher, so that looking both ways adds few false alarms.
const EXTRA_FOR_INFLATION: f64 = 2.0;
/// No one session adds more than this, so that a few wild scores open nothing.
const MOST_FROM_ONE: f64 = 4.0;
/// What blindness is taken to look like: these shares of grades are too low, by about this much.
const MISSED_AT_FLOOR: f64 = 0.75;
const MISSED_ABOVE_FLOOR: f64 = 0.25;
/// Inflation is its mirror image: this share of the grades above the floor is too high.
const INFLATED: f64 = 0.35;
const MISSED_MEAN: f64 = 0.35;
const MISSED_SPREAD: f64 = 0.10;

/// A judge's noise until its scores say otherwise, and how many scores that belief is worth.
const USUAL_NOISE: f64 = 0.12;
const USUAL_NOISE_WEIGHT: f64 = 6.0;
const LEAST_NOISE: f64 = 0.08;
/// Pulls the judge's slope towards 1 as hard as about three sessions would.
const SLOPE_WEIGHT: f64 = 0.12;

const LEAST_BASELINE: usize = 3;
const LEAST_PAST: usize = 8;
/// With fewer scores than this from the others, the harness's own past is tried too.
const GOOD_BASELINE: usize = 30;
/// How many sessions ago the past is tried as having ended.
const SPLITS: [usize; 6] = [3, 4, 6, 10, 20, 50];

#[derive(Clone, Copy, Debug)]
pub struct Pair {
    pub grade: f64,
    pub score: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Disagreement {
    /// The index of the session at which it starts.
    pub from: usize,
    /// How far the scores since then lie above what the baseline predicts, on average. It is below
    /// 0 where the grades are too high.
    pub excess: f64,
    pub against_own_past: bool,
    /// The log likelihood ratio.
    pub strength: f64,
}

/// `own` is oldest first, and its first `cleared` sessions are not under suspicion.
pub fn disagreement(own: &[Pair], cleared: usize, others: &[Pair]) -> Option<Disagreement> {
    let against = |baseline: &[Pair], start: usize, against_own_past| {
        let threshold = if against_own_past { THRESHOLD_AGAINST_PAST } else { THRESHOLD };
        let scale = Scale::fit(baseline)?;
        let suspects = own.get(start..)?;
        let (from, strength) = (scale.run(suspects, 1.0, threshold))
            .or_else(|| scale.run(suspects, -1.0, threshold + EXTRA_FOR_INFLATION))?;
        Some(Disagreement {
            from: start + from,
            excess: scale.mean_excess(&suspects[from..]),
            against_own_past,
            strength,
        })
    };
    // If it stands where it always stood, it is the others that have moved.
    let has_moved = |found: &Disagreement| {
        let (past, run) = own.split_at(found.from);
        let own_scale = Scale::fit(past).filter(|_| past.len() >= GOOD_BASELINE);
        own_scale.is_none_or(|scale| scale.mean_excess(run) / found.excess > 0.5)
    };
    against(others, cleared, false).filter(has_moved).or_else(|| {
        let splits = SPLITS.iter().filter(|_| others.len() < GOOD_BASELINE);
        let starts = splits.filter_map(|&recent| own.len().checked_sub(recent));
        starts
            .filter(|&start| start >= cleared.max(LEAST_PAST))
            .find_map(|start| against(&own[..start], start, true))
    })
}

/// What a judge usually says of a grade: a line, and the noise around it.
struct Scale {
    sessions: f64,
    mean_grade: f64,
    mean_score: f64,
    slope: f64,
    grade_spread: f64,
    variance: f64,
}

impl Scale {
    fn fit(baseline: &[Pair]) -> Option<Self> {
        if baseline.len() < LEAST_BASELINE {
            return None;
        }
        let sessions = baseline.len() as f64;
        // These are the sums of a least-squares fit, with grades as x and scores as y.
        let [mut x, mut y, mut xx, mut xy, mut yy] = [0.0; 5];
        for &Pair { grade, score } in baseline {
            x += grade;
            y += score;
            xx += grade * grade;
            xy += grade * score;
            yy += score * score;
        }
        let xx = xx - x * x / sessions;
        let xy = xy - x * y / sessions;
        let yy = yy - y * y / sessions;
        let slope = (xy + SLOPE_WEIGHT) / (xx + SLOPE_WEIGHT);
        let residue = yy - 2.0 * slope * xy + slope * slope * xx;
        let variance = (residue + USUAL_NOISE_WEIGHT * USUAL_NOISE.powi(2))
            / (sessions - 1.0 + USUAL_NOISE_WEIGHT);
        Some(Self {
            sessions,
            mean_grade: x / sessions,
            mean_score: y / sessions,
            slope,
            grade_spread: xx + SLOPE_WEIGHT,
            variance: variance.max(LEAST_NOISE.powi(2)),
        })
    }

    fn excess(&self, pair: Pair) -> f64 {
        pair.score - self.mean_score - self.slope * (pair.grade - self.mean_grade)
    }

    fn mean_excess(&self, pairs: &[Pair]) -> f64 {
        pairs.iter().map(|&pair| self.excess(pair)).sum::<f64>() / pairs.len() as f64
    }

    /// The log of how much likelier this score is under blindness, or with a `sign` of -1 under
    /// inflation.
    fn evidence(&self, pair: Pair, sign: f64) -> f64 {
        let leverage =
            1.0 / self.sessions + (pair.grade - self.mean_grade).powi(2) / self.grade_spread;
        // An error in the line is shared by all sessions and adds up, so it is taken off each.
        let excess = sign * self.excess(pair) - 0.5 * (self.variance * leverage).sqrt();
        let healthy = self.variance * (1.0 + 1.0 / self.sessions);
        let blind = healthy + MISSED_SPREAD.powi(2);
        let exponent = excess.max(0.0).powi(2) / healthy - (excess - MISSED_MEAN).powi(2) / blind;
        let ratio = (healthy / blind).sqrt() * (exponent / 2.0).exp();
        let missed = match (sign > 0.0, pair.grade <= FLOOR) {
            (true, true) => MISSED_AT_FLOOR,
            (true, false) => MISSED_ABOVE_FLOOR,
            (false, true) => 0.0,
            (false, false) => INFLATED,
        };
        (1.0 - missed + missed * ratio).ln().min(MOST_FROM_ONE)
    }

    /// Where the run that ends with the last pair begins, and its strength, if it is alarming.
    fn run(&self, pairs: &[Pair], sign: f64, threshold: f64) -> Option<(usize, f64)> {
        let mut sum = 0.0;
        let mut best = 0.0;
        let mut from = 0;
        for (at, &pair) in pairs.iter().enumerate().rev() {
            sum += self.evidence(pair, sign);
            if sum > best {
                best = sum;
                from = at;
            } else if sum < -threshold {
                break;
            }
        }
        (best >= threshold).then_some((from, best))
    }
}

#[cfg(test)]
mod tests;
