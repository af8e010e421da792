//! The last chapter: one arm fails a task, and another solves it.

use anyhow::{Context, ensure};
use jiff::Timestamp;
use serde_json::json;

use super::logs::{self, PretendRun, Step};
use super::narrator::Narrator;
use super::sandbox::Sandbox;
use crate::report::tasks::{attempt_line, task_line};
use crate::rpc::methods::{Finish, Outcome, Select, Tasks};

/// Each model, and the only subject that it gets right.
const MODELS: [(&str, &str); 2] = [("frontend", "page"), ("backend", "query")];
/// The tasks' subjects, in turn. No model gets the last one right.
const SUBJECTS: [&str; 10] =
    ["page", "query", "page", "page", "query", "page", "query", "page", "page", "build"];
const CONTEXTS: [&str; 3] = ["bug", "bug", "feature"];
const TASKS: usize = 30;
/// The work of one task in this many passes its check, and is thrown away all the same.
const DISCARDED_EVERY: usize = 13;
const TASKS_SHOWN: usize = 6;

pub fn play(daemon: &mut Sandbox<'_>, narrator: &mut Narrator<'_>) -> anyhow::Result<()> {
    narrator.chapter("7. Two arms solve more than one")?;
    for (subject, number) in SUBJECTS.into_iter().cycle().zip(1..=TASKS) {
        work_on(number, subject, daemon)?;
    }
    let mut tasks = daemon.call::<Tasks>(json!({}))?;
    let solved = tasks.iter().filter(|task| task.solved == Some(true)).count();
    let alone =
        |(_, strength)| SUBJECTS.iter().cycle().take(TASKS).filter(|it| **it == strength).count();
    let [first, second] = MODELS.map(alone);
    ensure!(solved > first.max(second), "two arms solved no more than one");
    let retried = tasks.iter().find(|task| task.attempts.len() > 1 && task.solved == Some(true));
    let retried = retried.context("no task needed a second attempt")?;
    narrator.say(&format!(
        "Of {TASKS} tasks, one new model can solve {first} and another {second}. Each attempt is \
         checked, and a task that fails goes to the other arm:"
    ))?;
    for attempt in &retried.attempts {
        narrator.quote(&attempt_line(&retried.task, attempt))?;
    }
    narrator.quote(&task_line(retried))?;
    narrator.say(&format!("Together they solve {solved}. These are the latest:"))?;
    tasks.truncate(TASKS_SHOWN);
    narrator.show(&tasks)
}

/// The operator's loop for one task: select, run, check and finish, until an attempt passes.
fn work_on(number: usize, subject: &str, daemon: &mut Sandbox<'_>) -> anyhow::Result<()> {
    let arms = MODELS.map(|(model, _)| format!("claude-code:{model}"));
    let request = json!({
        "arms": arms, "task": format!("T-{number}"), "prompt": format!("Mend the slow {subject}"),
        "seed": number, "attempts": MODELS.len(), "repository": "/demo/shop",
        "context": CONTEXTS[number % CONTEXTS.len()],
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
        let passed = strength == subject;
        daemon.call::<Finish>(json!({
            "log": log.to_string_lossy(), "selection": selection.id, "passed": passed,
            "branch": format!("banditd/T-{number}-{}", attempt + 1),
        }))?;
        if passed {
            let kept = u8::from(!number.is_multiple_of(DISCARDED_EVERY));
            daemon.call::<Outcome>(json!({ "log": log.to_string_lossy(), "kept": kept }))?;
            break;
        }
    }
    Ok(())
}
