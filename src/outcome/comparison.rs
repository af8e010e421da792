//! Compares a session's lines with what a branch gained and lost.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use jiff::Timestamp;

use super::claim::{ClaimedFile, FileResult, RepositoryClaim};
use super::record::FileOutcome;
use super::reflow;
use crate::repository::{FileChange, Lines, Version};
use crate::util::hash;
use crate::util::lines::LineCounts;

/// So many new files are searched for a file that was both moved and reformatted.
const MAX_MOVE_TARGETS: usize = 16;
/// Such a file is searched in full if it has so many of the lines as they were written, or if so
/// many of its first bytes have one with other line breaks.
const LEAST_EXACT_LINES: usize = 20;
const PROBE_BYTES: usize = 1024;

/// One of the session's files on the branch, at the session's start or at the time of comparison.
#[derive(Clone, Debug, Default)]
pub struct BranchFile {
    /// `None` if there is no such file.
    pub version: Option<Version>,
    /// `None` if it cannot be read.
    pub text: Option<Vec<u8>>,
    /// Git runs it through a filter, so lines that are not found may still be there.
    pub is_converted: bool,
}

/// How much of a claim one branch holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kept {
    pub files: Vec<FileOutcome>,
    /// The lines that are left out, because the branch's copy of their file cannot be read.
    pub untold: u64,
    /// Some other change to the branch cannot be read, and may hold more of the lines.
    pub may_be_more: bool,
}

/// Takes the branch's commits first, and then the session's own files.
pub struct Comparison<'a> {
    claim: &'a RepositoryClaim,
    wanted: LineCounts,
    /// The branch's net change, in the wanted lines alone.
    net: LineCounts,
    /// When each wanted line was first added or removed as the session did it.
    arrived: hash::Map<u32, i64>,
    /// The versions of the session's files that the branch changed, before and after.
    changed: BTreeMap<&'a str, [Option<Version>; 2]>,
    unreadable: BTreeSet<&'a str>,
    /// New files that one of the session's may have been moved to.
    move_targets: BTreeSet<String>,
    may_be_more: bool,
}

/// One file's lines, by what the session did to them.
#[derive(Clone, Copy, Default)]
struct Tally {
    added: u64,
    /// The added lines that were on the branch at some time, and those that still are.
    arrived: u64,
    stayed: u64,
    removed: u64,
    gone: u64,
    at: Option<i64>,
}

impl Kept {
    pub fn lines(&self) -> u64 {
        self.files.iter().map(|file| file.lines).sum()
    }

    pub fn kept(&self) -> u64 {
        self.files.iter().map(|file| file.kept).sum()
    }

    /// `None` if most of the lines cannot be told.
    pub fn share(&self) -> Option<f64> {
        let lines = self.lines();
        (lines > 0 && lines >= self.untold).then(|| self.kept() as f64 / lines as f64)
    }
}

impl<'a> Comparison<'a> {
    pub fn new(claim: &'a RepositoryClaim) -> Self {
        Self {
            claim,
            wanted: claim.net_lines(),
            net: LineCounts::default(),
            arrived: hash::Map::default(),
            changed: BTreeMap::new(),
            unreadable: BTreeSet::new(),
            move_targets: BTreeSet::new(),
            may_be_more: false,
        }
    }

    /// `files` is `None` for a commit that was too large to read. Returns how much of the
    /// session's work the commit was the first to bring.
    pub fn add_commit(&mut self, second: i64, files: Option<&[FileChange]>) -> usize {
        self.may_be_more |= files.is_none();
        let mut brought = 0;
        for file in files.unwrap_or_default() {
            let is_own = self.claim.files.contains_key(&file.path);
            let may_be_moved = !is_own && file.old.is_none() && self.is_of_own_kind(&file.path);
            if may_be_moved && self.move_targets.len() < MAX_MOVE_TARGETS {
                self.move_targets.insert(file.path.clone());
            }
            self.may_be_more |= may_be_moved && matches!(file.lines, Lines::Missing);
            // A change to one of its files may be its work in a form that only the whole file shows.
            brought += usize::from(is_own);
            let Lines::Read(lines) = &file.lines else { continue };
            for (line, count) in lines.iter() {
                let sign = self.wanted.count(line).signum();
                if sign == count.signum() && !self.arrived.contains_key(&line) {
                    self.arrived.insert(line, second);
                    brought += 1;
                }
                // The session's own files are compared as wholes, which no gap in the commits spoils.
                if sign != 0 && !is_own {
                    self.net.add(line, count);
                }
            }
        }
        brought
    }

    /// Takes one of the session's files, if the branch changed it.
    pub fn add_file(&mut self, path: &'a str, before: &BranchFile, after: &BranchFile) {
        self.changed.insert(path, [before.version, after.version]);
        let (Some(old), Some(new)) = (&before.text, &after.text) else {
            self.unreadable.insert(path);
            return;
        };
        let change = LineCounts::between(old, new);
        for (line, count) in change.iter().filter(|&(line, _)| self.wanted.count(line) != 0) {
            self.net.add(line, count);
        }
        let claimed = self.claim.files.get(path).into_iter().flat_map(|file| file.lines.iter());
        let missing = claimed.map(|(line, _)| line).filter(|&line| change.count(line) <= 0);
        self.find_reflowed(missing.collect(), old, new);
        let mut claimed = self.claim.files.get(path).into_iter().flat_map(|file| file.lines.iter());
        if after.is_converted && claimed.any(|(line, _)| self.net.count(line) == 0) {
            self.unreadable.insert(path);
        }
    }

