//! Lays the demo out, and paces it for a person who is watching.

use std::io::IsTerminal;
use std::time::Duration;

use anstyle::Style;

use super::interrupt::Interrupt;
use crate::cli::output::Output;
use crate::cli::views::View;

const QUOTE_INDENT: usize = 4;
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
        self.out.show(|screen| screen.paragraph(0, title, Style::new().bold()))
    }

    pub fn say(&mut self, text: &str) -> anyhow::Result<()> {
        self.out.show(|screen| screen.paragraph(0, text, Style::new()))?;
        self.out.flush()
    }

    /// Shows text that the daemon wrote, indented.
    pub fn quote(&mut self, text: &str) -> anyhow::Result<()> {
        self.out.show(|screen| screen.paragraph(QUOTE_INDENT, text, Style::new()))
    }

    pub fn show(&mut self, reply: &impl View) -> anyhow::Result<()> {
        self.out.line("")?;
        self.out.show(|screen| reply.show(screen))?;
        self.out.flush()
    }
}
