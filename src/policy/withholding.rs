//! Leaves picked lessons out at random, so that their effects can be measured.

use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use super::sampler::Pick;

/// The lessons that were picked for a session while random withholding was on, by what the coin
/// said.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub given: Vec<String>,
    pub withheld: Vec<String>,
    /// The chance of being withheld.
    pub share: f64,
}

impl Trial {
    pub fn is_empty(&self) -> bool {
        self.given.is_empty() && self.withheld.is_empty()
    }
}

/// A withheld lesson is not replaced, so that the coin decides nothing but its own presence.
pub fn withhold(picks: Vec<Pick>, share: f64, random: &mut impl Rng) -> (Vec<Pick>, Trial) {
    if share == 0.0 {
        return (picks, Trial::default());
    }
    let (withheld, mut given): (Vec<_>, Vec<_>) =
        picks.into_iter().partition(|_| random.random_bool(share));
    for pick in &mut given {
        pick.probability *= 1.0 - share;
    }
    let arms = |picks: &[Pick]| picks.iter().map(|pick| pick.arm.clone()).collect();
    let trial = Trial { given: arms(&given), withheld: arms(&withheld), share };
    (given, trial)
}
