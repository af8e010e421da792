//! Lays the story out in 80 columns, and paces it for a person who is watching.

use std::io::IsTerminal;
use std::time::Duration;

use unicode_width::UnicodeWidthStr;

use super::interrupt::Interrupt;
use crate::cli::output::Output;
use crate::cli::views::View;

const COLUMNS: usize = 80;
const PAUSE: Duration = Duration::from_secs(3);

pub struct Narrator<'a> {
    out: &'a mut Output,
    interrupt: &'a Interrupt,
    pause: Duration,
}

impl<'a> Narrator<'a> {
    pub fn new(out: &'a mut Output, interrupt: &'a Interrupt) -> Self {
        let pause = if std::io::stdout().is_terminal() { PAUSE } else { Duration::ZERO };
        Self { out, interrupt, pause }
    }

    pub fn chapter(&mut self, title: &str) -> anyhow::Result<()> {
        self.interrupt.sleep(self.pause)?;
        self.out.line("")?;
        self.out.line(title)?;
        self.out.line("-".repeat(title.width()))
    }

    pub fn say(&mut self, text: &str) -> anyhow::Result<()> {
        self.wrap("", text)
    }

    /// For the daemon's own words.
    pub fn quote(&mut self, text: &str) -> anyhow::Result<()> {
        self.wrap("  | ", text)
    }

    pub fn show(&mut self, reply: &impl View) -> anyhow::Result<()> {
        self.out.line("")?;
        reply.show(self.out)?;
        self.out.flush()
    }

    fn wrap(&mut self, margin: &str, text: &str) -> anyhow::Result<()> {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_whitespace() {
            match lines.last_mut().filter(|line| line.width() + word.width() < COLUMNS) {
                Some(line) => line.extend([" ", word]),
                None => lines.push(format!("{margin}{word}")),
            }
        }
        lines.iter().try_for_each(|line| self.out.line(line))?;
        self.out.flush()
    }
}
