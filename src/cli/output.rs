//! Standard output and standard error. Every line is made printable here, so no caller can forget.

use std::io::{self, BufWriter, Write};

use serde::Serialize;

use crate::text::printable;

pub struct Output {
    pub wants_json: bool,
    stream: BufWriter<Box<dyn Write>>,
}

/// Whoever was reading our output has stopped, as `head` does.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
struct ClosedPipe;

impl Output {
    pub fn new(wants_json: bool) -> Self {
        Self { wants_json, stream: BufWriter::new(Box::new(io::stdout())) }
    }

    /// For tables that must stay out of a command's result.
    pub fn standard_error() -> Self {
        Self { wants_json: false, stream: BufWriter::new(Box::new(io::stderr())) }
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
