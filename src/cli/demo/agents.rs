//! Three pretend agents of unequal skill, which the daemon knows only by their logs.

use anyhow::Context;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::logs::{self, Log, PretendRun, Step};

pub const BEST_HARNESS: &str = "codex";
pub const BEST_ARM: &str = "codex:model-a";
/// Each arm, and the chance that it commits each of a run's tasks.
const SKILLS: [(&str, f64); 3] =
    [(BEST_ARM, 0.8), ("claude-code:model-b", 0.2), ("claude-code:model-c", 0.05)];
const TASKS: usize = 4;
const SEED: u64 = 1;

pub struct Agents {
    random: StdRng,
    /// What Codex calls its command tool.
    pub command_tool: &'static str,
}

impl Agents {
    pub fn new() -> Self {
        Self { random: StdRng::seed_from_u64(SEED), command_tool: "exec_command" }
    }

    pub fn arms() -> [&'static str; 3] {
        SKILLS.map(|(arm, _)| arm)
    }

    pub fn next_seed(&mut self) -> u64 {
        self.random.random()
    }

    pub fn run(&mut self, arm: &str) -> anyhow::Result<Log> {
        let agent = SKILLS.iter().find(|(known, _)| *known == arm).zip(arm.split_once(':'));
        let (&(_, skill), (harness, model)) =
            agent.with_context(|| format!("the demo has no agent {arm}"))?;
        let id = format!("{:08x}-0000-4000-8000-000000000000", self.random.random::<u32>());
        let run = PretendRun {
            id,
            model,
            steps: (0..TASKS).map(|task| self.step(task, skill)).collect(),
            time: jiff::Timestamp::now(),
            folder: "/demo/project",
        };
        Ok(match harness {
            BEST_HARNESS => logs::codex(&run, self.command_tool),
            _ => logs::claude_code(&run),
        })
    }

    fn step(&mut self, task: usize, skill: f64) -> Step {
        if !self.random.random_bool(skill) {
            return Step { command: format!("ls task-{task}"), output: "main.py\n".into() };
        }
        let hash: u32 = self.random.random();
        Step {
            command: format!("git commit -am 'Do task {task}'"),
            output: format!("[main {hash:08x}] Do task {task}\n 1 file changed\n"),
        }
    }
}
