//! What `banditd doctor` found.

use serde::Serialize;
use textwrap::{Options, WordSplitter};

use super::screen::Screen;
use crate::util::text::{count, printable};

const STATE_WIDTH: usize = 8;
const CHECK_WIDTH: usize = 12;
const TEXT_WIDTH: usize = 80 - STATE_WIDTH - CHECK_WIDTH;

#[derive(Serialize)]
pub struct Finding {
    check: &'static str,
    state: Severity,
    message: String,
    remedy: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Severity {
    Ok,
    /// There is nothing to check, which is no fault.
    Absent,
    /// It may be a mistake.
    Warning,
    Problem,
}

impl Finding {
    pub fn ok(check: &'static str, message: impl ToString) -> Self {
        Self { check, state: Severity::Ok, message: message.to_string(), remedy: None }
    }

    pub fn absent(check: &'static str, message: impl ToString) -> Self {
        Self { state: Severity::Absent, ..Self::ok(check, message) }
    }

    pub fn warning(check: &'static str, message: impl ToString) -> Self {
        Self { state: Severity::Warning, ..Self::ok(check, message) }
    }

    pub fn problem(check: &'static str, message: impl ToString, remedy: impl ToString) -> Self {
        Self {
            state: Severity::Problem,
            remedy: Some(remedy.to_string()),
            ..Self::ok(check, message)
        }
    }

    pub fn is_problem(&self) -> bool {
        self.state == Severity::Problem
    }

    fn show(&self, screen: &mut Screen) {
        let state = match self.state {
            Severity::Ok => "ok",
            Severity::Absent => "-",
            Severity::Warning => "warning",
            Severity::Problem => "PROBLEM",
        };
        let remedy = self.remedy.iter().map(|remedy| format!("To mend: {remedy}"));
        let mut margins = std::iter::once((state, self.check)).chain(std::iter::repeat(("", "")));
        let options = Options::new(TEXT_WIDTH).word_splitter(WordSplitter::NoHyphenation);
        for text in std::iter::once(self.message.clone()).chain(remedy) {
            for (line, (state, check)) in
                textwrap::wrap(&printable(&text), &options).iter().zip(&mut margins)
            {
                screen.line(format!("{state:STATE_WIDTH$}{check:CHECK_WIDTH$}{line}"));
            }
        }
    }
}

#[derive(Serialize)]
pub struct Checkup {
    pub ok: bool,
    checks: Vec<Finding>,
}

impl Checkup {
    pub fn of(checks: Vec<Finding>) -> Self {
        Self { ok: !checks.iter().any(Finding::is_problem), checks }
    }

    pub fn show(&self, screen: &mut Screen) {
        for finding in &self.checks {
            finding.show(screen);
        }
        let problems = self.checks.iter().filter(|finding| finding.is_problem()).count();
        screen.line("");
        screen.line(format!("{} found", count(problems as u64, "problem")));
    }
}
