//! Arms, the evidence on them, and picks. Pure: the clock and the random source are passed in.

pub mod accounts;
mod arm;
pub mod availability;
mod back_off;
mod belief;
mod cache;
mod change;
mod check;
mod cooldown;
mod estimate;
mod evidence;
pub mod fleet;
mod kept;
pub mod lessons;
pub mod names;
mod observation;
mod outcomes;
mod plan;
mod posterior;
pub mod quota;
pub mod resolution;
mod retry;
mod review;
mod sampler;
pub mod select;
mod selection;
mod series;
mod settings;
mod situation;
pub mod spelling;
mod totals;
pub mod twins;
mod value;
mod verdicts;
mod withholding;

pub use arm::{Arm, Bandit};
pub use back_off::BackOff;
pub use check::Check;
pub use evidence::{BanditEvidence, Change, Evidence, Latest, Snapshot};
pub use names::Names;
pub use observation::{Observation, Slot};
pub use outcomes::{LearnFrom, OutcomeSums, Valued};
pub use plan::{PlannedArm, preferred_chain};
pub use posterior::{Posterior, chances_of_being_best, interval};
pub use sampler::{Explained, Pick};
pub use selection::{Candidate, Policy, Prospect};
pub use series::{Reward, WINDOW};
pub use settings::Settings;
pub use totals::Totals;
pub use withholding::Trial;

#[cfg(test)]
mod tests;
