//! Standard output and standard error.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::AsFd;

use jiff::Timestamp;
use serde::Serialize;

use crate::report::Screen;
use crate::util::text::{printable, printable_json};

pub struct Output {
    pub wants_json: bool,
    /// In columns.
    width: usize,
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

    pub fn show(&mut self, view: impl FnOnce(&mut Screen)) -> anyhow::Result<()> {
        let mut screen = Screen::new(self.width, self.has_colour, Timestamp::now());
        view(&mut screen);
        checked(self.stream.write_all(screen.into_text().as_bytes()))
    }

    /// As JSON if that was asked for, and else through its view.
    pub fn present<T: Serialize>(
        &mut self,
        data: &T,
        view: impl FnOnce(&T, &mut Screen),
    ) -> anyhow::Result<()> {
        if self.wants_json { self.json(data) } else { self.show(|screen| view(data, screen)) }
    }

    pub fn line(&mut self, text: impl AsRef<str>) -> anyhow::Result<()> {
        checked(writeln!(self.stream, "{}", printable(text.as_ref())))
    }

    pub fn json(&mut self, value: &impl Serialize) -> anyhow::Result<()> {
        self.json_text(&serde_json::to_string(value)?)
    }

    /// One item of an array, after its bracket or comma.
    pub fn json_item(&mut self, before: &str, value: &impl Serialize) -> anyhow::Result<()> {
        checked(write!(self.stream, "{before}{}", printable_json(&serde_json::to_string(value)?)))
    }

    /// For JSON that is already laid out.
    pub fn json_text(&mut self, text: &str) -> anyhow::Result<()> {
        checked(writeln!(self.stream, "{}", printable_json(text.trim_end())))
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

/// Reports the error that ends the program. The journal is told that it is one.
pub fn complain_fatally(message: &str) {
    let priority = if crate::platform::systemd::stderr_is_journal() { "<3>" } else { "" };
    let _ = writeln!(io::stderr(), "{priority}banditd: {}", printable(message));
}

pub fn complain(message: &str) {
    // With standard error gone there is nobody left to tell.
    let _ = writeln!(io::stderr(), "banditd: {}", printable(message));
}
