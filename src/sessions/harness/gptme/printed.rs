//! Takes a command's output and status out of the prose around them.

use std::path::Path;

use super::markdown;
use crate::sessions::event::{Outcome, Output};
use crate::sessions::harness::SideFiles;
use crate::util::hash;

/// Notes that gptme appends to a command's result.
const POSTSCRIPTS: [&str; 2] = ["\n\n\n📂 Workspace detected: ", "\n\n\nNote: the shell exited ("];
const CUT_MARKS: [&str; 2] = ["... (", "...(truncated"];

/// A foreground command's result.
pub struct Ran<'a> {
    /// The command, or its start.
    pub echo: &'a str,
    pub body: &'a str,
    /// `None` if the result ends in a way that is not known.
    pub outcome: Option<Outcome>,
}

impl<'a> Ran<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (header, rest) = text.split_once(':')?;
        let (echo, body) = match rest.strip_prefix("\n```bash\n") {
            Some(fenced) => fenced.split_once("\n```\n")?,
            None => rest.strip_prefix(" `")?.split_once("`\n")?,
        };
        let before = |body: &'a str, note| body.split_once(note).map_or(body, |(before, _)| before);
        let body = POSTSCRIPTS.into_iter().fold(body, before).trim();
        let outcome = match header {
            _ if ["Command interrupted", "Command timed out"]
                .iter()
                .any(|prefix| header.starts_with(prefix)) =>
            {
                Some(Outcome::CutOff)
            }
            _ if header.starts_with("Command") => Some(Outcome::Failed),
            _ => status(body.lines().next_back().unwrap_or_default()),
        };
        Some(Self { echo, body, outcome })
    }
}

/// Success has no line of its own: the output's closing backtick comes last.
fn status(last_line: &str) -> Option<Outcome> {
    match last_line.strip_prefix("Return code: ") {
        Some(code) => code.parse().ok().map(Outcome::Exited),
        None => (last_line.ends_with('`') || last_line == "No output").then_some(Outcome::SUCCESS),
    }
}

/// The output in a result, with the full text of whatever gptme shortened and saved.
pub struct Printed<'a> {
    body: &'a str,
    saved: Vec<Box<dyn Output>>,
    clipped: bool,
}

impl<'a> Printed<'a> {
    pub fn new(body: &'a str, side_files: &dyn SideFiles) -> Self {
        let mut printed = Self { body, saved: Vec::new(), clipped: false };
        let job_log = || body.lines().rfind(|line| line.starts_with("Full output: `"));
        // One cut each in standard output and standard error; any more were merely printed.
        let may_be_cut = body.contains("truncated") || body.contains("Pruned to");
        let mut paths: Vec<_> = (if may_be_cut { body } else { "" })
            .lines()
            .filter(|line| marks_a_cut(line))
            .take(2)
            .map(|mark| saved_path(mark).or_else(|| saved_path(job_log()?)))
            .collect();
        paths.dedup();
        for path in paths {
            match path.and_then(|path| side_files.output(path)) {
                Some(file) => printed.saved.push(file),
                None => printed.clipped = true,
            }
        }
        printed
    }

    fn shown(&self) -> impl Iterator<Item = &'a str> {
        let mut fenced = false;
        self.body.lines().filter_map(move |line| {
            if let Some(width) = markdown::fence(line) {
                // Fences in the output are not escaped, so none is trusted to end it.
                fenced |= matches!(&line[width..], "stdout" | "stderr" | "output");
                return None;
            }
            let inline = line.strip_prefix('`').and_then(|line| line.strip_suffix('`'));
            let is_output = fenced && !line.starts_with("Return code: ") && !marks_a_cut(line);
            inline.or(is_output.then_some(line))
        })
    }
}

impl Output for Printed<'_> {
    fn each_line(&self, visit: &mut dyn FnMut(&str)) {
        if self.saved.is_empty() {
            return self.shown().for_each(visit);
        }
        // A saved file repeats one stream's shown lines, and lacks the other's.
        let mut unsaved: hash::Set<&str> = self.shown().collect();
        for file in &self.saved {
            file.each_line(&mut |line| {
                unsaved.remove(line);
                visit(line);
            });
        }
        self.shown().filter(|line| unsaved.contains(line)).for_each(visit);
    }

    fn is_clipped(&self) -> bool {
        self.clipped
    }
}

#[inline(always)]
fn marks_a_cut(line: &str) -> bool {
    (CUT_MARKS.iter().any(|prefix| line.starts_with(prefix)) && line.contains("truncated"))
        || (line.starts_with("Pruned to ") && line.contains(" lines for the current query"))
}

/// The path from the session's folder, which may have moved since the log named it.
fn saved_path(note: &str) -> Option<&Path> {
    let path = note.get(note.rfind("tool-outputs/")?..)?;
    path.split([')', ';', '`']).next().map(Path::new)
}
