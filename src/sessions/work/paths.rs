//! Path arithmetic on text alone: the files may be long gone, or on another machine.

use std::borrow::Cow;

/// Stands in a word for whatever only the running shell knew. No real argument can hold it.
pub const UNKNOWN: char = '\0';

pub fn is_known(word: &str) -> bool {
    !word.contains(UNKNOWN)
}

/// `path` as seen from `dir`, without `.` and `..`. An empty `dir` is the starting directory.
pub fn resolve(dir: &str, path: &str) -> String {
    resolved(dir, path).into_owned()
}

/// Resolves as [`resolve`] does, without a copy where nothing changes.
pub fn resolved<'a>(dir: &'a str, path: &'a str) -> Cow<'a, str> {
    if has_drive(path) || has_drive(dir) || path.starts_with(r"\\?\") {
        return on_windows(dir, path).into();
    }
    let rooted = path.starts_with(['/', UNKNOWN]) || path == "~" || path.starts_with("~/");
    let dir = if rooted { "" } else { dir };
    match (dir, path) {
        ("", only) | (only, "") if is_normalized(only) => return only.into(),
        _ if is_normalized(dir) && is_normalized(path) => return [dir, path].join("/").into(),
        _ => {}
    }
    let absolute = if dir.is_empty() { path } else { dir }.starts_with('/');
    let mut resolved = String::with_capacity(dir.len() + path.len() + 1);
    if absolute {
        resolved.push('/');
    }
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
    resolved.into()
}

