//! Starts a harness headless and waits for it, in a worktree if need be. A shell runs only the
//! operator's own check and set-up.

mod checkout;
mod command;
mod feedback;
mod fingerprint;
mod git;
pub mod guard;
mod harness;
mod lessons;
mod permissions;
mod project_settings;
mod script;
mod settings;
mod signals;
pub mod worktree;

pub use checkout::Checkout;
pub use command::{CommandLine, LONGEST_PROMPT, Placeholders, is_installed};
pub use feedback::{Feedback, quote_end};
pub use fingerprint::Fingerprint;
pub use harness::{HarnessProcess, PrintedSession, Workplace};
pub use lessons::Delivered;
pub use permissions::carry_to_worktree;
pub use script::{ScriptEnd, Supervisor, check_syntax};
pub use settings::Settings;
pub use signals::Signals;
