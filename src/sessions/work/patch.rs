//! The files that a patch writes.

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

pub fn holds_patch(text: &str) -> bool {
    text.contains("*** Begin Patch")
}

pub fn names_a_file(patch: &str) -> bool {
    written(patch).any(|path| !path.is_empty()) || patch.contains(DELETE)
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
