//! Puts lessons into a harness's command, and keeps its own matchers from giving them again.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::command::{CommandLine, LONGEST_PROMPT};
use crate::sessions::harness::{GivenLesson, Instructions, Options};

/// gptme reads the first, and its hook for other harnesses the second.
const HOLDOUT_VARIABLES: [&str; 2] = ["GPTME_LESSONS_HOLDOUT", "HOLDOUT_LESSONS"];

/// It must be kept until the harness has ended.
pub struct Delivered {
    _scratch: TempDir,
    /// The log will name each lesson that reaches the model.
    pub is_logged: bool,
}

impl CommandLine {
    /// Uses the harness's own channel. Returns `None`, and changes nothing, if there is none to use.
    pub fn deliver(&mut self, lessons: &[GivenLesson], dir: &Path) -> Option<Delivered> {
        let words = self.words_for_harness()?;
        let scratch = TempDir::with_prefix("banditd-lessons-").ok()?;
        let delivery = self.with_environment(|environment| {
            (self.harness().channel)(&Instructions {
                lessons,
                options: Options::of(&words),
                dir,
                scratch: scratch.path(),
                environment,
                read: &|file| fs::read_to_string(file).ok(),
            })
        });
        let delivery = delivery.ok()??;
        let replacements = delivery.replacements.iter().map(|(_, word)| word);
        if replacements.chain(&delivery.options).any(|word| word.len() > LONGEST_PROMPT) {
            return None;
        }
        if let Some((file, text)) = &delivery.file {
            fs::create_dir_all(file.parent()?).and_then(|()| fs::write(file, text)).ok()?;
        }
        self.change_options(&delivery.replacements, &delivery.options);
        self.variables.extend(delivery.variable.map(|(name, value)| (name.to_owned(), value)));
        Some(Delivered { _scratch: scratch, is_logged: delivery.is_logged })
    }

    /// Each of `endings` is the end of a lesson's path, so that a copy in a worktree is meant too.
    pub fn hold_out(&mut self, endings: &[String]) {
        for name in HOLDOUT_VARIABLES.into_iter().filter(|_| !endings.is_empty()) {
            let own = self.variable(name).and_then(|own| own.into_string().ok());
            let all = Vec::from_iter(own.into_iter().chain(endings.iter().cloned()));
            self.variables.push((name.to_owned(), all.join(",")));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::launch::{Placeholders, Settings};

    const TEXT: &str = "<lesson>\nStage first.\n</lesson>";

    /// `files` are written into a folder that is both the home and the project.
    fn deliver(
        harness: &str,
        command: &str,
        files: &[(&str, &str)],
    ) -> (CommandLine, Option<Delivered>) {
        let home = TempDir::new().unwrap();
        for (name, text) in files {
            fs::create_dir_all(home.path().join(name).parent().unwrap()).unwrap();
            fs::write(home.path().join(name), text).unwrap();
        }
        let places = format!("HOME={} CODEX_HOME= PI_CODING_AGENT_DIR=", home.path().display());
        let words = format!("{places} {command}").split(' ').map(String::from).collect();
        let settings =
            Settings { commands: [(harness.into(), words)].into(), ..Settings::default() };
        let arm = &format!("{harness}:m");
        let mut line =
            settings.command(&Placeholders { arm, prompt: "Work.", session: "s" }).unwrap();
        let lesson = GivenLesson { path: "/lessons/a.md".into(), body: "Stage first.".into() };
        let delivered = line.deliver(&[lesson], home.path());
        (line, delivered)
    }

    #[test]
    fn lessons_join_the_operators_own_system_prompt() {
        let (line, _) = deliver("claude-code", "claude -- {prompt}", &[]);
        assert_eq!(
            line.words,
            ["claude", &format!("--append-system-prompt={TEXT}"), "--", "Work."]
        );

        let (line, _) = deliver("claude-code", "claude --append-system-prompt Mine", &[]);
        assert_eq!(line.words[2..], [format!("Mine\n\n{TEXT}")]);

        let command = "claude --append-system-prompt-file own.md";
        let (line, _kept) = deliver("claude-code", command, &[("own.md", "Mine")]);
        assert_eq!(fs::read_to_string(&line.words[2]).unwrap(), format!("Mine\n\n{TEXT}"));
    }

    #[test]
    fn lessons_join_the_operators_own_instructions_in_opencode() {
        let command = r#"OPENCODE_CONFIG_CONTENT={"instructions":["own.md"]} opencode run"#;
        let (line, _kept) = deliver("opencode", command, &[]);
        let config: serde_json::Value = line.variables.last().unwrap().1.parse().unwrap();
        assert_eq!(config["instructions"][0], "own.md");
        assert_eq!(fs::read_to_string(config["instructions"][1].as_str().unwrap()).unwrap(), TEXT);
    }

    #[test]
    fn a_channel_is_not_used_where_it_would_displace_something_or_reach_nobody() {
        let own =
            [(".codex/config.toml", "developer_instructions = 'x'"), (".pi/APPEND_SYSTEM.md", "x")];
        for (harness, command, files, is_used) in [
            ("codex", "codex exec", &[][..], true),
            ("codex", "codex exec", &own, false),
            ("codex", "codex exec -c developer_instructions=x", &[], false),
            ("codex", "sudo codex exec", &[], false),
            ("pi", "pi", &[], true),
            ("pi", "pi", &own, false),
            ("gptme", "gptme --tools +browser", &[], true),
            ("gptme", "gptme --tools shell,save", &[], false),
            ("gptme", "GPTME_LESSONS_AUTO_INCLUDE=False gptme", &[], false),
            ("copilot", "copilot", &[], true),
            ("copilot", "copilot --no-custom-instructions", &[], false),
        ] {
            assert_eq!(deliver(harness, command, files).1.is_some(), is_used, "{command}");
        }
    }
}
