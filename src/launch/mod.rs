//! Starts a harness headless and waits for it. No shell is involved.

mod checkout;
mod command;
pub mod guard;
mod harness;
mod signals;

use std::collections::BTreeMap;

use serde::Deserialize;

pub use checkout::Checkout;
pub use command::{CommandLine, LONGEST_PROMPT, Placeholders};
pub use harness::{HarnessProcess, PrintedSession};
pub use signals::Signals;

use crate::util::bounded::Span;

/// The `[launch]` table of the configuration.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub timeout: Span,
    /// How many lessons a run gets, if there are lesson folders.
    pub lessons: usize,
    /// By harness, in place of the built-in ones.
    pub commands: BTreeMap<String, Vec<String>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { timeout: Span::seconds(3600), lessons: 3, commands: BTreeMap::new() }
    }
}
