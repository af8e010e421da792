//! The configuration that `init` proposes, and what it tells the operator.

use std::path::Path;

use anstyle::Style;
use serde::Serialize;

use super::harnesses::Installed;
use crate::report::Screen;
use crate::util::text::{printable_json, quoted};

#[derive(Serialize)]
pub struct Proposal {
    config: String,
    /// It is false if the file was there already.
    pub written: bool,
    arms: Vec<String>,
    harnesses: Vec<Installed>,
    check: Option<&'static str>,
    pub text: String,
}

impl Proposal {
    pub fn new(path: &Path, harnesses: Vec<Installed>, check: Option<&'static str>) -> Self {
        let arms = Vec::from_iter(harnesses.iter().flat_map(Installed::arms));
        let text = configuration(&arms, &harnesses, check);
        Self { config: path.display().to_string(), written: false, arms, harnesses, check, text }
    }

    pub fn show(&self, screen: &mut Screen) {
        if self.written {
            screen.line(format!("Wrote {}", self.config));
        } else {
            screen.line(format!("Left {} as it is. A new one would be:", self.config));
            screen.line("");
            self.text.lines().for_each(|line| screen.line(format!("    {line}").trim_end()));
        }
        screen.line("");
        for advice in self.harnesses.iter().flat_map(Installed::advice).chain(self.next_steps()) {
            screen.paragraph(0, &advice, Style::new());
        }
        screen.line("");
        loop_lines(self.check).iter().for_each(|line| screen.line(format!("    {line}")));
    }

    fn next_steps(&self) -> impl Iterator<Item = String> {
        let arms = match (self.harnesses.len(), self.arms.len()) {
            (0, _) => Some("No harness is on the PATH. Install one, and add it to `arms`."),
            (_, 1) => Some("Add a second arm to `arms`, so that a failed task can go to another."),
            _ => None,
        };
        let check = match self.check {
            Some(check) => format!("This project's check is likely `{check}`."),
            None => {
                "Found no tests here. CHECK is a command that exits 0 if a task is done.".into()
            }
        };
        let start = "Start the daemon with `banditd service install`, and then run this in the \
            project. `next-task` is your own program, which prints one task:";
        arms.map(String::from).into_iter().chain([check, start.to_owned()])
    }
}

impl Installed {
    fn needs_provider(&self) -> bool {
        self.definition.first_use.needs_provider
    }

    fn arms(&self) -> impl Iterator<Item = String> {
        let models = self.models.iter().filter(|_| !self.needs_provider());
        models.map(|model| format!("{}:{model}", self.harness))
    }

    /// The arm that the operator must complete, if the logs give none that can be started.
    fn incomplete_arm(&self) -> Option<String> {
        let provider = if self.needs_provider() { "PROVIDER/" } else { "" };
        let model = self.models.first().map_or("MODEL", String::as_str);
        self.arms().next().is_none().then(|| format!("{}:{provider}{model}", self.harness))
    }

    fn permitted_command(&self) -> Option<String> {
        let built_in = self.definition.launch;
        let end = built_in.iter().position(|word| *word == "--").unwrap_or(built_in.len());
        let words = [&built_in[..end], self.permission, &built_in[end..]].concat();
        let words = Vec::from_iter(words.into_iter().map(quoted)).join(", ");
        (!self.permission.is_empty()).then(|| format!("commands.{} = [{words}]", self.harness))
    }

    fn advice(&self) -> [String; 2] {
        let name = self.harness;
        let arms = match self.incomplete_arm() {
            Some(arm) => format!("{name} is installed. Complete the arm {arm} to use it."),
            None => format!("{name} has lately run {}.", self.models.join(" and ")),
        };
        let permission = match self.permission {
            [] => {
                "- It needs no permission, and will run any command that its model asks for.".into()
            }
            flags => format!(
                "- Unless its own settings let it write files and run commands, it still needs \
                 `{}`. Uncomment `commands.{name}` to grant that.",
                flags.join(" ")
            ),
        };
        [arms, permission]
    }
}

fn loop_lines(check: Option<&str>) -> [String; 3] {
    [
        "while task=$(next-task); do".to_owned(),
        format!("    banditd launch --check '{}' \"$task\"", check.unwrap_or("CHECK")),
        "done".to_owned(),
    ]
}

fn configuration(arms: &[String], harnesses: &[Installed], check: Option<&str>) -> String {
    let literal = |arm: &str| printable_json(&quoted(arm)).into_owned();
    let mut lines = vec!["# config.example.toml explains every key. The loop is:".to_owned()];
    lines.extend(loop_lines(check).map(|line| format!("#     {line}")));
    lines.extend(["", "# The harnesses and models to pick from.", "arms = ["].map(String::from));
    lines.extend(arms.iter().map(|arm| format!("    {},", literal(arm))));
    let incomplete = harnesses.iter().filter_map(Installed::incomplete_arm);
    lines.extend(incomplete.map(|arm| format!("    # {},", literal(&arm))));
    lines.push("]".to_owned());
    let commands = Vec::from_iter(harnesses.iter().filter_map(Installed::permitted_command));
    if !commands.is_empty() {
        let note = "# Each line lets a harness write files and run commands without asking.";
        lines.extend(["", "[launch]", note].map(String::from));
        lines.extend(commands.iter().map(|command| format!("# {command}")));
    }
    lines.join("\n") + "\n"
}
