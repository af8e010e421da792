//! Reads every session under some paths in one go, with no store.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::reading::Scope;
use super::session_reader::{Format, SessionReader};
use crate::sessions::assembly::Session;
use crate::sessions::harness::{self, Environment, SearchFolder, is_named_like_log};
use crate::sessions::source::Head;
use crate::sessions::summary::Part;
use crate::util::files::{Found, walk};

pub struct Search {
    /// The sessions that were found, oldest first.
    pub sessions: Vec<Session>,
    pub problems: Vec<Problem>,
}

/// A path that gave no session, although it should have.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Problem {
    path: PathBuf,
    cause: String,
}

impl SessionReader {
    /// Reads every session under `paths`. A path to one log brings in the rest of its session.
    /// `on_file` is called with the total number of files each time that one is done.
    pub fn search(&self, paths: &[PathBuf], on_file: impl Fn(usize) + Sync) -> Search {
        let mut problems = Vec::new();
        let paths: &BTreeSet<&Path> = &paths.iter().map(PathBuf::as_path).collect();
        let files = find_files(paths, &mut problems);
        let read: Vec<_> = files
            .par_iter()
            .map(|path| self.read_candidate(path, paths.contains(path.as_path())))
            .inspect(|_| on_file(files.len()))
            .collect();
        let mut parts = Vec::new();
        for (path, read) in files.iter().zip(read) {
            match read {
                Ok(mut found) => parts.append(&mut found),
                Err(cause) => problems.push(Problem { path: path.clone(), cause }),
            }
        }
        let asked: HashSet<PathBuf> = parts.iter().map(|part| part.path.clone()).collect();
        let seeds: Vec<&Part> =
            parts.iter().filter(|part| has_unsearched_neighbours(part, paths)).collect();
        let relatives = self.relatives(&seeds, |path, _| files.contains(path));
        let read = |path: &PathBuf| Some(self.read_whole(path, &Scope::default()).ok()?.0);
        parts.par_extend(relatives.par_iter().filter_map(read).flatten());

        let mut sessions = self.assemble(parts).sessions;
        sessions.retain(|session| session.files.iter().any(|file| asked.contains(file)));
        sessions.sort_by_cached_key(|session| (session.started(), session.key.session.clone()));
        Search { sessions, problems }
    }

    fn read_candidate(&self, path: &Path, is_named: bool) -> Result<Vec<Part>, String> {
        // Only a file's first bytes are checked here, so that a folder's other files cost little.
        let may_hold_records = || Head::of(path).is_ok_and(|head| head.may_hold_records());
        if !is_named && !is_named_like_log(path) && !may_hold_records() {
            return Ok(Vec::new());
        }
        let scope = Scope { latest: self.sessions_per_file, ..Scope::default() };
        let (parts, end) = match self.read_whole(path, &scope) {
            // Any program's database may lie in a folder, and be locked or damaged.
            Err(_)
                if !is_named
                    && !is_in_harness_folder(path)
                    && !is_named_after_harness(path)
                    && Head::of(path).is_ok_and(|head| head.is_database()) =>
            {
                return Ok(Vec::new());
            }
            read => read.map_err(|error| error.to_string())?,
        };
        let is_unreadable = match end.format {
            Format::Damaged => true,
            Format::Unknown => is_in_harness_folder(path) || is_named_after_harness(path),
            Format::Known | Format::Empty => false,
        };
        if is_named && parts.is_empty() {
            Err("holds no session of a harness that banditd can read".to_owned())
        } else if is_unreadable {
            Err("looks like a harness's log, but is damaged or in an unknown format".to_owned())
        } else {
            Ok(parts)
        }
    }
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
                Found::File(path, _) => {
                    files.insert(path);
                }
                Found::Unreadable(path, error) => problem(path, error.to_string()),
                Found::Folder(..) => {}
            }),
        }
    }
    files
}

/// Whether some of the places that may hold the rest of a part's session were not searched.
fn has_unsearched_neighbours(part: &Part, paths: &BTreeSet<&Path>) -> bool {
    let searched = |place: &SearchFolder| place.folder.ancestors().any(|path| paths.contains(path));
    !(harness::reader_of(&part.harness).neighbours)(&part.path).iter().all(searched)
}

/// Whether a file is named like `opencode.db`, and so is a harness's database wherever it lies.
fn is_named_after_harness(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut writers = harness::ALL.iter().filter(|known| known.storage.database.is_some());
    writers.any(|known| name.starts_with(known.name) && (known.storage.is_log)(path))
}

/// Whether a file is named like a harness's log, and lies in a folder like `.codex/sessions` of any
/// home.
fn is_in_harness_folder(path: &Path) -> bool {
    let anywhere = Environment { home: Path::new(""), variable: &|_| None };
    let writers = harness::ALL.iter().filter(|known| (known.storage.is_log)(path));
    let mut roots = writers.flat_map(|known| (known.roots)(&anywhere));
    roots.any(|root| path.ancestors().any(|folder| folder.ends_with(&root)))
}
