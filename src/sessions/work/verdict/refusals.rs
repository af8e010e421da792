//! What a script would have delivered, had it been permitted.

use super::execution::Execution;
use crate::sessions::work::gh::Act;
use crate::sessions::work::lines::{is_denial, is_file_denial};
use crate::sessions::work::paths;
use crate::sessions::work::refusals::Refusal;
use crate::sessions::work::role::Role;
use crate::sessions::work::shell::{Script, Step, Write};

/// The refusals in a script that the harness did not run.
pub fn of_refused(script: &Script) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    for step in &script.steps {
        refusals.extend(step.writes().map(|write| Refusal::Write(write.file.clone())));
        refusals.extend(besides_writes(step));
    }
    refusals
}

/// The refusals in a script that ran, and whose output says that a sandbox was in the way.
pub fn of_denied(execution: &Execution<'_>) -> Vec<Refusal> {
    let facts = &execution.facts;
    let lines = facts.denials.iter().chain(&facts.errors);
    let denials: Vec<&String> = lines.filter(|line| is_file_denial(line)).collect();
    let is_repository_denied = denials.iter().any(|line| line.contains(".git/"));
    let is_network_denied = facts.gh_errors.iter().any(|line| is_denial(line));

    let mut refusals = Vec::new();
    for step in &execution.script.steps {
        for write in step.writes() {
            if denials.iter().any(|line| is_about(line, step, write)) {
                refusals.push(Refusal::DeniedWrite(write.file.clone()));
            }
        }
        refusals.extend(besides_writes(step).filter(|refusal| match refusal {
            Refusal::Commit => is_repository_denied,
            _ => is_network_denied,
        }));
    }
    refusals
}

fn besides_writes(step: &Step) -> Option<Refusal> {
    match &step.role {
        Role::Commit(git) if git.kind.merges() => None,
        Role::Commit(_) | Role::Proxy { .. } => Some(Refusal::Commit),
        Role::Gh(request) if matches!(request.act, Act::ReadLog | Act::ReadFailedLog) => None,
        Role::Gh(_) | Role::UnseenPatch => Some(Refusal::Other),
        _ => None,
    }
}

/// Whether a denial is about this write, and not, say, about a script that is not executable.
fn is_about(denial: &str, step: &Step, write: &Write) -> bool {
    let speaker = paths::name(denial.split(':').next().unwrap_or_default());
    denial.contains(paths::name(&write.file))
        || denial.to_ascii_lowercase().contains("read-only file system")
        || speaker == step.program
        || matches!(speaker, "mkdir" | "error" | "PermissionError")
        || matches!(step.role, Role::Patch)
}
