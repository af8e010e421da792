//! The text that is sent to a judge.

use std::fmt;

#[derive(serde::Serialize)]
pub struct Question {
    pub instructions: &'static str,
    pub transcript: String,
}

/// Formats the question as one text, for a command's standard input.
impl fmt::Display for Question {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{}\n\n{}", self.instructions, self.transcript)
    }
}
