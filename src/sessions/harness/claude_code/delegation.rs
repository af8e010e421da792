//! Counts the sub-agents, teammates and workflow agents whose logs must be found.

use super::background::Background;
use super::record::{Record, tagged};
use super::tools;
use crate::sessions::event::{Event, Sink};
use crate::sessions::harness::calls::{Seen, Waiting};

/// No more agents than this are counted for one workflow. A larger one is held all the same.
const MAX_AGENTS: usize = 10_000;

#[derive(Default)]
pub struct Delegation {
    /// Whether sub-agents write to this log, and not to files of their own.
    pub is_inline: bool,
    agents: Seen,
    /// The workflows that have not said how many agents they ran.
    workflows: Waiting<()>,
}

impl Delegation {
    /// Takes note of whatever a successful result says was started.
    pub fn follow(
        &mut self,
        tool: &str,
        result: &Record<'_>,
        background: &mut Background,
        sink: &mut dyn Sink,
    ) {
        let details = result.details();
        let agent = details.get("agentId");
        let task = details.get("taskId");
        if details.get("status").is("async_launched") {
            background.start_agent(&agent.or(task).text());
        }
        if self.is_inline || result.stream_session().is_some() {
            return;
        }
        if details.get("status").is("teammate_spawned") {
            let team = details.get("team_name").text();
            sink.emit(Event::Link(&teammate(&team, &details.get("name").text(), result)));
        }
        if tool == "Workflow" {
            // The workflows that remain are enough to hold the session.
            let _displaced = self.workflows.insert(&task.text(), ());
        } else if agent.str().map_or(tools::starts_agent(tool), |agent| self.agents.insert(&agent))
        {
            sink.emit(Event::Delegated);
        }
    }

    /// Reads one `<task-notification>`.
    pub fn notice(&mut self, notice: &str, sink: &mut dyn Sink) {
        if let Some(agents) =
            tagged(notice, "agent_count").and_then(|count| count.parse::<usize>().ok())
            && self.workflows.take(tagged(notice, "task-id").unwrap_or_default()).is_some()
        {
            for _ in 0..agents.min(MAX_AGENTS) {
                sink.emit(Event::Delegated);
            }
        }
    }

    /// `lost` are the tools of the calls whose results the log lacks.
    pub fn conclude<'a>(&self, lost: impl Iterator<Item = &'a str>, sink: &mut dyn Sink) {
        let lost_agents = lost.filter(|tool| !self.is_inline && tools::starts_agent(tool)).count();
        for _ in 0..lost_agents + self.workflows.len() {
            sink.emit(Event::Delegated);
        }
    }
}

/// Derives a teammate's name from a record of its start, so that its own log and its lead's agree
/// on it.
pub fn teammate(team: &str, name: &str, start: &Record<'_>) -> String {
    // A team that the model named may have the same name in another run.
    match start.time() {
        Some(time) if !team.starts_with("session-") => {
            format!("team:{team}/{name}@{}", time.strftime("%FT%H"))
        }
        _ => format!("team:{team}/{name}"),
    }
}
