//! Standard output and standard error. Every line is made printable here, so no caller can forget.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::AsFd;

use anstyle::Style;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::text::printable;

pub struct Output {
    pub wants_json: bool,
    /// In columns.
    pub width: usize,
    has_colour: bool,
    stream: BufWriter<Box<dyn Write>>,
}

/// Whoever was reading our output has stopped, as `head` does.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
struct ClosedPipe;

impl Output {
    pub fn new(wants_json: bool) -> Self {
        Self::to(io::stdout(), wants_json)
    }

    /// For tables that must stay out of a command's result.
    pub fn standard_error() -> Self {
        Self::to(io::stderr(), false)
    }

    fn to(stream: impl Write + IsTerminal + AsFd + 'static, wants_json: bool) -> Self {
        let variable = |name| std::env::var(name).unwrap_or_default();
        let measured = terminal_size::terminal_size_of(&stream).map(|(width, _)| width.0.into());
        Self {
            wants_json,
            width: measured.or(variable("COLUMNS").parse().ok()).unwrap_or(80).clamp(20, 1000),
            has_colour: stream.is_terminal()
                && variable("NO_COLOR").is_empty()
                && variable("TERM") != "dumb",
            stream: BufWriter::new(Box::new(stream)),
        }
    }

    /// One line of pieces, each in its own style.
    pub fn styled(&mut self, pieces: &[(String, Style)]) -> anyhow::Result<()> {
        let mut line = String::new();
        for (text, style) in pieces {
            let (text, style) =
                (printable(text), if self.has_colour { *style } else { Style::new() });
            let (words, padding) = text.split_at(text.trim_end().len());
            line += &if words.is_empty() {
                padding.to_owned()
            } else {
                format!("{style}{words}{style:#}{padding}")
            };
        }
        checked(writeln!(self.stream, "{}", line.trim_end()))
    }

    /// Wraps at spaces. Lines after the first are indented by at least two.
    pub fn paragraph(&mut self, indent: usize, text: &str, style: Style) -> anyhow::Result<()> {
        let mut line = " ".repeat(indent);
        for word in printable(text).split(' ') {
            if !line.trim_start().is_empty() && line.width() + word.width() > self.width {
                self.styled(&[(std::mem::replace(&mut line, " ".repeat(indent.max(2))), style)])?;
            }
            line.extend([word, " "]);
        }
        self.styled(&[(line, style)])
    }

    pub fn line(&mut self, text: impl AsRef<str>) -> anyhow::Result<()> {
        checked(writeln!(self.stream, "{}", printable(text.as_ref())))
    }

    pub fn json(&mut self, value: &impl Serialize) -> anyhow::Result<()> {
        self.json_text(&serde_json::to_string(value)?)
    }

    /// For JSON that is already laid out.
    pub fn json_text(&mut self, text: &str) -> anyhow::Result<()> {
        checked(writeln!(self.stream, "{}", text.trim_end()))
    }

    pub fn flush(&mut self) -> anyhow::Result<()> {
        checked(self.stream.flush())
    }
}

fn checked(written: io::Result<()>) -> anyhow::Result<()> {
    written.map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => ClosedPipe.into(),
        _ => anyhow::Error::new(error).context("cannot write to standard output"),
    })
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.is::<ClosedPipe>()
}

pub fn complain(message: &str) {
    // With standard error gone there is nobody left to tell.
    let _ = writeln!(io::stderr(), "banditd: {}", printable(message));
}