    /// The files to hand to [`Self::add_move_target`].
    pub fn move_targets(&self) -> Vec<String> {
        self.move_targets.iter().cloned().collect()
    }

    /// Looks in a new file for the lines of the session's files that are `absent` from the branch.
    pub fn add_move_target(&mut self, text: &[u8], absent: &[&ClaimedFile]) {
        let whole = LineCounts::between(b"", text);
        let lines = absent.iter().flat_map(|file| file.lines.iter()).map(|(line, _)| line);
        let (exact, missing): (hash::Set<u32>, _) = lines.partition(|&line| whole.count(line) > 0);
        // Most new files are somebody else's, and their beginning is enough to tell.
        let beginning = &text[..text.len().min(PROBE_BYTES)];
        if exact.len() >= LEAST_EXACT_LINES || !reflow::find(&missing, b"", beginning).is_empty() {
            self.find_reflowed(missing, b"", text);
        }
    }

    pub fn finish(self) -> Kept {
        let mut kept = Kept { may_be_more: self.may_be_more, ..Kept::default() };
        let mut counted = hash::Set::default();
        let mut tallies = Vec::new();
        for (path, file) in &self.claim.files {
            let tally = self.tally(file, &mut counted);
            if self.wanted.is_empty() || self.unreadable.contains(&**path) {
                let lines = (tally.added + tally.removed).max(1);
                match self.has_result(path, file) {
                    Some(is_kept) => {
                        kept.files.push(outcome(path, lines, lines * u64::from(is_kept), None))
                    }
                    None => kept.untold += lines,
                }
            } else {
                tallies.push((path, tally));
            }
        }
        let added = tallies.iter().map(|(_, tally)| tally.added).sum();
        let arrived = tallies.iter().map(|(_, tally)| tally.arrived).sum();
        for (path, tally) in tallies {
            // Old lines also vanish when somebody else replaces them. So the session's removals
            // count only as far as the lines that it wrote in their place ever arrived.
            let taken = ratio(tally.arrived, tally.added).or(ratio(arrived, added)).unwrap_or(1.0);
            let gone = (tally.gone as f64 * taken).round() as u64;
            kept.files.push(outcome(
                path,
                tally.added + tally.removed,
                tally.stayed + gone,
                tally.at,
            ));
        }
        kept.files.retain(|file| file.lines > 0);
        kept
    }

    /// Leaves out the lines that were `counted` for another file.
    fn tally(&self, file: &ClaimedFile, counted: &mut hash::Set<u32>) -> Tally {
        let mut tally = Tally::default();
        for (line, count) in file.lines.iter() {
            let on_branch = self.net.count(line);
            let is_void = on_branch == 0 && file.doubtful.count(line) != 0;
            if self.wanted.count(line).signum() != count.signum()
                || is_void
                || !counted.insert(line)
            {
                continue;
            }
            let is_kept = on_branch.signum() == count.signum();
            let arrived = self.arrived.get(&line).copied();
            if count > 0 {
                tally.added += 1;
                tally.arrived += u64::from(is_kept || arrived.is_some());
                tally.stayed += u64::from(is_kept);
            } else {
                tally.removed += 1;
                tally.gone += u64::from(is_kept);
            }
            tally.at = tally.at.max(arrived.filter(|_| is_kept));
        }
        tally
    }

    /// Whether the file as a whole is as the session left it. `None` if that cannot be told,
    /// because somebody changed it further.
    fn has_result(&self, path: &str, file: &ClaimedFile) -> Option<bool> {
        let Some(&[before, after]) = self.changed.get(path) else { return Some(false) };
        let is_kept = match file.result? {
            FileResult::Created => before.is_none(),
            FileResult::Changed(version) => after == Some(version),
            FileResult::Deleted => after.is_none(),
        };
        is_kept.then_some(true)
    }

    fn find_reflowed(&mut self, mut missing: hash::Set<u32>, old: &[u8], new: &[u8]) {
        missing.retain(|&line| self.wanted.count(line) > 0 && self.net.count(line) <= 0);
        if !missing.is_empty() {
            for line in reflow::find(&missing, old, new) {
                self.net.add(line, 1);
            }
        }
    }

    fn is_of_own_kind(&self, path: &str) -> bool {
        let extension = Path::new(path).extension();
        self.claim.files.keys().any(|own| Path::new(own).extension() == extension)
    }
}

fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

fn outcome(path: &str, lines: u64, kept: u64, second: Option<i64>) -> FileOutcome {
    let at = second.filter(|_| kept > 0).and_then(|second| Timestamp::from_second(second).ok());
    FileOutcome { path: path.to_owned(), lines, kept, at }
}
