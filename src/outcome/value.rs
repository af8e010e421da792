//! What kept work is worth.

use super::record::{Outcome, OutcomeState};
use crate::sessions::grade::FLOOR;

/// The worth of the least work that is kept, and of [`AMPLE_LINES`] or more.
const WORTH: (f64, f64) = (0.60, 0.92);
const AMPLE_LINES: f64 = 300.0;
/// Work that passed its check is worth the most, whatever its size.
pub const WORTH_OF_PASSED: f64 = WORTH.1;

impl Outcome {
    /// Where a caller says what was kept of lines that we could not count, the grade is their worth.
    pub fn value(&self, grade: Option<f64>) -> Option<f64> {
        let Some(kept) = self.kept else {
            return grade.filter(|_| self.state == OutcomeState::None);
        };
        let worth = if self.lines > 0 { worth(kept * self.lines as f64) } else { grade? };
        Some(value(FLOOR, kept, worth))
    }

    /// The value of an attempt that has a verdict. One that failed has kept nothing.
    pub fn value_after_check(&self) -> Option<f64> {
        Some(value(FLOOR, self.kept?, WORTH_OF_PASSED))
    }
}

pub fn value(floor: f64, kept: f64, worth: f64) -> f64 {
    ((floor + kept * (worth - floor)) * 1e6).round() / 1e6
}

fn worth(kept_lines: f64) -> f64 {
    WORTH.0 + (WORTH.1 - WORTH.0) * (kept_lines.ln_1p() / AMPLE_LINES.ln_1p()).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn value_follows_the_lines_that_were_kept() {
        let known = |kept, lines| Outcome {
            state: OutcomeState::Known,
            kept: Some(kept),
            lines,
            ..Outcome::default()
        };
        for (outcome, value) in [
            (known(1.0, 300), Some(0.92)),
            (known(1.0, 9000), Some(0.92)),
            (known(0.5, 600), Some(0.585)),
            (known(0.0, 50), Some(0.25)),
            (known(0.5, 0), Some(0.425)),
            (Outcome::nothing(), Some(0.6)),
            (Outcome::unknown("gone"), None),
            (Outcome::before_deadline(), None),
        ] {
            assert_eq!(outcome.value(Some(0.6)), value, "{outcome:?}");
        }
    }
}
