//! Finds the lessons in a block of injected text.

use crate::sessions::event::{Event, Sink};

/// The block that gptme's hook adds in other harnesses.
const HOOK_HEADING: &str = "## Matched Lessons";

/// Reports the lessons in text that a hook added to the model's context.
pub fn from_hook(text: &str, sink: &mut dyn Sink) {
    if let Some((_, block)) = text.split_once(HOOK_HEADING) {
        labelled(block, "*Source: ").for_each(|path| sink.emit(Event::Lesson(path)));
    }
}

/// Reports a file that was put into the model's context, if it is a lesson.
pub fn from_file(path: &str, sink: &mut dyn Sink) {
    if path.ends_with(".md") && path.split('/').any(|folder| folder == "lessons") {
        sink.emit(Event::Lesson(path));
    }
}

/// Each path that is on a line of its own between `label` and a closing `*`.
pub fn labelled<'a>(block: &'a str, label: &str) -> impl Iterator<Item = &'a str> {
    let paths =
        block.lines().filter_map(move |it| it.trim_end().strip_prefix(label)?.strip_suffix('*'));
    paths.filter(|path| path.ends_with(".md") || path.ends_with(".mdc"))
}
