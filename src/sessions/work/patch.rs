//! The files that a patch writes, and what it does to them.

use crate::sessions::event::{Change, Edit, Text};

const ADD: &str = "*** Add File:";
const UPDATE: &str = "*** Update File:";
const DELETE: &str = "*** Delete File:";
const MOVE: &str = "*** Move to:";

/// The paths that a `*** Begin Patch` text creates or changes. A move writes only its new path.
pub fn written(patch: &str) -> impl Iterator<Item = &str> {
    let mut paths = Vec::new();
    let mut in_update = false;
    for line in patch.lines() {
        // Headers may be indented, except inside an update, where such a line is context.
        let line = if in_update { line } else { line.trim_start() };
        if let Some(path) = line.strip_prefix(MOVE).filter(|_| in_update) {
            paths.pop();
            paths.push(path.trim());
        } else if let Some(path) = line.strip_prefix(ADD).or_else(|| line.strip_prefix(UPDATE)) {
            paths.push(path.trim());
            in_update = line.starts_with(UPDATE);
        }
    }
    paths.into_iter()
}

/// What a `*** Begin Patch` text does to each file.
pub fn edits(patch: &str) -> Vec<Edit> {
    let mut edits = Vec::new();
    let mut lines = patch.lines().peekable();
    while let Some(header) = lines.next() {
        let path_after = |label| Some((label, header.trim_start().strip_prefix(label)?.trim()));
        let Some((label, path)) = [ADD, UPDATE, DELETE].into_iter().find_map(path_after) else {
            continue;
        };
        let move_header = lines.next_if(|line| line.starts_with(MOVE));
        let body = std::iter::from_fn(|| {
            lines.next_if(|line| !line.starts_with("*** ") || *line == "*** End of File")
        });
        let change = match label {
            ADD => Change::Whole(joined(body.filter_map(|line| line.strip_prefix('+')))),
            UPDATE => Change::Diff(joined(body)),
            _ => Change::Delete,
        };
        edits.push(Edit { path: path.to_owned(), change });
        if let Some(header) = move_header {
            let destination = header[MOVE.len()..].trim().to_owned();
            edits.push(Edit { path: path.to_owned(), change: Change::MoveTo(destination) });
        }
    }
    edits
}

fn joined<'a>(lines: impl Iterator<Item = &'a str>) -> Text {
    Vec::from_iter(lines).join("\n").as_str().into()
}

/// What a unified diff does to the `files` that it is known to write.
pub fn edits_of_diff(diff: &str, files: &[String]) -> Vec<Edit> {
    let sections = diff.split("\n+++ ").skip(1).filter(|section| !section.starts_with("/dev/null"));
    let edit = |section: &str| {
        let (header, hunks) = section.split_once('\n')?;
        let named = header.split('\t').next()?.trim().trim_matches('"');
        let fits = |file: &&String| {
            files.len() == 1
                || named.ends_with(file.as_str())
                || file.ends_with(named.split_once('/').map_or(named, |it| it.1))
        };
        let hunks = hunks
            .rsplit_once("\n--- ")
            .filter(|(_, rest)| !rest.contains('\n'))
            .map_or(hunks, |it| it.0);
        Some(Edit { path: files.iter().find(fits)?.clone(), change: Change::Diff(hunks.into()) })
    };
    sections.filter_map(edit).collect()
}

pub fn holds_patch(text: &str) -> bool {
    text.contains("*** Begin Patch")
}

pub fn deletes(patch: &str) -> bool {
    patch.contains(DELETE)
}

pub fn names_a_file(patch: &str) -> bool {
    written(patch).any(|path| !path.is_empty()) || deletes(patch)
}

/// The paths that a unified diff writes, less `strip` leading folders.
pub fn written_by_diff(diff: &str, strip: usize) -> impl Iterator<Item = &str> {
    diff.lines().zip(diff.lines().skip(1)).filter_map(move |(old, new)| {
        if old.starts_with("rename from ") {
            return new.strip_prefix("rename to ");
        }
        let header = new.strip_prefix("+++ ").filter(|_| old.starts_with("--- "))?;
        let path = header.split('\t').next()?.trim().trim_matches('"');
        path.splitn(strip.saturating_add(1), '/').last().filter(|_| path != "/dev/null")
    })
}
