//! The statistics that raise alarms. Each checks a harness's sessions against an independent
//! signal.

pub mod checks;
pub mod commits;
pub mod gaps;
pub mod outcomes;
pub mod streak;
