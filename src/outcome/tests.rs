//! The pure steps, from a log's edits to a verdict.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::changes::Worktree;
use super::claim::{ClaimedFile, FileResult, RepositoryClaim};
use super::claiming::{Claimed, Project, claim_files};
use super::commits::Committed;
use super::comparison::{BranchFile, Comparison, Kept};
use super::record::FileOutcome;
use super::verdict::{Candidate, Doubt, Evidence, Finding, decide};
use super::*;
use crate::repository::{FileChange, Lines, OwnCommit, Version};
use crate::sessions::event::{Change, Edit};
use crate::sessions::work::LoggedCommit;
use crate::util::address::Address;
use crate::util::hash;
use crate::util::lines::LineCounts;

/// Files by path. A text that begins with a zero byte cannot be read.
type Files = BTreeMap<&'static str, String>;

fn code(name: &str, lines: usize) -> String {
    (0..lines).map(|line| format!("load_setting('{name}', {line})\n")).collect()
}

fn version(text: Option<&String>) -> Option<Version> {
    text.map(|text| Version(hash::of(text) as u32))
}

fn readable(text: Option<&String>) -> Option<Vec<u8>> {
    Some(text.cloned().unwrap_or_default().into_bytes()).filter(|text| !text.starts_with(&[0]))
}

fn diff(old: &Files, new: &Files) -> Vec<FileChange> {
    let paths = old.keys().chain(new.keys().filter(|path| !old.contains_key(*path)));
    let change = |path: &&str| {
        let (old, new) = (old.get(path), new.get(path));
        let texts = readable(old).zip(readable(new));
        FileChange {
            path: (*path).to_owned(),
            old: version(old),
            new: version(new),
            lines: texts.map_or(Lines::Skipped, |(a, b)| Lines::Read(LineCounts::between(&a, &b))),
        }
    };
    paths.map(change).filter(|change| change.old != change.new).collect()
}

impl Project for Files {
    fn has(&self, path: &str) -> bool {
        self.contains_key(path)
    }

    fn old_text(&self, path: &str) -> Vec<u8> {
        readable(self.get(path)).unwrap_or_default()
    }

    fn ignores(&self, path: &str) -> bool {
        path.starts_with("scratch/")
    }

    fn exists(&self, _: &str) -> bool {
        true
    }
}

/// The claim of a session that began with `start`, logged `edits`, and perhaps committed.
fn claimed(start: &Files, edits: &[(&str, Change)], committed: Option<&Files>) -> Claimed {
    let mut changes = Changes {
        dir: Some("/p".into()),
        worktrees: vec![Worktree { root: "/p".into(), repository: "r".into() }],
        ..Changes::default()
    };
    for (path, change) in edits {
        let edit = Edit { path: format!("/p/{path}"), change: change.clone() };
        changes.edits.add(&[], &[edit], Timestamp::UNIX_EPOCH);
    }
    let logged = LoggedCommit::new(Some("1234567"), None);
    let commit = committed.map(|files| OwnCommit {
        hash: "1234567".into(),
        parent: None,
        second: 0,
        files: diff(start, files),
    });
    let committed = Committed::of(commit.map(|commit| (&logged, Some(commit))));
    let work = changes.by_repository(|_| Some("r".into())).remove("r").unwrap_or_default();
    claim_files(&changes, "r", &work, &committed, start)
}

/// What a branch that went through `states` holds of `files`.
fn compare(files: BTreeMap<String, ClaimedFile>, states: &[&Files]) -> Kept {
    let claim = RepositoryClaim { files, ..RepositoryClaim::default() };
    let mut comparison = Comparison::new(&claim);
    for pair in states.windows(2) {
        comparison.add_commit(0, Some(&diff(pair[0], pair[1])));
    }
    let (before, after) = (states[0], states[states.len() - 1]);
    for path in claim.files.keys().filter(|path| before.get(&***path) != after.get(&***path)) {
        let [before, after] = [before, after].map(|files| files.get(&**path)).map(|text| {
            BranchFile { version: version(text), text: readable(text), is_converted: false }
        });
        comparison.add_file(path, &before, &after);
    }
    let absent = claim.files.iter().filter(|(path, _)| !after.contains_key(&***path));
    let absent = Vec::from_iter(absent.map(|(_, file)| file));
    for path in comparison.move_targets() {
        comparison.add_move_target(&readable(after.get(&*path)).unwrap_or_default(), &absent);
    }
    comparison.finish()
}

