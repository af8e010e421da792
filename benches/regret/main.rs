//! The policy's regret in simulated worlds. It is seeded and untimed, and fails if a world misses
//! its goal.
//!
//!     cargo bench --bench regret [-- PART_OF_A_NAME...]

// The policy is private to the library, so its source is compiled in here.
#[allow(dead_code, unused_imports)]
#[path = "../../src/util"]
mod util {
    pub mod bounded;
    pub mod hash;
    pub mod text;
}
#[allow(dead_code, unused_imports)]
#[path = "../../src/policy/mod.rs"]
mod policy;
#[path = "../../src/sessions"]
mod sessions {
    #[allow(dead_code, unused_imports)]
    pub mod model;
}

mod gaming;
mod habits;
mod honest;
mod players;

use std::process::ExitCode;

/// How many seeded runs each figure is the mean of.
const RUNS: u64 = 60;

fn main() -> ExitCode {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|part| name.contains(part));
    let honest_goals_met = honest::report(is_wanted);
    println!();
    let gaming_goals_met = gaming::report(is_wanted);
    if honest_goals_met && gaming_goals_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
