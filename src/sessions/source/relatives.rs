//! Finds the other files of a log's session, so that naming one file grades all of it.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::reading::{Progress, Reading, Setup};
use super::{Found, Stamp, is_wanted, walk};
use crate::sessions::Part;
use crate::sessions::harness::{Harness, Nearby};

/// A file names its session, and shows its first step, within about this many bytes.
const HEAD_BYTES: u64 = 1 << 20;
const STRIDE_BYTES: u64 = 8 << 10;

/// The logs near `parts` that share a session or a family with one of them. Files for which
/// `is_known` holds are not opened.
pub fn relatives(
    parts: &[&Part],
    setup: Setup<'_>,
    is_known: impl Fn(&Path, Stamp) -> bool,
) -> Vec<PathBuf> {
    let mut candidates = BTreeSet::new();
    let mut searched = HashSet::new();
    for part in parts {
        let harness = crate::sessions::harness::reader_of(&part.harness);
        for place in (harness.neighbours)(&part.path) {
            if searched.insert(place.clone()) {
                candidates.extend(logs_under(&place, harness, &is_known));
            }
        }
    }
    let with_steps = parts.iter().any(|part| part.summary.lineage.is_some());
    let mut heads: Vec<Part> =
        candidates.par_iter().filter_map(|path| head(path, setup, with_steps)).collect();

    let mut threads: HashSet<String> = parts.iter().flat_map(|part| links(part)).collect();
    let lineages: HashSet<u64> = parts.iter().filter_map(|part| part.summary.lineage).collect();
    let mut found = Vec::new();
    while let Some(at) = heads.iter().position(|head| {
        links(head).any(|thread| threads.contains(&thread))
            || head.summary.lineage.is_some_and(|lineage| lineages.contains(&lineage))
    }) {
        let relative = heads.swap_remove(at);
        threads.extend(links(&relative));
        found.push(relative.path);
    }
    found
}

fn links(part: &Part) -> impl Iterator<Item = String> {
    std::iter::once(part.identity.thread.clone()).chain(part.identity.parent.clone())
}

fn logs_under(
    place: &Nearby,
    harness: &Harness,
    is_known: impl Fn(&Path, Stamp) -> bool,
) -> Vec<PathBuf> {
    let mut logs = Vec::new();
    let wanted = |path: &Path, is_folder: bool| {
        let depth = path.strip_prefix(&place.folder).map_or(0, |below| below.components().count());
        (!is_folder || depth < place.depth) && is_wanted(harness, path, is_folder)
    };
    walk(&place.folder, wanted, |found| match found {
        Found::File(path, stamp) if !is_known(&path, stamp) => logs.push(path),
        _ => {}
    });
    logs
}

fn head(path: &Path, setup: Setup<'_>, with_steps: bool) -> Option<Part> {
    let mut reading = Reading::start(path, setup).ok()??;
    for _ in 0..HEAD_BYTES / STRIDE_BYTES {
        let paused = reading.advance(STRIDE_BYTES).ok()? == Progress::Paused;
        let placed = |part: Part| !with_steps || part.summary.lineage.is_some();
        if !paused || reading.part().is_some_and(placed) {
            break;
        }
    }
    reading.part()
}
