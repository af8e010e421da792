//! banditd grades coding-agent sessions from their logs, and learns which harness, model and
//! lessons to run next.
//!
//! Its interfaces are the command line and the socket; this library is there for the entry
//! point, the benchmark and the fuzz targets. `docs/contributing.md` maps the modules.

mod cli;
mod config;
mod daemon;
mod exchange;
mod json;
mod judge;
mod launch;
mod ledger;
mod lessons;
mod outcome;
mod platform;
mod policy;
mod queries;
mod report;
mod repository;
mod rpc;
mod runs;
mod sessions;
mod store;
mod util;

pub use cli::main;
// The regret benchmark plays the policy through these. They are no stable interface.
#[doc(hidden)]
pub use policy::{Bandit, Candidate, Change, Evidence, Names, Observation, Policy, Slot, Valued};
#[cfg(feature = "fuzzing")]
pub use {
    rpc::fuzzing::protocol as fuzz_protocol,
    sessions::fuzzing::{readers as fuzz_readers, shell as fuzz_shell},
};
