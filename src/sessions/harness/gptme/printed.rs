//! Takes a command's output and status out of the prose around them.

use std::path::Path;

use memchr::memmem;

use super::markdown;
use crate::sessions::event::{Outcome, Output};
use crate::sessions::harness::interface::SideFiles;
use crate::util::hash;

/// Notes that gptme appends to a command's result.
const POSTSCRIPTS: [&str; 2] = ["\n\n\n📂 Workspace detected: ", "\n\n\nNote: the shell exited ("];
const CUT_MARKS: [&str; 2] = ["... (", "...(truncated"];

/// A foreground command's result.
pub struct CommandResult<'a> {
    /// The command, or its start.
    pub echo: &'a str,
    pub body: &'a str,
    /// `None` if the result ends in a way that is not known.
    pub outcome: Option<Outcome>,
}

impl<'a> CommandResult<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (header, rest) = text.split_once(':')?;
        let (echo, mut body) = match rest.strip_prefix("\n```bash\n") {
            Some(fenced) => fenced.split_once("\n```\n")?,
            None => rest.strip_prefix(" `")?.split_once("`\n")?,
        };
        for note in POSTSCRIPTS {
            if let Some(start) = memmem::find(body.as_bytes(), note.as_bytes()) {
                body = &body[..start];
            }
        }
        let body = body.trim();
        let outcome = if header.starts_with("Command interrupted")
            || header.starts_with("Command timed out")
        {
            Some(Outcome::CutOff)
        } else if header.starts_with("Command") {
            Some(Outcome::Failed)
        } else {
            status(body.lines().next_back().unwrap_or_default())
        };
        Some(Self { echo, body, outcome })
    }
}

/// Parses a result's last line. Success has no line of its own, so the output's closing backtick
/// comes last.
fn status(last_line: &str) -> Option<Outcome> {
    match last_line.strip_prefix("Return code: ") {
        Some(code) => code.parse().ok().map(Outcome::Exited),
        None => (last_line.ends_with('`') || last_line == "No output").then_some(Outcome::SUCCESS),
    }
}

/// The output in a result, with the full text of whatever gptme shortened and saved.
pub struct ToolOutput<'a> {
    body: &'a str,
    saved: Vec<Box<dyn Output>>,
    clipped: bool,
}

impl<'a> ToolOutput<'a> {
    pub fn new(body: &'a str, side_files: &dyn SideFiles) -> Self {
        let mut printed = Self { body, saved: Vec::new(), clipped: false };
        if !body.contains("truncated") && !body.contains("Pruned to") {
            return printed;
        }
        let job_log = || body.lines().rfind(|line| line.starts_with("Full output: `"));
        // gptme cuts standard output and standard error once each. Any further mark was printed by
        // the command.
        let mut paths: Vec<_> = body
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

impl Output for ToolOutput<'_> {
    fn each_line(&self, visit: &mut dyn FnMut(&str)) {
        if self.saved.is_empty() {
            self.shown().for_each(visit);
            return;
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

fn marks_a_cut(line: &str) -> bool {
    (CUT_MARKS.iter().any(|mark| line.starts_with(mark)) && line.contains("truncated"))
        || (line.starts_with("Pruned to ") && line.contains(" lines for the current query"))
}

/// The path from the session's folder, which may have moved since the log named it.
fn saved_path(note: &str) -> Option<&Path> {
    let path = note.get(note.rfind("tool-outputs/")?..)?;
    path.split([')', ';', '`']).next().map(Path::new)
}
