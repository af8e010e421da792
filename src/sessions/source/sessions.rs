//! Reads every session under some paths in one go, with no store.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::lines::{LogFile, has_whole_line};
use super::reading::{Reading, Setup, read};
use super::relatives::relatives;
use super::{Found, is_named_like_log, walk};
use crate::sessions::harness::{self, Environment, Nearby};
use crate::sessions::{Inheritance, Part, Session, group};

/// A path that gave no session, although it should have.
#[derive(Debug)]
pub struct Problem {
    pub path: PathBuf,
    pub cause: String,
}

/// The sessions, oldest first. A path that names one log brings in the rest of its session.
/// `on_file` is called as each file is done, with their number.
pub fn read_sessions(
    paths: &[PathBuf],
    setup: Setup<'_>,
    on_file: impl Fn(usize) + Sync,
) -> (Vec<Session>, Vec<Problem>) {
    let mut problems = Vec::new();
    let paths: &BTreeSet<&Path> = &paths.iter().map(PathBuf::as_path).collect();
    let mut asked = Vec::new();
    let files = find_files(paths, &mut problems);
    let outcomes: Vec<_> = files
        .par_iter()
        .map(|path| read_candidate(path, paths, setup))
        .inspect(|_| on_file(files.len()))
        .collect();
    for (path, outcome) in files.iter().zip(outcomes) {
        match outcome {
            Ok(part) => asked.extend(part),
            Err(cause) => problems.push(Problem { path: path.clone(), cause }),
        }
    }

    let asked_paths: HashSet<PathBuf> = asked.iter().map(|part| part.path.clone()).collect();
    let mut parts: Vec<Part> = {
        let seeds: Vec<&Part> = asked.iter().filter(|part| is_near_the_edge(part, paths)).collect();
        let found = relatives(&seeds, setup, |path, _| files.contains(path));
        found.par_iter().filter_map(|path| read(path, setup).ok()?).collect()
    };
    parts.append(&mut asked);

    let (mut sessions, orphans) = group(parts, &asked_paths);
    for orphan in orphans.into_iter().filter(|orphan| paths.contains(&*orphan.path)) {
        let cause = "a sub-agent's log, and its parent's log is not near it".to_owned();
        problems.push(Problem { path: orphan.path, cause });
    }
    drop_copied_history(&mut sessions, setup, &mut problems);
    let mut sessions: Vec<Session> =
        sessions.into_iter().filter_map(|(session, asked)| asked.then_some(session)).collect();
    sessions.sort_by_cached_key(|session| (session.started(), session.id.clone()));
    (sessions, problems)
}

fn find_files(paths: &BTreeSet<&Path>, problems: &mut Vec<Problem>) -> BTreeSet<PathBuf> {
    let mut files = BTreeSet::new();
    let wanted = |path: &Path, _| !harness::is_side_file(path);
    for &root in paths {
        let mut problem = |path, cause: String| problems.push(Problem { path, cause });
        match std::fs::metadata(root) {
            Err(error) => problem(root.to_owned(), error.to_string()),
            Ok(metadata) if !metadata.is_dir() && !metadata.is_file() => {
                problem(root.to_owned(), "not a regular file or a folder".to_owned());
            }
            Ok(_) => walk(root, wanted, |found| match found {
                Found::File(path, _) => drop(files.insert(path)),
                Found::Unreadable(path, error) => problem(path, error.to_string()),
                Found::Folder(..) => {}
            }),
        }
    }
    files
}

/// Whether some of the places that may hold the rest of a part's session were not searched.
fn is_near_the_edge(part: &Part, paths: &BTreeSet<&Path>) -> bool {
    let searched = |place: &Nearby| place.folder.ancestors().any(|path| paths.contains(path));
    !(harness::reader_of(&part.harness).neighbours)(&part.path).iter().all(searched)
}

fn read_candidate(
    path: &Path,
    paths: &BTreeSet<&Path>,
    setup: Setup<'_>,
) -> Result<Option<Part>, String> {
    let named = paths.contains(path);
    if !named && !is_named_like_log(path) && !may_hold_records(path) {
        return Ok(None);
    }
    match read(path, setup).map_err(|error| error.to_string())? {
        None if named => Err("holds no session of a harness that banditd can read".to_owned()),
        None if is_unreadable_log(path, setup).unwrap_or(false) => {
            Err("looks like a harness's log, but is damaged or in an unknown format".to_owned())
        }
        part => Ok(part),
    }
}

/// Asked of a file that gave no session. Harnesses also write sound logs that are no sessions.
fn is_unreadable_log(path: &Path, setup: Setup<'_>) -> io::Result<bool> {
    match Reading::start(path, setup)? {
        Some(mut reading) => reading.advance(u64::MAX).map(|_| reading.met_damage()),
        None => Ok(is_named_like_log(path) && lies_among_logs(path) && has_whole_line(path)?),
    }
}

/// Whether the path leads through a folder like `.codex/sessions`, in any home.
fn lies_among_logs(path: &Path) -> bool {
    let anywhere = Environment { home: Path::new(""), variable: &|_| None };
    let mut roots = harness::ALL.iter().flat_map(|known| (known.roots)(&anywhere));
    roots.any(|root| path.ancestors().any(|folder| folder.ends_with(&root)))
}

/// A quick look, so that a folder's other files cost little.
fn may_hold_records(path: &Path) -> bool {
    LogFile::open(path).is_ok_and(|log| {
        let mut head = Vec::new();
        let opens_record =
            |line: &[u8]| line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line).starts_with(b"{");
        log.compressed
            || (log.file.take(4096).read_to_end(&mut head).is_ok()
                && head.split(|&byte| byte == b'\n').any(opens_record))
    })
}

/// Reads each fork again, now that its elders' steps are known.
fn drop_copied_history(
    sessions: &mut [(Session, bool)],
    setup: Setup<'_>,
    problems: &mut Vec<Problem>,
) {
    let mut families: BTreeMap<u64, Vec<&mut Session>> = BTreeMap::new();
    for (session, _) in sessions {
        if let Some(lineage) = session.lineage() {
            families.entry(lineage).or_default().push(session);
        }
    }
    for family in families.values_mut().filter(|family| family.len() > 1) {
        family.sort_by_cached_key(|session| session.seniority());
        if let Some(original) = family.iter().position(|session| !session.is_known_fork()) {
            family[..=original].rotate_right(1);
        }
        let mut steps = Vec::new();
        for session in family {
            let inheritance = Inheritance::new(steps.iter().copied());
            let setup = Setup { inheritance: Some(&inheritance), ..setup };
            let is_fork = !steps.is_empty();
            steps.extend(session.main_parts().flat_map(|part| &part.steps));
            for part in session.main_parts_mut().filter(|_| is_fork) {
                match read(&part.path, setup) {
                    Ok(Some(own)) => *part = own,
                    _ => problems.push(Problem {
                        path: part.path.clone(),
                        cause: "changed while it was being read".to_owned(),
                    }),
                }
            }
            session.inheritance = Some(inheritance);
        }
    }
}
