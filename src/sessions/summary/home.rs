//! Gives a file of the project one name, where an editing tool spelled it from `~`.

use crate::sessions::event::Operation;
use crate::sessions::work::paths;

/// Returns the write with such paths made absolute, or `None` if it has none.
pub fn expand(operation: &Operation, start: &str) -> Option<Operation> {
    let Operation::Write { paths: files, edits, dir } = operation else { return None };
    let in_project = |path: &str| {
        let below = path.strip_prefix("~/")?;
        Some(paths::resolve(home_above(start)?, below)).filter(|it| paths::is_inside(it, start))
    };
    files.iter().find_map(|path| in_project(path))?;
    let (mut files, mut edits) = (files.clone(), edits.clone());
    for path in files.iter_mut().chain(edits.iter_mut().map(|edit| &mut edit.path)) {
        if let Some(absolute) = in_project(path) {
            *path = absolute;
        }
    }
    Some(Operation::Write { paths: files, edits, dir: dir.clone() })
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
