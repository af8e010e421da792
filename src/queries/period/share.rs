//! A count out of a total, with its uncertainty.

use serde::Serialize;

/// This many standard errors give a 95% interval.
pub const DEVIATIONS: f64 = 1.96;
/// Work is kept if at least this share of its lines is.
pub const MOSTLY_KEPT: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Share {
    pub count: u64,
    pub of: u64,
    pub share: f64,
    /// Wilson's 95% interval, which stays sound for small counts and for shares near 0 and 1.
    pub interval: [f64; 2],
}

impl Share {
    /// `None` if the total is zero.
    pub fn new(count: u64, of: u64) -> Option<Self> {
        (of > 0).then(|| {
            let (hits, total, squared) = (count as f64, of as f64, DEVIATIONS * DEVIATIONS);
            let middle = (hits + squared / 2.0) / (total + squared);
            let deviation = (hits * (total - hits) / total + squared / 4.0).sqrt();
            let half = DEVIATIONS * deviation / (total + squared);
            let interval = [
                if count == 0 { 0.0 } else { middle - half },
                if count == of { 1.0 } else { middle + half },
            ];
            Self { count, of, share: hits / total, interval }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_match_wilsons() {
        for (count, of, expected) in
            [(8, 10, [0.490, 0.943]), (0, 10, [0.0, 0.278]), (100, 100, [0.963, 1.0])]
        {
            let [low, high] = Share::new(count, of).unwrap().interval;
            assert!((low - expected[0]).abs() + (high - expected[1]).abs() < 2e-3, "{low} {high}");
        }
        assert_eq!(Share::new(0, 0), None);
    }
}
