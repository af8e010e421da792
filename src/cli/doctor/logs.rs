//! Checks each harness's folders, and reads its latest logs.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::report::doctor::Finding;
use crate::sessions::event::Mode;
use crate::sessions::harness::{self, Harness};
use crate::sessions::{Assessment, Format, REFUSED, SessionReader, Verdict};
use crate::util::files::{Found, walk};
use crate::util::text::count;

/// How many of a harness's logs are read.
const RECENT: usize = 20;

#[derive(Default)]
struct Survey {
    folders: usize,
    logs: BTreeSet<(Reverse<Timestamp>, PathBuf)>,
    closed: Vec<(PathBuf, io::Error)>,
}

/// Also returns how many folders there are to watch.
pub fn check(roots: &[(&Harness, PathBuf)], mut reader: SessionReader) -> (Vec<Finding>, usize) {
    reader.sessions_per_file = Some(RECENT);
    let mut findings = Vec::new();
    let mut folders = 0;
    for harness in harness::ALL {
        let own = roots.iter().filter(|(owner, _)| owner.name == harness.name);
        let own: Vec<&Path> = own.map(|(_, root)| root.as_path()).collect();
        let survey = Survey::of(harness, &own);
        folders += survey.folders;
        findings.extend(survey.findings(harness.name, &own, &reader));
    }
    (findings, folders)
}

impl Survey {
    fn of(harness: &Harness, roots: &[&Path]) -> Self {
        let mut survey = Self::default();
        let wanted = |path: &Path, is_folder: bool| harness.wants(path, is_folder);
        for root in roots {
            walk(root, wanted, |found| match found {
                Found::Folder(..) => survey.folders += 1,
                Found::File(path, stamp) => {
                    survey.logs.insert((Reverse(stamp.modified()), path));
                    if survey.logs.len() > RECENT {
                        survey.logs.pop_last();
                    }
                }
                Found::Unreadable(path, error) => survey.closed.push((path, error)),
            });
        }
        survey
    }

    fn findings(
        mut self,
        name: &'static str,
        roots: &[&Path],
        reader: &SessionReader,
    ) -> Vec<Finding> {
        let mut known = Vec::new();
        let mut unknown = Vec::new();
        for (_, log) in self.logs {
            match reader.format(&log) {
                Ok(Format::Known | Format::Damaged) => known.push(log),
                Ok(Format::Unknown) => unknown.push(log),
                Ok(Format::Empty) => {}
                Err(error) => self.closed.push((log, error)),
            }
        }
        // A log that yields no session is no fault: its session may not have begun.
        let sessions = reader.search(&known, drop).sessions;
        let sessions = Vec::from_iter(sessions.iter().map(|it| it.assess(&Default::default())));
        let mut findings = Vec::from_iter(readability(name, &sessions));
        findings.extend(refusals(name, &sessions));
        if let Some(log) = unknown.first() {
            let logs = count(unknown.len() as u64, "recent log");
            let message = format!("no reader recognises {logs}, such as {}", log.display());
            let remedy = "upgrade banditd if the harness wrote it; else move it, or narrow [watch]";
            findings.push(Finding::problem(name, message, remedy));
        }
        if let Some((path, error)) = self.closed.first() {
            let paths = count(self.closed.len() as u64, "path");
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
