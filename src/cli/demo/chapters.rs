//! The chapters. Each one checks with the daemon that what it tells has happened.

use anyhow::{Context, ensure};
use serde_json::json;

use super::agents::{Agents, BEST_ARM, BEST_HARNESS};
use super::narrator::Narrator;
use super::sandbox::Sandbox;
use crate::ledger::overview::Counts;
use crate::policy::Posterior;
use crate::rpc::SessionRecord;
use crate::rpc::methods::{Alarms, Arms, Finish, Finished, Select, Status};
use crate::util::text::count;

const RUNS_TO_LEARN: usize = 60;
const RUNS_WHILE_BLIND: usize = 20;
const RUNS_TO_RECOVER: usize = 40;
const RENAMED_TOOL: &str = "terminal";

struct Demo<'a> {
    daemon: Sandbox<'a>,
    narrator: Narrator<'a>,
    agents: Agents,
}

pub fn play<'a>(daemon: Sandbox<'a>, narrator: Narrator<'a>) -> anyhow::Result<()> {
    let mut demo = Demo { daemon, narrator, agents: Agents::new() };
    demo.narrator.say(
        "A real daemon is running in a scratch folder. Its logs are generated, in the formats of \
         Codex and Claude Code: the models are made up, and no agent runs. Every number below \
         comes from the daemon.",
    )?;
    let learnt = demo.learn()?;
    let held = demo.go_blind()?;
    demo.raise_alarm(&learnt)?;
    demo.mend(&held)?;
    demo.recover(&learnt)?;
    super::reverted::play(&mut demo.daemon, &mut demo.narrator)?;
    super::handover::play(&mut demo.daemon, &mut demo.narrator)
}

impl Demo<'_> {
    fn learn(&mut self) -> anyhow::Result<Posterior> {
        self.narrator.chapter("1. The bandit learns")?;
        self.operate(RUNS_TO_LEARN)?;
        let best = self.leader()?;
        let sessions = count(self.counts()?.counted, "session");
        self.narrator.say(&format!(
            "A loop asks which arm to run, runs it, and hands in the log. After {sessions}, \
             {BEST_ARM} leads, and has had {} of them.",
            best.observations
        ))?;
        self.show_arms()?;
        Ok(best)
    }

    fn go_blind(&mut self) -> anyhow::Result<SessionRecord> {
        self.narrator.chapter("2. A harness changes its format")?;
        self.agents.command_tool = RENAMED_TOOL;
        let held = self.operate(RUNS_WHILE_BLIND)?.into_iter().find(|run| run.grade.is_none());
        let held = held.context("no session was held")?;
        self.narrator.say(&format!(
            "Codex renames its command tool to `{RENAMED_TOOL}`. The work is as good as before, \
             but the grader cannot read it. A low grade would starve the best arm, so the session \
             is held:"
        ))?;
        self.narrator.quote(held.reason.as_deref().context("the held session has no reason")?)?;
        Ok(held)
    }

    fn raise_alarm(&mut self, learnt: &Posterior) -> anyhow::Result<()> {
        self.narrator.chapter("3. The alarm opens")?;
        let alarm = self.daemon.call::<Alarms>(json!({}))?.pop().context("no alarm opened")?;
        self.narrator.quote(&alarm.to_string())?;
        let now = self.leader()?;
        ensure!((now.alpha, now.beta) == (learnt.alpha, learnt.beta), "held sessions counted");
        let held = count(self.counts()?.held, "session");
        self.narrator
            .say(&format!("With {held} held, the posterior of {BEST_ARM} has not moved."))?;
        self.show_arms()
    }

    fn mend(&mut self, held: &SessionRecord) -> anyhow::Result<()> {
        self.narrator.chapter("4. One line mends it")?;
        let line = held.unread_examples.iter().find_map(|unread| unread.remedy.as_deref());
        let line = line.context("the held session suggests no mapping")?;
        self.narrator
            .say("The line from the held session's reason goes into the configuration:")?;
        self.narrator.quote(line)?;
        let epoch = self.daemon.mend(BEST_HARNESS, line)?;
        ensure!(self.daemon.call::<Alarms>(json!({}))?.is_empty(), "the alarm stayed open");
        self.narrator.say(&format!(
            "On SIGHUP the daemon reloads, opens epoch {epoch} for {BEST_HARNESS}, and closes the \
             alarm. What was held stays uncounted."
        ))
    }

    fn recover(&mut self, learnt: &Posterior) -> anyhow::Result<()> {
        self.narrator.chapter("5. The arm recovers")?;
        let runs = self.operate(RUNS_TO_RECOVER)?;
        ensure!(runs.iter().all(|run| run.reason.is_none()), "sessions are still held");
        let now = self.leader()?;
        ensure!(now.observations > learnt.observations, "{BEST_ARM} has learnt nothing new");
        self.narrator.say(&format!(
            "The renamed tool is read, and {BEST_ARM} learns again: it has gone from {} \
             observations to {}, and still leads.",
            learnt.observations, now.observations
        ))?;
        self.show_arms()
    }

    /// The operator's loop: select, run, finish.
    fn operate(&mut self, runs: usize) -> anyhow::Result<Vec<SessionRecord>> {
        let run_once = |_| {
            let request = json!({ "arms": Agents::arms(), "seed": self.agents.next_seed() });
            let selection = self.daemon.call::<Select>(request)?;
            let log =
                self.agents.run(&selection.picks.first().context("no arm was picked")?.arm)?;
            let path = self.daemon.write(&log.path, &log.text)?;
            let path = path.to_str().context("the scratch folder's name is not UTF-8")?;
            let request = json!({ "log": path, "selection": selection.id });
            match self.daemon.call::<Finish>(request)? {
                Finished::Graded { session, .. } => Ok(session.record),
                Finished::Failed { failure, .. } => anyhow::bail!(failure),
            }
        };
        (0..runs).map(run_once).collect()
    }

    /// The posterior of the best agent, which must be in the lead.
    fn leader(&mut self) -> anyhow::Result<Posterior> {
        let first = self.daemon.call::<Arms>(json!({}))?.into_iter().next();
        let best = first.map(|summary| summary.posterior).filter(|best| best.arm == BEST_ARM);
        best.with_context(|| format!("{BEST_ARM} does not lead"))
    }

    fn counts(&mut self) -> anyhow::Result<Counts> {
        Ok(self.daemon.call::<Status>(json!({}))?.counts)
    }

    fn show_arms(&mut self) -> anyhow::Result<()> {
        self.narrator.show(&self.daemon.call::<Arms>(json!({}))?)
    }
}
