//! Gives gptme lessons as one more lesson of its own, which matches every conversation. gptme puts
//! that into a system message, where its matcher does not look.

use crate::sessions::harness::instructions::{Delivery, GivenLesson, Instructions};

/// It only carries the lessons that it names, and is none itself.
pub const CARRIER: &str = "picked-by-banditd.md";
/// gptme keeps the 20 lessons with most matches, so the carrier matches this often.
const MATCHES: usize = 50;

pub fn deliver(run: &Instructions<'_>) -> Option<Delivery> {
    let switch = (run.environment.variable)("GPTME_LESSONS_AUTO_INCLUDE");
    let is_on = ["", "1", "true", "yes", "on"];
    let is_switched_off =
        switch.is_some_and(|it| !is_on.iter().any(|on| it.eq_ignore_ascii_case(on)));
    // A list of tools that neither adds to the usual ones nor takes from them replaces them.
    let lacks_tool = run.options.values(&["--tools", "-t"]).iter().any(|tools| {
        tools.text.contains("-lessons")
            || !tools.text.starts_with(['+', '-']) && !tools.text.contains("lessons")
    });
    if is_switched_off || lacks_tool {
        return None;
    }
    let patterns = ["'^'"; MATCHES].join(", ");
    let mut text = format!("---\nmatch:\n  patterns: [{patterns}]\n---\n# Lessons for this task\n");
    for GivenLesson { path, body } in run.lessons {
        text += &format!("\n*Path: {path}*\n\n{body}\n");
    }
    Some(Delivery {
        variable: Some(run.list_with_scratch("GPTME_LESSONS_EXTRA_DIRS", ":")),
        file: Some((run.scratch.join(CARRIER), text)),
        is_logged: true,
        ..Delivery::default()
    })
}
