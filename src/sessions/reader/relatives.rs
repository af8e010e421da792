//! Finds the other files of a log's session, so that naming one file grades all of it.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::reading::{Reading, Scope};
use super::session_reader::SessionReader;
use crate::sessions::harness::{self, Harness, SearchFolder};
use crate::sessions::source::Progress;
use crate::sessions::summary::Part;
use crate::util::files::{Found, Stamp, walk};

/// A log shows its session's id and its first step within about this many bytes.
const HEAD_BYTES: u64 = 1 << 20;
const STRIDE_BYTES: u64 = 8 << 10;

impl SessionReader {
    /// The logs near `parts` that share a session or a family with one of them. Files for which
    /// `is_known` holds are not opened.
    pub fn relatives(
        &self,
        parts: &[&Part],
        is_known: impl Fn(&Path, Stamp) -> bool,
    ) -> Vec<PathBuf> {
        let mut candidates = BTreeSet::new();
        let mut starts = Vec::new();
        let mut searched = HashSet::new();
        for part in parts {
            let harness = harness::reader_of(&part.harness);
            for place in (harness.neighbours)(&part.path) {
                starts.extend(part.summary.started.filter(|_| place.has_unnamed_parents));
                if searched.insert(place.clone()) {
                    candidates.extend(logs_under(&place, harness, &is_known));
                }
            }
        }
        let families: HashSet<u64> = parts.iter().filter_map(|part| part.summary.family).collect();
        let with_steps = !families.is_empty();
        let mut heads: Vec<Part> =
            candidates.par_iter().filter_map(|path| self.read_head(path, with_steps)).collect();
        let may_be_parent = |head: &&Part| {
            let began = head.summary.started.unwrap_or_default();
            let modified = head.path.metadata().map(|it| Stamp::of(&it).modified());
            modified.is_ok_and(|end| starts.iter().any(|start| (began..=end).contains(start)))
        };
        let whole = |head: &Part| Some(self.read_whole(&head.path, &Scope::default()).ok()?.0);
        let links: Vec<Part> = heads
            .par_iter()
            .filter(may_be_parent)
            .filter_map(whole)
            .flatten()
            .filter(Part::is_link)
            .collect();
        heads.extend(links);
        let mut threads: HashSet<String> =
            parts.iter().flat_map(|part| thread_and_parent(part)).collect();
        let mut found = Vec::new();
        while let Some(at) = heads.iter().position(|head| {
            thread_and_parent(head).any(|thread| threads.contains(&thread))
                || head.summary.family.is_some_and(|family| families.contains(&family))
        }) {
            let relative = heads.swap_remove(at);
            threads.extend(thread_and_parent(&relative));
            found.push(relative.path);
        }
        found.sort();
        found.dedup();
        found
    }

    fn read_head(&self, path: &Path, with_steps: bool) -> Option<Part> {
        let (source, readers) = self.open(path).ok()?.recognised()?;
        let mut reading = Reading::new(source, readers, Scope::default());
        for _ in 0..HEAD_BYTES / STRIDE_BYTES {
            let paused = reading.advance(STRIDE_BYTES).ok()?.0 == Progress::Paused;
            let is_identified = |part: Part| !with_steps || part.summary.family.is_some();
            if !paused || reading.peek().is_some_and(is_identified) {
                break;
            }
        }
        reading.peek()
    }
}

fn thread_and_parent(part: &Part) -> impl Iterator<Item = String> {
    std::iter::once(part.identity.thread.clone()).chain(part.identity.parent.clone())
}

fn logs_under(
    place: &SearchFolder,
    harness: &Harness,
    is_known: impl Fn(&Path, Stamp) -> bool,
) -> Vec<PathBuf> {
    let mut logs = Vec::new();
    let wanted = |path: &Path, is_folder: bool| {
        let depth = path.strip_prefix(&place.folder).map_or(0, |below| below.components().count());
        (!is_folder || depth < place.depth) && harness.wants(path, is_folder)
    };
    walk(&place.folder, wanted, |found| match found {
        Found::File(path, stamp) if !is_known(&path, stamp) => logs.push(path),
        _ => {}
    });
    logs
}
