//! Gives a file of the project one name, where a tool or a command spelled it from `~`.

use super::paths;
use crate::sessions::event::{Edit, Operation};

/// Returns the write with such paths made absolute, or `None` if it has none.
pub fn expand_write(operation: &Operation, start: &str) -> Option<Operation> {
    let Operation::Write { paths: files, edits, dir } = operation else { return None };
    files.iter().find_map(|path| in_project(path, start))?;
    let (mut files, mut edits) = (files.clone(), edits.clone());
    expand(&mut files, &mut edits, start);
    Some(Operation::Write { paths: files, edits, dir: dir.clone() })
}

pub fn expand(files: &mut [String], edits: &mut [Edit], start: &str) {
    for path in files.iter_mut().chain(edits.iter_mut().map(|edit| &mut edit.path)) {
        if let Some(absolute) = in_project(path, start) {
            *path = absolute;
        }
    }
}

fn in_project(path: &str, start: &str) -> Option<String> {
    let below = path.strip_prefix("~/")?;
    Some(paths::resolve(home_above(start)?, below)).filter(|it| paths::is_inside(it, start))
}

/// A log may come from another machine, so only its directory can show where the home is.
fn home_above(dir: &str) -> Option<&str> {
    if paths::is_inside(dir, "/root") {
        return Some("/root");
    }
    let below = ["/home/", "/Users/", "/var/home/"].iter().find_map(|it| dir.strip_prefix(it))?;
    let rest = below.find('/').map_or(0, |slash| below.len() - slash);
    dir.get(..dir.len() - rest)
}
