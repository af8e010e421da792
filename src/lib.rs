//! banditd grades coding-agent sessions from their logs, and learns which harness, model and
//! lessons to run next.
//!
//! Its interfaces are the command line and the socket; this library exports only the entry
//! point. `docs/architecture.md` maps the modules.

mod audit;
mod availability;
mod bandit;
mod bounded;
mod cli;
mod config;
mod daemon;
mod dashboard;
mod event;
mod exchange;
#[cfg(fuzzing)]
pub mod fuzzing;
#[cfg(all(test, not(fuzzing)))]
mod fuzzing;
mod grade;
mod harness;
mod hash;
mod inquiry;
mod json;
mod judge;
mod lessons;
mod logs;
mod panics;
mod pool;
mod program;
mod reflog;
mod rpc;
mod scan;
mod session;
mod store;
mod text;
mod work;

pub use cli::main;
