//! Finds configured arms that `launch` could not start.

use crate::config::Config;
use crate::launch::Placeholders;
use crate::policy::Bandit;
use crate::report::doctor::Finding;
use crate::util::program::Program;

/// `stored` are the arms that the store has met. The operator's own loop may be what starts those.
pub fn commands(config: &Config, stored: &[String]) -> Vec<Finding> {
    let canonical = |arm: &str| config.names().arm(&Bandit::Harness, arm).pooled();
    let finding = |arm: &str| {
        let cause = match config.launch.command(&Placeholders { arm, prompt: "", session: "" }) {
            Err(error) => format!("{error:#}"),
            Ok(line) => {
                // A relative path starts at the task's folder, which is not known here.
                let is_relative = |it: &String| it.contains('/') && !it.starts_with('/');
                let missing = Program::Words(line.words).missing().filter(|it| !is_relative(it))?;
                format!("cannot find the program {missing}")
            }
        };
        let message = format!("`launch` cannot start {arm}: {cause}");
        Some(if stored.iter().any(|other| canonical(other) == canonical(arm)) {
            Finding::warning("arms", message)
        } else {
            Finding::problem(
                "arms",
                message,
                "install its harness, or set `commands` under [launch]",
            )
        })
    };
    config.policy.arms.iter().filter_map(|arm| finding(arm)).collect()
}
