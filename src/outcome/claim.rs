//! A session's lines, and how many of them a branch's change holds.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{FileOutcome, Outcome, State};
use crate::lines::LineCounts;
use crate::repository::CommitChange;

const MAX_LISTED_FILES: usize = 50;

/// The lines that a session has a claim to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// By repository, and then by path in it.
    pub repositories: BTreeMap<String, BTreeMap<String, ClaimedFile>>,
    pub explained: Option<Explained>,
    /// It also changed something whose lines cannot be told.
    pub has_unseen: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClaimedFile {
    pub lines: LineCounts,
    /// Those that count only if the branch's change has them at all: parts of lines, and removed
    /// lines that the branch did not have.
    #[serde(default, skip_serializing_if = "LineCounts::is_empty")]
    pub doubtful: LineCounts,
}

/// How many of the lines that a session's own commits added are among its logged edits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Explained {
    pub committed: u64,
    pub logged: u64,
}

impl Claim {
    /// What can be said without looking at the branch. `None` if that must decide.
    pub fn without_lines(&self) -> Option<Outcome> {
        (self.lines() == 0).then(|| match self.has_unseen {
            true => Outcome::unknown(UNSEEN),
            false => Outcome::nothing(),
        })
    }

    pub fn lines(&self) -> u64 {
        self.repositories.values().map(|files| net(files).len() as u64).sum()
    }
}

const UNSEEN: &str =
    "the log does not show the lines that it wrote, and no commit of its own was found";

fn net(files: &BTreeMap<String, ClaimedFile>) -> LineCounts {
    let mut net = LineCounts::default();
    files.values().for_each(|file| net.add_all(&file.lines, 1));
    net
}

/// `branches` has each repository's commits from the session's start to its deadline, oldest first.
pub fn measure(claim: &Claim, branches: &BTreeMap<&str, Vec<CommitChange>>) -> Outcome {
    let mut files = Vec::new();
    for (repository, claimed) in &claim.repositories {
        let (mut open, commits) =
            (net(claimed), branches.get(&**repository).map_or(&[][..], Vec::as_slice));
        files.extend(
            claimed.iter().map(|(path, file)| measure_file(path, file, &mut open, commits)),
        );
    }
    let (lines, kept) =
        files.iter().fold((0, 0), |(lines, kept), file| (lines + file.lines, kept + file.kept));
    if lines == 0 {
        return Outcome::unknown(
            "its edits changed only parts of lines, or lines that the branch never had",
        );
    }
    files.retain(|file| file.lines > 0);
    files.sort_by_key(|file| std::cmp::Reverse(file.lines));
    files.truncate(MAX_LISTED_FILES);
    Outcome {
        state: State::Known,
        kept: Some(kept as f64 / lines as f64),
        lines,
        files,
        ..Outcome::default()
    }
}

/// Takes the file's lines out of those still `open`, so that each counts once.
fn measure_file(
    path: &str,
    file: &ClaimedFile,
    open: &mut LineCounts,
    commits: &[CommitChange],
) -> FileOutcome {
    let mut outcome = FileOutcome { path: path.to_owned(), lines: 0, kept: 0, at: None };
    for (line, count) in file.lines.iter() {
        let sign = count.signum();
        if open.count(line).signum() != sign {
            continue;
        }
        open.add(line, -open.count(line));
        let on_branch: i64 = commits.iter().map(|commit| i64::from(commit.lines.count(line))).sum();
        let is_kept = on_branch.signum() == i64::from(sign);
        outcome.lines += u64::from(on_branch != 0 || file.doubtful.count(line) == 0);
        outcome.kept += u64::from(is_kept);
        let arrival = || commits.iter().find(|commit| commit.lines.count(line).signum() == sign);
        let at = is_kept
            .then(arrival)
            .flatten()
            .and_then(|commit| Timestamp::from_second(commit.second).ok());
        outcome.at = outcome.at.max(at);
    }
    outcome
}
