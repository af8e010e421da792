//! The last chapter: one arm fails a task, and another solves it.

use anyhow::{Context, ensure};
use jiff::Timestamp;
use serde_json::json;

use super::logs::{self, PretendRun, Step};
use super::narrator::Narrator;
use super::sandbox::Sandbox;
use crate::report::tasks::{attempt_line, task_line};
use crate::rpc::methods::{Finish, Select, Tasks};

/// Each model, and the only kind of task that it gets right.
const MODELS: [(&str, &str); 2] = [("frontend", "page"), ("backend", "query")];
const TASKS: usize = 6;

pub fn play(daemon: &mut Sandbox<'_>, narrator: &mut Narrator<'_>) -> anyhow::Result<()> {
    narrator.chapter("7. Two arms solve more than one")?;
    for (number, (_, kind)) in MODELS.into_iter().cycle().take(TASKS).enumerate() {
        work_on(number + 1, kind, daemon)?;
    }
    let tasks = daemon.call::<Tasks>(json!({}))?;
    ensure!(tasks.iter().all(|task| task.solved == Some(true)), "a task is not solved");
    let retried = tasks.iter().find(|task| task.attempts.len() > 1);
    let retried = retried.context("no task needed a second attempt")?;
    narrator.say(&format!(
        "Two last models each get only half of {TASKS} tasks right. Each attempt is checked, and \
         a task that fails goes to the other arm:"
    ))?;
    for attempt in &retried.attempts {
        narrator.quote(&attempt_line(&retried.task, attempt))?;
    }
    narrator.quote(&task_line(retried))?;
    narrator.say("Together they solve them all:")?;
    narrator.show(&tasks)
}

/// The operator's loop for one task: select, run, check and finish, until an attempt passes.
fn work_on(number: usize, kind: &str, daemon: &mut Sandbox<'_>) -> anyhow::Result<()> {
    let arms = MODELS.map(|(model, _)| format!("claude-code:{model}"));
    let request = json!({
        "arms": arms, "task": format!("T-{number}"), "prompt": format!("Mend the slow {kind}"),
        "seed": number,
    });
    for attempt in 0..MODELS.len() {
        let selection = daemon.call::<Select>(request.clone())?;
        let arm = &selection.picks.first().context("no arm was picked")?.arm;
        let found = MODELS.into_iter().find(|(model, _)| arm.ends_with(model));
        let (model, strength) = found.with_context(|| format!("the demo has no agent {arm}"))?;
        let id = format!("{number:04x}{attempt:04x}-0000-4000-8000-000000000007");
        let commit = Step {
            command: "git commit -am Mend".into(),
            output: format!("[main {id:.8}] Mend\n 1 file changed\n"),
        };
        let time = Timestamp::now();
        let run = PretendRun { id, model, steps: vec![commit], time, folder: "/demo/project" };
        let log = logs::claude_code(&run);
        let log = daemon.write(&log.path, &log.text)?;
        let passed = strength == kind;
        daemon.call::<Finish>(
            json!({ "log": log.to_string_lossy(), "selection": selection.id, "passed": passed }),
        )?;
        if passed {
            break;
        }
    }
    Ok(())
}
