//! Adds to the operator's prompt the lessons that are picked for it.

use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{Context, ensure};

use super::context::Launch;
use super::heartbeat::LEASE;
use super::waiting::has_code;
use crate::launch::LONGEST_PROMPT;
use crate::policy::Bandit;
use crate::rpc;
use crate::rpc::methods::{Select, SelectionId};

/// The lessons' selection joins `selections`, even if this fails after that.
pub fn with_lessons(
    launch: Launch<'_>,
    selections: &mut Vec<SelectionId>,
) -> anyhow::Result<String> {
    let Launch { arguments, config, waiter } = launch;
    let mut prompt = arguments.prompt.clone();
    let has_lessons = || config.lesson_catalog().is_some_and(|it| it.in_use().next().is_some());
    let usual = || NonZeroUsize::new(config.launch.lessons).filter(|_| has_lessons());
    let Some(k) = arguments.select.k.or_else(usual) else { return Ok(prompt) };
    let request = Select {
        bandit: Bandit::Lessons,
        arms: None,
        k: Some(k),
        lease: Some(LEASE),
        task: None,
        attempts: None,
        worth: None,
        ..arguments.select.clone()
    };
    let selection = match waiter.select_lessons(&request) {
        Err(error) if has_code(&error, rpc::Error::UNAVAILABLE) => return Ok(prompt),
        selection => selection.context("cannot pick lessons")?,
    };
    selections.push(SelectionId(selection.id));
    for pick in &selection.picks {
        let body = crate::lessons::text::body(Path::new(&pick.arm))
            .with_context(|| format!("cannot read {}", pick.arm))?;
        prompt += &format!("\n\n<lesson>\n{body}\n</lesson>");
    }
    ensure!(
        prompt.len() <= LONGEST_PROMPT,
        "with its lessons the prompt has more than {LONGEST_PROMPT} bytes"
    );
    Ok(prompt)
}
