//! Works out a session's lines in one repository, from its logged edits and its own commits.

use std::collections::BTreeMap;

use super::changes::{Changes, LoggedWork};
use super::claim::{ClaimedFile, FileResult};
use super::commits::{Committed, CommittedFile};
use super::record::Explained;
use super::roots::WorktreeRoots;
use crate::sessions::work::edits::FileEdit;
use crate::util::lines::{LineCounts, is_generated};

/// What must be known of a repository and of the disk.
pub trait Project {
    /// Whether the default branch had this file or folder at the session's start, or has it since.
    fn has(&self, path: &str) -> bool;
    /// The file on the default branch at the session's start. It is empty if there was none.
    fn old_text(&self, path: &str) -> Vec<u8>;
    fn ignores(&self, path: &str) -> bool;
    /// Whether an absolute path is there on the disk.
    fn exists(&self, path: &str) -> bool;
}

pub struct Claimed {
    pub files: BTreeMap<String, ClaimedFile>,
    pub explained: Explained,
    /// The session also changed something whose lines cannot be told.
    pub has_unseen: bool,
    /// A file outside the worktrees that were seen has a path that the repository has too.
    pub has_matching_file: bool,
    /// The default branch had a line that the session's log shows it removing.
    pub has_matching_line: bool,
    /// The session removed lines only from files that are neither on the branch nor on the disk.
    pub lacks_edited_files: bool,
}

pub fn claim_files(
    changes: &Changes,
    repository: &str,
    work: &LoggedWork<'_>,
    committed: &Committed,
    project: &impl Project,
) -> Claimed {
    let has = |path: &str| committed.files.contains_key(path) || project.has(path);
    let worktrees = changes.worktrees.iter().filter(|it| it.repository == repository);
    let known: Vec<&str> = worktrees.map(|worktree| &*worktree.root).collect();
    let paths: Vec<&str> = work.files.iter().map(|&(path, _)| path).collect();
    let start = changes.dir.as_deref();
    let roots = WorktreeRoots::infer(&known, &paths, start, has, |path| project.exists(path));

    let mut has_unseen = committed.is_incomplete;
    let mut logged = BTreeMap::<&str, FileEdit>::new();
    for &(path, edit) in &work.files {
        match roots.relative(path) {
            Some(path) if is_generated(path) || !has(path) && project.ignores(path) => {}
            Some(path) => logged.entry(path).or_default().merge(edit),
            None => has_unseen = true,
        }
    }

    let mut files = BTreeMap::new();
    let mut has_matching_line = false;
    for (&path, edit) in &logged {
        let commit = committed.files.get(path);
        if commit.is_some_and(|commit| supersedes(commit, edit, committed)) {
            continue;
        }
        let mut file = claimed_file(edit, path, project);
        let moved = edit.is_moved.then_some(FileResult::Created);
        file.result = commit.and_then(CommittedFile::result).or(moved);
        has_unseen |= edit.has_unseen && commit.is_none();
        has_matching_line |=
            (edit.lines.iter()).any(|(line, count)| count < 0 && file.doubtful.count(line) == 0);
        files.insert(path.to_owned(), file);
    }
    for (path, commit) in &committed.files {
        files.entry(path.clone()).or_insert_with(|| {
            let edit = FileEdit { lines: commit.lines.clone(), ..FileEdit::default() };
            ClaimedFile { result: commit.result(), ..claimed_file(&edit, path, project) }
        });
    }
    let removes_lines = |edit: &FileEdit| edit.lines.iter().any(|(_, count)| count < 0);
    let mut edited = work.files.iter().filter(|(_, edit)| removes_lines(edit)).peekable();
    let is_missing = |path: &str| !project.exists(path) && !roots.relative(path).is_some_and(has);
    Claimed {
        files: without_idle_files(files),
        explained: explain(committed, &logged),
        has_unseen,
        has_matching_file: roots.has_matching_file,
        has_matching_line,
        lacks_edited_files: edited.peek().is_some() && edited.all(|(path, _)| is_missing(path)),
    }
}

/// A later commit has the file as it came to be, after formatters and scripts.
fn supersedes(commit: &CommittedFile, edit: &FileEdit, all: &Committed) -> bool {
    let is_later = !all.is_incomplete && !commit.has_unread && commit.at >= edit.at - 1;
    is_later || edit.has_unseen && edit.lines.is_empty()
}

fn claimed_file(edit: &FileEdit, path: &str, project: &impl Project) -> ClaimedFile {
    let mut lines = edit.lines.clone();
    let mut doubtful = edit.partial.clone();
    if edit.is_whole || lines.iter().any(|(_, count)| count < 0) {
        let old = LineCounts::between(b"", &project.old_text(path));
        if edit.is_whole {
            lines.add_all(&old, -1);
        }
        for (line, count) in lines.iter() {
            if count < 0 && old.count(line) == 0 {
                doubtful.add(line, 1);
            }
        }
    }
    ClaimedFile { lines, doubtful, result: None }
}

/// Keeps the files with lines. If there are no lines, it keeps those that changed as a whole.
fn without_idle_files(mut files: BTreeMap<String, ClaimedFile>) -> BTreeMap<String, ClaimedFile> {
    let mut net = LineCounts::default();
    for file in files.values() {
        net.add_all(&file.lines, 1);
    }
    if !net.is_empty() {
        files.retain(|_, file| !file.lines.is_empty());
        return files;
    }
    // The old path of a moved file may vanish for other reasons, so the new path stands for both.
    let has_new_path = files.values().any(|file| file.result == Some(FileResult::Created));
    files.retain(|_, file| match file.result {
        Some(FileResult::Deleted) => !has_new_path,
        result => result.is_some(),
    });
    for file in files.values_mut() {
        *file = ClaimedFile { result: file.result, ..ClaimedFile::default() };
    }
    files
}

fn explain(committed: &Committed, logged: &BTreeMap<&str, FileEdit>) -> Explained {
    let mut net = LineCounts::default();
    for file in committed.files.values() {
        net.add_all(&file.lines, 1);
    }
    let mut explained = Explained::default();
    for (line, _) in net.iter().filter(|&(_, count)| count > 0) {
        explained.committed += 1;
        explained.logged += u64::from(logged.values().any(|edit| edit.lines.count(line) > 0));
    }
    explained
}
