//! Starts a harness headless and waits for it. No shell is involved.

mod checkout;
mod command;
pub mod guard;
mod harness;
mod settings;
mod signals;

pub use checkout::Checkout;
pub use command::{CommandLine, LONGEST_PROMPT, Placeholders};
pub use harness::{HarnessProcess, PrintedSession};
pub use settings::Settings;
pub use signals::Signals;
