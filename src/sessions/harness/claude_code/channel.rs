//! Appends lessons to Claude Code's system prompt.

use crate::sessions::harness::instructions::{Delivery, Instructions};

const TEXT: &str = "--append-system-prompt";
const FILE: &str = "--append-system-prompt-file";

/// A second option would replace the operator's, so the lessons join that one.
pub fn deliver(run: &Instructions<'_>) -> Option<Delivery> {
    let mut delivery = Delivery::default();
    if let Some(own) = run.options.values(&[FILE]).pop() {
        let text = format!("{}\n\n{}", (run.read)(&run.dir.join(own.text))?, run.text());
        let file = run.scratch.join("system-prompt.md");
        delivery.replacements.push((own.position, format!("{}{}", own.prefix, file.display())));
        delivery.file = Some((file, text));
    } else if let Some(own) = run.options.values(&[TEXT]).pop() {
        let word = format!("{}{}\n\n{}", own.prefix, own.text, run.text());
        delivery.replacements.push((own.position, word));
    } else {
        delivery.options.push(format!("{TEXT}={}", run.text()));
    }
    Some(delivery)
}
