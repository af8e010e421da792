//! Fills in a harness's command.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Context;

use super::settings::Settings;
use crate::sessions::harness::{self, Environment, Harness};
use crate::sessions::model;
use crate::util::bounded::home;
use crate::util::program::can_run;

/// Linux passes no argument over 128 KiB.
pub const LONGEST_PROMPT: usize = 128_000;

/// What is filled into a command.
pub struct Placeholders<'a> {
    /// As it was spelled, since a harness may need the provider's prefix.
    pub arm: &'a str,
    pub prompt: &'a str,
    /// The id that the session is to have, if the harness lets us choose.
    pub session: &'a str,
}

#[derive(Debug, Default, PartialEq)]
pub struct CommandLine {
    pub variables: Vec<(String, String)>,
    pub words: Vec<String>,
    /// The prompt, if no word has it.
    pub input: Option<String>,
    pub names_session: bool,
    /// The arm names an effort, and the command has no place for it.
    pub drops_effort: bool,
    harness_name: String,
    /// The program is the harness's own, and not a wrapper.
    runs_harness: bool,
    /// The positions of the words that hold the prompt.
    prompt_positions: Vec<usize>,
}

impl CommandLine {
    /// What the operator must do, if the harness says by this exit code that it declined to start.
    pub fn refusal(&self, exit_code: i32) -> Option<&'static str> {
        let (_, remedy) =
            self.harness().refusal_codes.iter().find(|(code, _)| *code == exit_code)?;
        Some(remedy)
    }

    pub(super) fn harness(&self) -> &'static Harness {
        harness::reader_of(&self.harness_name)
    }

    /// The value that an environment variable will have for the harness.
    pub(super) fn variable(&self, name: &str) -> Option<OsString> {
        let own = self.variables.iter().rfind(|(variable, _)| variable == name);
        own.map(|(_, value)| value.into()).or_else(|| std::env::var_os(name))
    }

    pub(super) fn with_environment<T>(
        &self,
        work: impl FnOnce(&Environment<'_>) -> T,
    ) -> anyhow::Result<T> {
        let home = self.variable("HOME").map(PathBuf::from).map_or_else(home, Ok)?;
        Ok(work(&Environment { home: &home, variable: &|name| self.variable(name) }))
    }

    /// The words, if they are the harness's own. The prompt is left empty, so that no text in a task
    /// can pass for a permission.
    pub(super) fn words_for_harness(&self) -> Option<Vec<&str>> {
        let words = self.words.iter().enumerate().map(|(position, word)| {
            if self.prompt_positions.contains(&position) { "" } else { word.as_str() }
        });
        self.runs_harness.then(|| words.collect())
    }

    /// `options` follow the operator's own.
    pub(super) fn change_options(&mut self, replacements: &[(usize, String)], options: &[String]) {
        for (position, replacement) in replacements {
            if !self.prompt_positions.contains(position)
                && let Some(word) = self.words.get_mut(*position)
            {
                word.clone_from(replacement);
            }
        }
        let end = self.words.iter().position(|word| word == "--").unwrap_or(self.words.len());
        self.words.splice(end..end, options.iter().cloned());
        for position in self.prompt_positions.iter_mut().filter(|position| **position >= end) {
            *position += options.len();
        }
    }
}

impl Settings {
    pub fn command(&self, given: &Placeholders<'_>) -> anyhow::Result<CommandLine> {
        let (name, model) = given
            .arm
            .split_once(':')
            .with_context(|| format!("the arm {:?} is not harness:model", given.arm))?;
        let name = crate::policy::names::harness(name);
        let (model, effort) = model::split_named_effort(model.trim());
        let built_in = harness::reader_of(&name).launch;
        let mut template = self
            .commands
            .get(&name)
            .map_or(built_in.to_vec(), |words| words.iter().map(String::as_str).collect());
        let has = |placeholder: &str| template.iter().any(|word| word.contains(placeholder));
        let mut line = CommandLine {
            input: (!has("{prompt}")).then(|| given.prompt.to_owned()),
            names_session: has("{session}"),
            drops_effort: effort.is_some() && !has("{effort}"),
            harness_name: name.clone(),
            runs_harness: program(&template) == program(built_in),
            ..CommandLine::default()
        };
        if given.prompt.starts_with('-')
            && line.runs_harness
            && needs_end_of_options(&template, built_in)
        {
            template.insert(template.len() - 1, "--");
        }
        let values = [
            ("{model}", model),
            ("{effort}", effort.unwrap_or_default()),
            ("{session}", given.session),
            ("{prompt}", given.prompt),
        ];
        for word in if effort.is_some() { template } else { without_effort(template) } {
            match variable(word).filter(|_| line.words.is_empty()) {
                Some((name, value)) => line.variables.push((name.to_owned(), fill(value, &values))),
                None => {
                    if word.contains("{prompt}") {
                        line.prompt_positions.push(line.words.len());
                    }
                    line.words.push(fill(word, &values));
                }
            }
        }
        anyhow::ensure!(
            !line.words.is_empty(),
            "there is no command for the harness {name:?}; set `commands.{name}` under [launch]"
        );
        Ok(line)
    }
}