/// The share kept of a commit from the first of `states` to `work`.
fn share(work: &Files, states: &[&Files]) -> Option<f64> {
    compare(claimed(states[0], &[], Some(work)).files, states).share()
}

fn file(path: &'static str, text: impl Into<String>) -> Files {
    [(path, text.into())].into()
}

fn whole(text: &str) -> Change {
    Change::Whole(text.into())
}

#[test]
fn rewriting_a_file_claims_only_the_difference() {
    let start = file("a.py", code("old", 10));
    let rewritten = code("old", 8) + &code("new", 3);
    assert_eq!(claimed(&start, &[("a.py", whole(&rewritten))], None).files["a.py"].lines.len(), 5);
}

#[test]
fn a_commit_takes_the_place_of_the_edits_before_it() {
    let formatted = file("a.py", code("formatted", 4));
    let claimed = claimed(&Files::new(), &[("a.py", whole(&code("draft", 9)))], Some(&formatted));
    assert_eq!(claimed.files["a.py"].lines.len(), 4);
    assert_eq!(claimed.explained, Explained { committed: 4, logged: 0 });
}

#[test]
fn ignored_files_and_undone_work_are_no_claim() {
    let text = code("new", 5);
    let edits = [("scratch/a.py", whole(&text)), ("b.py", whole(&text)), ("b.py", Change::Delete)];
    assert!(claimed(&Files::new(), &edits, None).files.is_empty());
}

#[test]
fn a_rename_is_a_claim_on_the_new_path() {
    let (start, moved) = (file("a.py", code("old", 9)), file("b.py", code("old", 9)));
    let logged = claimed(&start, &[("a.py", Change::MoveTo("/p/b.py".into()))], None);
    for claimed in [logged, claimed(&start, &[], Some(&moved))] {
        let results = claimed.files.iter().map(|(path, file)| (&**path, file.result));
        assert_eq!(Vec::from_iter(results), [("b.py", Some(FileResult::Created))]);
        assert_eq!(compare(claimed.files.clone(), &[&start, &moved]).share(), Some(1.0));
        assert_eq!(compare(claimed.files, &[&start]).share(), Some(0.0));
    }
}

#[test]
fn a_file_without_lines_is_judged_by_its_version() {
    let [start, ours, theirs] = ["\0start", "\0ours", "\0theirs"].map(|it| file("logo.png", it));
    assert_eq!(share(&ours, &[&start, &ours]), Some(1.0));
    assert_eq!(share(&ours, &[&start]), Some(0.0));
    assert_eq!(share(&ours, &[&start, &theirs]), None);
}

#[test]
fn lines_that_cannot_be_read_on_the_branch_are_not_lost() {
    let (start, encrypted) = (Files::new(), file("a.yml", "\0secret"));
    let logged = || claimed(&start, &[("a.yml", whole(&code("new", 9)))], None).files;
    assert_eq!(compare(logged(), &[&start, &encrypted]).share(), None);
    assert_eq!(compare(logged(), &[&start]).share(), Some(0.0));
}

#[test]
fn removed_lines_count_as_far_as_their_replacement_arrived() {
    let [start, fix, theirs] = [("old", 18), ("fix", 2), ("theirs", 18)]
        .map(|(name, lines)| file("a.py", code(name, lines)));
    assert_eq!(share(&fix, &[&start, &fix]), Some(1.0));
    assert_eq!(share(&fix, &[&start, &theirs]), Some(0.0));
    assert_eq!(share(&fix, &[&start, &fix, &theirs]), Some(0.9));
    assert_eq!(share(&fix, &[&start, &fix, &start]), Some(0.0));
}

#[test]
fn a_deleted_file_counts_as_far_as_the_sessions_other_lines_arrived() {
    let start = file("old.py", code("old", 18));
    let [ours, theirs] = ["ours", "theirs"].map(|name| file("new.py", code(name, 2)));
    assert_eq!(share(&ours, &[&start, &theirs]), Some(0.0));
    assert_eq!(share(&Files::new(), &[&start, &theirs]), Some(1.0));
}

