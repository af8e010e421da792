//! Standard output and standard error. Every line is made printable here, so no caller can forget.

use std::io::{self, BufWriter, Stdout, Write};

use serde::Serialize;

use crate::text::printable;

pub struct Output {
    pub wants_json: bool,
    stdout: BufWriter<Stdout>,
}

/// Whoever was reading our output has stopped, as `head` does.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
struct ClosedPipe;

impl Output {
    pub fn new(wants_json: bool) -> Self {
        Self { wants_json, stdout: BufWriter::new(io::stdout()) }
    }

    pub fn line(&mut self, text: impl AsRef<str>) -> anyhow::Result<()> {
        checked(writeln!(self.stdout, "{}", printable(text.as_ref())))
    }

    pub fn json(&mut self, value: &impl Serialize) -> anyhow::Result<()> {
        checked(writeln!(self.stdout, "{}", serde_json::to_string(value)?))
    }

    pub fn flush(&mut self) -> anyhow::Result<()> {
        checked(self.stdout.flush())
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