/// Whether the program of the harness's built-in command is on the `PATH`.
pub fn is_installed(harness: &Harness) -> bool {
    program(harness.launch).is_some_and(can_run)
}

/// The name of the program that a command runs, without its folder.
fn program<'a>(template: &[&'a str]) -> Option<&'a str> {
    template.iter().find(|word| variable(word).is_none())?.rsplit('/').next()
}

/// Whether the harness would take the prompt in an operator's command for a flag.
fn needs_end_of_options(template: &[&str], built_in: &[&str]) -> bool {
    built_in.ends_with(&["--", "{prompt}"])
        && template.ends_with(&["{prompt}"])
        && !template.contains(&"--")
}

fn variable(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    })
}

/// Drops each word that has the effort, and the flag whose value it is.
fn without_effort(template: Vec<&str>) -> Vec<&str> {
    let mut words = Vec::<&str>::new();
    for word in template {
        if word.contains("{effort}") {
            words.pop_if(|flag| flag.starts_with('-') && !word.starts_with('-'));
        } else {
            words.push(word);
        }
    }
    words
}

/// In one pass, so that a value is never searched for placeholders.
fn fill(word: &str, values: &[(&str, &str)]) -> String {
    let first = values
        .iter()
        .filter_map(|(name, value)| Some((word.split_once(name)?, value)))
        .min_by_key(|((before, _), _)| before.len());
    first.map_or(word.to_owned(), |((before, after), value)| {
        [before, value, &fill(after, values)].concat()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn codex_line(command: &str, prompt: &str) -> CommandLine {
        let words = command.split(' ').map(String::from).collect();
        let settings =
            Settings { commands: [("codex".into(), words)].into(), ..Settings::default() };
        settings.command(&Placeholders { arm: "codex:m", prompt, session: "id" }).unwrap()
    }

    #[test]
    fn a_prompt_is_never_read_as_an_option() {
        let line = codex_line("A=b /bin/codex exec {prompt} --json", "--add-dir=.git");
        assert_eq!(line.words_for_harness().unwrap(), ["/bin/codex", "exec", "", "--json"]);
    }

    #[test]
    fn the_options_of_a_wrapper_are_not_read() {
        assert_eq!(codex_line("sudo -u agent codex exec {prompt}", "p").words_for_harness(), None);
    }

    #[test]
    fn carried_options_follow_the_operators_and_precede_the_prompt() {
        let mut line = codex_line("codex exec --old -- {prompt}", "p");
        line.change_options(&[(2, "--new".into())], &["--more".into()]);
        assert_eq!(line.words, ["codex", "exec", "--new", "--more", "--", "p"]);
    }

    #[test]
    fn a_prompt_stays_one_piece_of_text() {
        let own = ["codex", "exec", "-c", "effort={effort}", "--model", "{model}", "{prompt}"]
            .map(String::from);
        let settings =
            Settings { commands: [("codex".into(), own.to_vec())].into(), ..Settings::default() };
        let line =
            |arm, prompt| settings.command(&Placeholders { arm, prompt, session: "id" }).unwrap();
        assert_eq!(
            line("codex:m+high", "say {model}").words,
            ["codex", "exec", "-c", "effort=high", "--model", "m", "say {model}"]
        );
        assert_eq!(
            line("codex:m", "--yolo").words,
            ["codex", "exec", "--model", "m", "--", "--yolo"]
        );
        assert_eq!(
            line("gptme:openai/m+low", "p").variables,
            [("GPTME_THINKING_EFFORT".into(), "low".into())]
        );
        assert!(line("gemini:m+low", "-p").drops_effort);
        assert!(
            settings.command(&Placeholders { arm: "aider:m", prompt: "p", session: "id" }).is_err()
        );
    }
}