#[test]
fn lines_that_were_moved_and_wrapped_are_kept() {
    let ours = file("a.py", code("a_long_name", 4));
    let wrapped = file("lib/b.py", code("a_long_name", 4).replace("(", "(\n").replace(")", ",\n)"));
    assert_eq!(share(&ours, &[&Files::new(), &wrapped]), Some(1.0));
    assert_eq!(share(&ours, &[&Files::new(), &ours, &wrapped]), Some(1.0));
}

#[test]
fn a_missing_file_casts_doubt_only_if_the_work_may_have_moved_there() {
    let files = claimed(&Files::new(), &[("a.py", whole(&code("new", 4)))], None).files;
    let claim = RepositoryClaim { files, ..RepositoryClaim::default() };
    let may_be_more = |path: &str| {
        let mut comparison = Comparison::new(&claim);
        let new = Some(Version(1));
        let missing = FileChange { path: path.into(), old: None, new, lines: Lines::Missing };
        comparison.add_commit(0, Some(&[missing]));
        comparison.finish().may_be_more
    };
    assert_eq!([may_be_more("b.py"), may_be_more("demo.gif")], [true, false]);
}

fn finding(kept: u64) -> Finding {
    let files = vec![FileOutcome { path: "a.py".into(), lines: 100, kept, at: None }];
    Finding { kept: Kept { files, ..Kept::default() }, ..Finding::default() }
}

/// Each candidate is a remote, how many of 100 lines it has if it is fresh, and whether it is active.
fn verdict(
    candidates: &[(&str, Option<u64>, bool)],
    doubt: Option<Doubt>,
) -> (OutcomeState, Option<f64>) {
    let candidate = |&(remote, kept, is_active): &(&str, Option<u64>, bool)| Candidate {
        remote: Some(remote.to_owned()),
        finding: kept.map(finding),
        is_active,
    };
    let outcome = decide(&[Evidence {
        repository: "r".into(),
        candidates: candidates.iter().map(candidate).collect(),
        has_unfetched_remote: false,
        doubt,
    }]);
    (outcome.state, outcome.kept)
}

#[test]
fn any_default_branch_will_do() {
    let fork = [("origin", Some(0), false), ("upstream", Some(90), true)];
    assert_eq!(verdict(&fork, None), (OutcomeState::Known, Some(0.9)));
}

#[test]
fn only_a_low_share_waits_for_every_remote() {
    let beside_stale =
        |kept| verdict(&[("origin", Some(kept), true), ("upstream", None, true)], None);
    assert_eq!(beside_stale(0), (OutcomeState::Pending, None));
    assert_eq!(beside_stale(90), (OutcomeState::Known, Some(0.9)));
}

#[test]
fn a_stale_branch_is_passed_over_only_if_its_remote_has_an_active_one() {
    let beside =
        |is_active| verdict(&[("origin", Some(0), is_active), ("origin", None, false)], None);
    assert_eq!(beside(true), (OutcomeState::Known, Some(0.0)));
    assert_eq!(beside(false), (OutcomeState::Pending, None));
}

#[test]
fn a_doubt_makes_only_a_low_share_unknown() {
    let doubted = |kept| verdict(&[("origin", Some(kept), true)], Some(Doubt::OtherRepository));
    assert_eq!(doubted(10), (OutcomeState::Unknown, None));
    assert_eq!(doubted(90), (OutcomeState::Known, Some(0.9)));
}

#[test]
fn a_pull_request_on_a_repository_that_is_no_remote_is_a_doubt() {
    let address = |url| Address::parse(url).unwrap();
    let target = address("https://github.com/upstream/name/pull/1");
    let doubt = |remote| Doubt::of_pull_requests([&target], &[address(remote)]);
    assert_eq!(doubt("git@github.com:fork/name"), Some(Doubt::MissingRemote(target.clone())));
    assert_eq!(doubt("git@github.com:upstream/name"), None);
    assert_eq!(doubt("work-alias:upstream/name"), None);
}

#[test]
fn late_work_raises_a_share_and_coincidence_does_not() {
    let after = |later| finding(20).or_later(finding(later)).share();
    assert_eq!([after(0), after(25), after(80)], [0.2, 0.2, 0.8]);
}
