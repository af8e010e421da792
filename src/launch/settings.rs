//! The operator's part in launching.

use std::collections::BTreeMap;

use serde::Deserialize;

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
