//! Path arithmetic on text alone: the files may be long gone, or on another machine.

/// Stands in a word for whatever only the running shell knew. No real argument can hold it.
pub const UNKNOWN: char = '\0';

pub fn is_known(word: &str) -> bool {
    !word.contains(UNKNOWN)
}

/// `path` as seen from `dir`, without `.` and `..`. An empty `dir` is the starting directory.
pub fn resolve(dir: &str, path: &str) -> String {
    let rooted = path.starts_with(['/', UNKNOWN]) || path == "~" || path.starts_with("~/");
    let dir = if rooted { "" } else { dir };
    match (dir, path) {
        ("", only) | (only, "") if is_tidy(only) => return only.to_owned(),
        _ if is_tidy(dir) && is_tidy(path) => return [dir, "/", path].concat(),
        _ => {}
    }
    let absolute = if dir.is_empty() { path } else { dir }.starts_with('/');
    let mut resolved = String::with_capacity(dir.len() + path.len() + 1);
    resolved.extend(absolute.then_some('/'));
    let root = resolved.len();
    for part in dir.split(['/']).chain(path.split(['/'])) {
        let parts = &resolved[root..];
        match part {
            "" | "." => {}
            ".." if absolute && parts.is_empty() => {}
            ".." if !matches!(name(parts), "" | ".." | "~") && is_known(name(parts)) => {
                resolved.truncate(root + parts.rfind('/').unwrap_or(0));
            }
            _ if parts.is_empty() => resolved.push_str(part),
            _ => resolved.extend(["/", part]),
        }
    }
    resolved
}

/// Whether there is certainly nothing to leave out. Most paths are like that.
fn is_tidy(path: &str) -> bool {
    let bytes = path.as_bytes();
    !matches!(bytes, [] | [b'.', ..] | [.., b'/']) && !path.contains("//") && !path.contains("/.")
}

/// The file that `path` names, unless it is a device or cannot be told.
pub fn file(dir: &str, path: &str) -> Option<String> {
    let file = resolve(dir, path);
    let device = ["/dev/", "/proc/", "/sys/"].iter().any(|root| file.starts_with(root));
    (!path.is_empty() && !file.is_empty() && is_known(&file) && !device).then_some(file)
}

pub fn name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit(['/']).next().unwrap_or(path)
}

/// `path` relative to `start` if it lies inside.
pub fn relative<'a>(path: &'a str, start: &str) -> &'a str {
    let below = path.strip_prefix(start.trim_end_matches('/')).filter(|_| !start.is_empty());
    below.and_then(|rest| rest.strip_prefix('/')).unwrap_or(path)
}

/// Whether `path` lies in a `journal` folder other than one that holds `start` too.
pub fn is_journal(path: &str, start: &str) -> bool {
    let mut above = start.split('/');
    let folders = path.rsplit_once('/').map_or("", |(folders, _)| folders);
    folders.split('/').skip_while(|&part| above.next() == Some(part)).any(|part| part == "journal")
}
