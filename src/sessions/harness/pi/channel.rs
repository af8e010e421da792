//! Appends lessons to pi's system prompt.

use crate::sessions::harness::instructions::{Delivery, Instructions};

/// It may be given several times.
const OPTION: &str = "--append-system-prompt";

/// The option keeps pi from looking for the operator's own `APPEND_SYSTEM.md`.
pub fn deliver(run: &Instructions<'_>) -> Option<Delivery> {
    let usual = || run.environment.home.join(".pi/agent");
    let folders =
        [run.dir.join(".pi"), run.environment.folder("PI_CODING_AGENT_DIR").unwrap_or_else(usual)];
    let has_file = folders.iter().any(|it| (run.read)(&it.join("APPEND_SYSTEM.md")).is_some());
    (run.options.has(OPTION) || !has_file)
        .then(|| Delivery { options: vec![OPTION.to_owned(), run.text()], ..Delivery::default() })
}
