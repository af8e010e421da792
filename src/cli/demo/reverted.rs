//! The chapter in which the busiest arm is not the best.

use anyhow::{Context, ensure};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::logs::{self, PretendRun, Step};
use super::narrator::Narrator;
use super::project::Project;
use super::sandbox::Sandbox;
use crate::queries::arms::ArmSummary;
use crate::rpc::methods::{Arms, Finish, Select, Sync};

const BUSY: &str = "busy";
const CAREFUL: &str = "careful";
/// Each model, and the commits that it makes in a run.
const MODELS: [(&str, usize); 2] = [(BUSY, 4), (CAREFUL, 1)];
const RUNS_EACH: usize = 15;
/// Only one in this many of the busy model's runs is kept.
const KEPT_EVERY: usize = 8;
const MINUTE: SignedDuration = SignedDuration::from_mins(1);

pub fn play(daemon: &mut Sandbox<'_>, narrator: &mut Narrator<'_>) -> anyhow::Result<()> {
    narrator.chapter("6. Busy is not good")?;
    let folder = daemon.home.join("project");
    let mut project = Project::create(&folder)?;
    let mut time = Timestamp::now() - 5 * 24 * 60 * MINUTE;
    project.commit("Start", time)?;
    let mut reverted = Vec::new();
    for (number, (model, commits)) in MODELS.into_iter().cycle().take(2 * RUNS_EACH).enumerate() {
        time += MINUTE;
        let files = Vec::from_iter((0..commits).map(|part| format!("run_{number}_{part}.py")));
        let steps = files
            .iter()
            .map(|file| write_and_commit(&mut project, file, time))
            .collect::<anyhow::Result<_>>()?;
        let id = format!("{number:08x}-0000-4000-8000-000000000006");
        let log = logs::claude_code(&PretendRun {
            id,
            model,
            steps,
            time,
            folder: &folder.to_string_lossy(),
        });
        let log = daemon.write(&log.path, &log.text)?;
        let selection =
            daemon.call::<Select>(json!({ "arms": [format!("claude-code:{model}")] }))?;
        daemon
            .call::<Finish>(json!({ "log": log.to_string_lossy(), "selection": selection.id }))?;
        reverted.extend(files.into_iter().filter(|_| model == BUSY && number / 2 % KEPT_EVERY > 0));
    }
    narrator.say(
        "Two more models work in a real git repository. One makes four commits a run, and the \
         other one. By their grades the busy one leads:",
    )?;
    narrator.show(&arms_led_by(BUSY, daemon)?)?;
    project.files.retain(|file, _| !reverted.contains(file));
    project.commit("Revert", time + 24 * 60 * MINUTE)?;
    daemon.reach_deadlines()?;
    daemon.call::<Sync>(json!({}))?;
    narrator.say("")?;
    narrator.say(
        "The next day most of its work is reverted. When the deadlines have passed, the \
         daemon looks for each session's lines on the main branch. No grade changes, but the \
         picks now go to the careful model:",
    )?;
    narrator.show(&arms_led_by(CAREFUL, daemon)?)
}

fn write_and_commit(project: &mut Project, file: &str, time: Timestamp) -> anyhow::Result<Step> {
    let text = String::from_iter((0..12).map(|line| format!("load_setting('{file}', {line})\n")));
    let command = format!("cat > {file} <<'END'\n{text}END\ngit add . && git commit -m Work");
    project.files.insert(file.to_owned(), text);
    Ok(Step {
        command,
        output: format!("[main {:.8}] Work\n 1 file changed\n", project.commit("Work", time)?),
    })
}

fn arms_led_by(model: &str, daemon: &mut Sandbox<'_>) -> anyhow::Result<Vec<ArmSummary>> {
    let mut arms = daemon.call::<Arms>(json!({}))?;
    arms.retain(|it| MODELS.iter().any(|(model, _)| it.posterior.arm.ends_with(model)));
    ensure!(
        arms.first().context("no arm has run")?.posterior.arm.ends_with(model),
        "the {model} model does not lead"
    );
    Ok(arms)
}
