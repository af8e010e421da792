//! Checks each harness's folders, and reads its latest logs.

use std::path::{Path, PathBuf};

use crate::cli::recent_logs::{RECENT, Survey, roots_of};
use crate::report::doctor::Finding;
use crate::sessions::event::Mode;
use crate::sessions::harness::{self, Harness};
use crate::sessions::{Assessment, REFUSED, SessionReader, Verdict};
use crate::util::text::count;

/// Also returns how many folders there are to watch.
pub fn check(roots: &[(&Harness, PathBuf)], mut reader: SessionReader) -> (Vec<Finding>, usize) {
    reader.sessions_per_file = Some(RECENT);
    let mut all = Vec::new();
    let mut folders = 0;
    for harness in harness::ALL {
        let own = roots_of(harness, roots);
        let survey = Survey::of(harness, &own, &reader);
        folders += survey.folders;
        all.extend(findings(harness.name, &own, &survey));
    }
    (all, folders)
}

fn findings(name: &'static str, roots: &[&Path], survey: &Survey) -> Vec<Finding> {
    let Survey { sessions, unknown, closed, .. } = survey;
    let mut findings = Vec::from_iter(readability(name, sessions));
    findings.extend(refusals(name, sessions));
    if let Some(log) = unknown.first() {
        let logs = count(unknown.len() as u64, "recent log");
        let message = format!("no reader recognises {logs}, such as {}", log.display());
        let remedy = "upgrade banditd if the harness wrote it; else move it, or narrow [watch]";
        findings.push(Finding::problem(name, message, remedy));
    }
    if let Some((path, error)) = closed.first() {
        let paths = count(closed.len() as u64, "path");
        let message = format!("cannot read {paths}, such as {}: {error}", path.display());
        findings.push(Finding::problem(name, message, "let this user read it, or move it"));
    }
    if findings.is_empty() {
        let message = match roots.iter().find(|root| root.exists()).or(roots.first()) {
            Some(root) if root.exists() => format!("no sessions in {}", root.display()),
            Some(root) => format!("no folder {}", root.display()),
            None => "not watched".to_owned(),
        };
        findings.push(Finding::absent(name, message));
    }
    findings
}

/// Only the latest unattended run tells whether the permission is still missing.
fn refusals(name: &'static str, sessions: &[Assessment]) -> Option<Finding> {
    let unattended = sessions.iter().filter(|it| it.record.mode != Some(Mode::Interactive));
    let latest = unattended.max_by_key(|it| it.record.ended)?;
    let Some(Verdict::Refused(_)) = latest.obstacle else { return None };
    let message = format!("in its latest run, {}, {REFUSED}", latest.record.session);
    Some(Finding::problem(name, message, harness::reader_of(name).permission))
}

fn readability(name: &'static str, sessions: &[Assessment]) -> Option<Finding> {
    let blind: Vec<_> = sessions
        .iter()
        .filter_map(|session| session.record.unread_examples.iter().find(|unread| unread.work))
        .collect();
    let all = count(sessions.len() as u64, "recent session");
    let message = format!("{} of {all} can be read in full", sessions.len() - blind.len());
    let Some(latest) = blind.last() else {
        return (!sessions.is_empty()).then(|| Finding::ok(name, message));
    };
    let message = format!("{message}; {} is unread at {}:{}", latest.kind, latest.log, latest.line);
    let remedy = match &latest.remedy {
        Some(line) => format!("add at the top of the configuration: {line}"),
        None => "see `banditd show` on that log; a new format needs a newer banditd".to_owned(),
    };
    Some(Finding::problem(name, message, remedy))
}
