//! Fills in a harness's command. Pure.

use anyhow::Context;

use super::settings::Settings;
use crate::sessions::{harness, model};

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
            ..CommandLine::default()
        };
        if given.prompt.starts_with('-') && needs_end_of_options(&template, built_in) {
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
                None => line.words.push(fill(word, &values)),
            }
        }
        anyhow::ensure!(
            !line.words.is_empty(),
            "there is no command for the harness {name:?}; set `commands.{name}` under [launch]"
        );
        Ok(line)
    }
}

/// Whether an operator's command runs the harness's own program, which would take the prompt for a flag.
fn needs_end_of_options(template: &[&str], built_in: &[&str]) -> bool {
    let program = |words: &[&str]| {
        Some(words.iter().find(|word| variable(word).is_none())?.rsplit('/').next()?.to_owned())
    };
    built_in.ends_with(&["--", "{prompt}"])
        && template.ends_with(&["{prompt}"])
        && !template.contains(&"--")
        && program(template) == program(built_in)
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
