//! The `tmux` tool. One call holds any number of instructions, and each gets a result.

use super::message::MessageKind;
use crate::sessions::event::{Event, Operation, Outcome, Output, Sink};
use crate::sessions::harness::calls::report;
use crate::sessions::harness::captured::Captured;
use crate::sessions::harness::jobs::{Job, Jobs};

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
    pub kind: MessageKind,
    pub text: &'a str,
    pub screen: &'a dyn Output,
    pub dir: Option<String>,
}

/// Follows one instruction. What is typed stays open until the next thing is, since looking at
/// the pane is the only way to see its output.
pub fn follow(instruction: &str, answer: Answer<'_>, panes: &mut Jobs, sink: &mut dyn Sink) {
    let (verb, operands) = first_word(instruction);
    let (target, keys) = first_word(operands);
    let opens = matches!(verb, "new-session" | "new_session");
    let typed = matches!(verb, "send-keys" | "send_keys").then(|| keystrokes(keys));
    let opened = answer.text.rsplit_once("` in session ").map(|(_, rest)| first_word(rest).0);
    let pane = pane_id(if opens { opened.unwrap_or_default() } else { target });
    let script = if opens { unquoted(operands) } else { "bash".to_owned() };
    let mut job = Job::new(Some(pane.to_owned()), Operation::Command { script, dir: answer.dir });
    match answer.kind {
        MessageKind::Pane => {
            if opens || typed.is_some() && !panes.contains(pane) {
                // A pane that the log did not see opened is a shell, and no action.
                job.is_reported = !opens;
                job.output.clipped = true;
                panes.add(job, sink);
            }
            if let Some((text, job)) = typed.zip(panes.get_mut(pane)) {
                job.exchange(text, &Captured::partial(""), sink);
            } else if !opens
                && ["Running `", "Sent '"].iter().any(|prefix| answer.text.starts_with(prefix))
            {
                sink.emit(Event::unread_work("field:tmux.command"));
            }
            panes.observe(pane, answer.screen);
        }
        _ if !opens && typed.is_none() => {}
        kind @ (MessageKind::Failed | MessageKind::Refused) => {
            let outcome =
                if kind == MessageKind::Failed { Outcome::Failed } else { Outcome::Refused };
            report(
                &typed.map_or(job.operation.clone(), |text| job.typing(text)),
                outcome,
                &"",
                sink,
            );
        }
        _ => sink.emit(Event::unread_work("result:tmux")),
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

fn keystrokes(keys: &str) -> String {
    let keys = shlex::split(keys).unwrap_or_else(|| vec![keys.to_owned()]);
    keys.iter().map(|key| keystroke(key)).collect()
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
