//! Gives Copilot lessons as one more folder of custom instructions.

use crate::sessions::harness::instructions::{Delivery, Instructions};

pub fn deliver(run: &Instructions<'_>) -> Option<Delivery> {
    let file = run.scratch.join(".github/instructions/lessons.instructions.md");
    (!run.options.has("--no-custom-instructions")).then(|| Delivery {
        variable: Some(run.list_with_scratch("COPILOT_CUSTOM_INSTRUCTIONS_DIRS", ",")),
        file: Some((file, format!("---\napplyTo: \"**\"\n---\n{}\n", run.text()))),
        ..Delivery::default()
    })
}
