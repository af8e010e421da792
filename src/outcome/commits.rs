//! Adds up a session's own commits.

use std::collections::BTreeMap;

use super::claim::FileResult;
use crate::repository::{Lines, OwnCommit, ReflogCommit, Version};
use crate::sessions::work::LoggedCommit;
use crate::sessions::work::edits::MAX_FILE_LINES;
use crate::sessions::work::paths::is_journal;
use crate::util::lines::LineCounts;

#[derive(Default)]
pub struct Committed {
    pub files: BTreeMap<String, CommittedFile>,
    /// The hash of the first commit that was found, and of its parent.
    pub first: Option<String>,
    pub start: Option<String>,
    /// Some commit of the log was not found.
    pub is_incomplete: bool,
    /// The repository lacks a commit whose hash the log shows.
    pub lacks_known_hash: bool,
}

#[derive(Default)]
pub struct CommittedFile {
    pub lines: LineCounts,
    /// Some commit changed it in a way that has no lines, as in a binary or very large file.
    pub has_unread: bool,
    /// The second of its last commit.
    pub at: i64,
    before: Option<Version>,
    after: Option<Version>,
}

impl Committed {
    /// Takes each commit of the log, with what the repository has of it.
    pub fn of<'a>(
        commits: impl IntoIterator<Item = (&'a LoggedCommit, Option<OwnCommit>)>,
    ) -> Self {
        let mut all = Self::default();
        let mut own = Vec::<OwnCommit>::new();
        for (logged, found) in commits {
            match (found, logged.is_uncounted) {
                (Some(found), false) => own.push(found),
                (None, false) => {
                    all.is_incomplete = true;
                    all.lacks_known_hash |= logged.hash.is_some();
                }
                // An amend stands for the commit that it replaced, if that was the session's.
                (Some(found), true) => {
                    if let Some(replaced) = own.iter_mut().rfind(|it| it.parent == found.parent) {
                        *replaced = found;
                    }
                }
                (None, true) => {}
            }
        }
        if let Some(first) = own.first() {
            all.first = Some(first.hash.clone());
            all.start = first.parent.clone();
        }
        for commit in own {
            all.add(commit);
        }
        all
    }

    fn add(&mut self, commit: OwnCommit) {
        for change in commit.files.into_iter().filter(|change| !is_journal(&change.path, "")) {
            let new = || CommittedFile { before: change.old, ..CommittedFile::default() };
            let file = self.files.entry(change.path).or_insert_with(new);
            match change.lines {
                Lines::Read(lines) if lines.len() <= MAX_FILE_LINES => {
                    file.lines.add_all(&lines, 1)
                }
                _ => file.has_unread = true,
            }
            file.after = change.new;
            file.at = file.at.max(commit.second);
        }
    }
}

impl CommittedFile {
    /// `None` if the commits left it as it was.
    pub fn result(&self) -> Option<FileResult> {
        match (self.before, self.after) {
            (before, after) if before == after => None,
            (_, None) => Some(FileResult::Deleted),
            (None, Some(_)) => Some(FileResult::Created),
            (Some(_), Some(version)) => Some(FileResult::Changed(version)),
        }
    }
}

/// The hash of a commit for which git printed none, if just one of the commits that were `made`
/// during the session can be it.
pub fn hash_in_reflog<'a>(logged: &LoggedCommit, made: &'a [ReflogCommit]) -> Option<&'a str> {
    let subject = logged.subject.as_deref();
    let mut fitting =
        made.iter().filter(|it| subject.is_none() || it.subject.as_deref() == subject);
    let first = fitting.next()?;
    fitting.next().is_none().then_some(&first.hash)
}
