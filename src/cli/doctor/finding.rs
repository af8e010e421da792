//! The outcome of one check, and its layout.

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::text::printable;

const STATE_WIDTH: usize = 8;
const CHECK_WIDTH: usize = 12;
const TEXT_WIDTH: usize = 80 - STATE_WIDTH - CHECK_WIDTH;

#[derive(Serialize)]
pub struct Finding {
    check: &'static str,
    state: State,
    message: String,
    remedy: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Ok,
    /// There is nothing to check, which is no fault.
    Absent,
    Problem,
}

impl Finding {
    pub fn ok(check: &'static str, message: impl ToString) -> Self {
        Self { check, state: State::Ok, message: message.to_string(), remedy: None }
    }

    pub fn absent(check: &'static str, message: impl ToString) -> Self {
        Self { state: State::Absent, ..Self::ok(check, message) }
    }

    pub fn problem(check: &'static str, message: impl ToString, remedy: impl ToString) -> Self {
        Self { state: State::Problem, remedy: Some(remedy.to_string()), ..Self::ok(check, message) }
    }

    pub fn is_problem(&self) -> bool {
        self.state == State::Problem
    }

    pub fn lines(&self) -> Vec<String> {
        let state = match self.state {
            State::Ok => "ok",
            State::Absent => "-",
            State::Problem => "PROBLEM",
        };
        let mut text = wrap(&self.message);
        text.extend(self.remedy.iter().flat_map(|remedy| wrap(&format!("To mend: {remedy}"))));
        let margins = std::iter::once((state, self.check)).chain(std::iter::repeat(("", "")));
        let line =
            |((state, check), text)| format!("{state:STATE_WIDTH$}{check:CHECK_WIDTH$}{text}");
        margins.zip(text).map(line).collect()
    }
}

/// Breaks between words, and inside only those that no line could hold.
fn wrap(text: &str) -> Vec<String> {
    let (mut lines, mut line) = (Vec::new(), String::new());
    for word in printable(text).split_whitespace() {
        if !line.is_empty() && line.width() + 1 + word.width() > TEXT_WIDTH {
            lines.push(std::mem::take(&mut line));
        } else if !line.is_empty() {
            line.push(' ');
        }
        for character in word.chars() {
            line.push(character);
            if line.width() > TEXT_WIDTH {
                line.pop();
                lines.push(std::mem::replace(&mut line, character.into()));
            }
        }
    }
    lines.push(line);
    lines
}