/// Spells the result `C:/a/b`, whichever of Windows, Git Bash or a `file://` URL named it.
fn on_windows(dir: &str, path: &str) -> String {
    let path = path.strip_prefix(r"\\?\").unwrap_or(path).replace('\\', "/");
    let (drive, below) = match path.as_bytes() {
        [drive, b':', ..] if has_drive(&path) => (drive, &path[2..]),
        [b'/', drive, b':', ..] if has_drive(&path) => (drive, &path[3..]),
        [b'/', drive] | [b'/', drive, b'/', ..] if drive.is_ascii_alphabetic() => {
            (drive, &path[2..])
        }
        [b'/' | b'~' | 0, ..] => return resolve("", &path),
        _ if has_drive(dir) => return on_windows("", &format!("{dir}/{path}")),
        _ => return path,
    };
    format!("{}:{}", char::from(drive.to_ascii_uppercase()), resolve("/", &format!("./{below}")))
}

pub fn has_drive(path: &str) -> bool {
    let path = path.strip_prefix('/').unwrap_or(path).as_bytes();
    matches!(path, [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic())
}

/// Whether `path` is `dir`, or lies below it.
pub fn is_inside(path: &str, dir: &str) -> bool {
    // On macOS `/tmp` is a link to `/private/tmp`.
    let [path, dir] = [path, dir].map(|it| it.strip_prefix("/private").unwrap_or(it));
    path.strip_prefix(dir).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn are_nested(one: &str, other: &str) -> bool {
    is_inside(one, other) || is_inside(other, one)
}

/// What follows the system's temporary folder, if the path is in it.
pub fn below_temp(path: &str) -> Option<&str> {
    let path = path.strip_prefix("/private").unwrap_or(path);
    let rest = match ["/tmp", "/var/tmp", "/dev/shm", "C:/Windows/Temp", "C:/Temp"]
        .iter()
        .find(|root| is_inside(path, root))
    {
        Some(root) => &path[root.len()..],
        None if path.starts_with("/var/folders/") => path.splitn(7, '/').nth(6).unwrap_or_default(),
        None if has_drive(path) => path.split_once("/AppData/Local/Temp")?.1,
        None => return None,
    };
    Some(rest.trim_start_matches('/'))
}

pub fn may_name_temp(script: &str) -> bool {
    ["tmp", "TMP", "Temp", "/dev/shm", "/var/folders"].iter().any(|part| script.contains(part))
}

/// Whether the path surely has no empty, `.` or `..` part, as is true of most.
fn is_normalized(path: &str) -> bool {
    let bytes = path.as_bytes();
    let starts_a_name = |slash: usize| !matches!(bytes.get(slash + 1), None | Some(b'/' | b'.'));
    !matches!(bytes, [] | [b'.', ..]) && memchr::memchr_iter(b'/', bytes).all(starts_a_name)
}

/// The file that `path` names, unless it is a device or cannot be told.
pub fn file(dir: &str, path: &str) -> Option<String> {
    let file = resolve(dir, path);
    let device = ["/dev/", "/proc/", "/sys/"].iter().any(|root| file.starts_with(root))
        && below_temp(&file).is_none()
        || name(&file).eq_ignore_ascii_case("nul");
    (!path.is_empty() && !file.is_empty() && is_known(&file) && !device).then_some(file)
}

/// Resolves as [`file`] does, but spells each unknown part `*`.
pub fn pattern(dir: &str, path: &str) -> Option<String> {
    let mut pattern = file(&dir.replace(UNKNOWN, "*"), &path.replace(UNKNOWN, "*"))?;
    while pattern.contains("**") {
        pattern = pattern.replace("**", "*");
    }
    Some(pattern)
}

pub fn is_pattern(path: &str) -> bool {
    path.contains('*')
}

/// The folder that holds all that a pattern stands for. Any other path stands for itself.
pub fn above_pattern(path: &str) -> &str {
    match path.split_once('*') {
        Some((known, _)) => known.rsplit_once('/').map_or("", |(folder, _)| folder),
        None => path,
    }
}

pub fn name(path: &str) -> &str {
    let path = path.trim_end_matches('/');
    &path[path.bytes().rposition(|byte| byte == b'/').map_or(0, |slash| slash + 1)..]
}

/// A program's name, without its folder or Windows' extension.
pub fn program(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    [".exe", ".cmd"].iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(name)
}

/// `path` relative to `start` if it lies inside.
pub fn relative<'a>(path: &'a str, start: &str) -> &'a str {
    let below = path.strip_prefix(start.trim_end_matches('/')).filter(|_| !start.is_empty());
    below.and_then(|rest| rest.strip_prefix('/')).unwrap_or(path)
}

/// Whether `path` is a note in a `journal` folder, other than one that holds `start` too.
///
/// Prose is a note in any such folder. Data, and a file of no known kind, is one unless the folder
/// lies among source code, as `src/journal` does. Code never is.
pub fn is_journal(path: &str, start: &str) -> bool {
    const PROSE: &[&str] = &["adoc", "log", "markdown", "md", "mdx", "org", "rst", "text", "txt"];
    const DATA: &[&str] = &["csv", "json", "jsonl", "ndjson", "toml", "tsv", "yaml", "yml"];
    const SOURCE_FOLDERS: &[&str] = &[
        "app", "apps", "cmd", "crates", "internal", "lib", "packages", "pkg", "src", "test",
        "tests",
    ];
    #[rustfmt::skip]
    const BUILD_FILES: &[&str] = &[
        "BUILD", "CMakeLists.txt", "Cargo.toml", "Dockerfile", "Gemfile", "Makefile",
        "package.json", "pyproject.toml", "requirements.txt", "tsconfig.json",
    ];

    let Some((folders, name)) = path.rsplit_once('/') else { return false };
    let mut above = start.split('/');
    let folders = folders.split('/').skip_while(|&part| above.next() == Some(part));
    let mut is_among_source = false;
    for folder in folders {
        if folder == "journal" {
            let extension = extension(name).map(str::to_ascii_lowercase);
            return match extension.as_deref() {
                _ if BUILD_FILES.contains(&name) => false,
                Some(kind) if PROSE.contains(&kind) => true,
                Some(kind) if !DATA.contains(&kind) => false,
                _ => !is_among_source,
            };
        }
        is_among_source |= SOURCE_FOLDERS.contains(&folder);
    }
    false
}

/// Returns `None` for `.gitkeep`, and for a date such as `2026.12.20`.
fn extension(name: &str) -> Option<&str> {
    let (_, extension) = name.trim_start_matches('.').rsplit_once('.')?;
    extension.starts_with(char::is_alphabetic).then_some(extension)
}
