//! The `tmux` tool. One call holds any number of instructions, and each gets a result.

use super::said::Said;
use crate::sessions::event::{Event, Operation, Outcome, Output, Sink};
use crate::sessions::harness::calls::report;
use crate::sessions::harness::jobs::Jobs;

/// How much of what was typed into a pane is remembered.
const HISTORY: usize = 64;

/// Splits a call at the line breaks and semicolons outside quotes.
pub fn instructions(script: &str) -> Vec<String> {
    let mut quote = None;
    let ends_one = |c: char| {
        match quote {
            None if c == '\'' || c == '"' => quote = Some(c),
            Some(open) if open == c => quote = None,
            _ => {}
        }
        quote.is_none() && (c == '\n' || c == ';')
    };
    script
        .split(ends_one)
        .map(str::trim)
        .filter(|part| !part.is_empty())
        .map(str::to_owned)
        .collect()
}

pub struct Answer<'a> {
    pub said: Said,
    pub text: &'a str,
    pub screen: &'a dyn Output,
    pub dir: Option<String>,
}

/// Follows one instruction. What is typed stays open until the next thing is, since looking at
/// the pane is the only way to see its output.
pub fn follow(instruction: &str, answer: Answer<'_>, panes: &mut Jobs, sink: &mut dyn Sink) {
    let (verb, operands) = first_word(instruction);
    let (target, keys) = first_word(operands);
    let (pane, operation) = match verb {
        "new-session" | "new_session" => {
            let session =
                answer.text.rsplit_once("` in session ").map(|(_, rest)| first_word(rest).0);
            let script = unquoted(operands);
            (session.unwrap_or_default(), Some(Operation::Command { script, dir: answer.dir }))
        }
        "send-keys" | "send_keys" => (
            target,
            Some(typed(panes.get_mut(pane_id(target)).map(|job| &job.operation), keys, answer.dir)),
        ),
        _ => (target, None),
    };
    let pane = pane_id(pane);
    match (answer.said, operation) {
        (Said::Pane, operation) => {
            if let Some(operation) = operation {
                panes.start(pane, operation, "", sink);
            } else if answer.text.starts_with("Running `") || answer.text.starts_with("Sent '") {
                sink.emit(Event::blind("field:tmux.command"));
            }
            panes.observe(pane, answer.screen);
        }
        (Said::Failed, Some(operation)) => report(&operation, Outcome::Failed, &"", sink),
        (Said::Refused, Some(operation)) => report(&operation, Outcome::Refused, &"", sink),
        (_, Some(_)) => sink.emit(Event::blind("result:tmux")),
        (_, None) => {}
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace)
        .map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// `gptme_0`, `0` and `gptme_0:0.0` are one pane.
fn pane_id(target: &str) -> &str {
    target.trim_start_matches("gptme_").split([':', '.']).next().unwrap_or_default()
}

/// Models often quote the whole command, and mean the command.
fn unquoted(command: &str) -> String {
    match shlex::split(command).as_deref() {
        Some([whole]) => whole.clone(),
        _ => command.to_owned(),
    }
}

fn typed(before: Option<&Operation>, keys: &str, dir: Option<String>) -> Operation {
    let keys = shlex::split(keys).unwrap_or_else(|| vec![keys.to_owned()]);
    let text = keys.iter().map(|key| keystroke(key)).collect();
    match before.cloned() {
        Some(Operation::Command { script, dir }) => {
            Operation::Typed { into: script, earlier: Vec::new(), text, dir }
        }
        Some(Operation::Typed { into, mut earlier, text: last, dir }) => {
            earlier.push(last);
            earlier.drain(..earlier.len().saturating_sub(HISTORY));
            Operation::Typed { into, earlier, text, dir }
        }
        // Every pane starts as a shell.
        _ => Operation::Typed { into: "bash".to_owned(), earlier: Vec::new(), text, dir },
    }
}

fn keystroke(key: &str) -> &str {
    match key {
        "Enter" | "C-m" | "C-j" => "\n",
        "Space" => " ",
        "Tab" => "\t",
        "C-c" => "\u{3}",
        "C-d" => "\u{4}",
        "Escape" => "\u{1b}",
        text => text,
    }
}
