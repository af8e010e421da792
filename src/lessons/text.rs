//! A lesson file's front matter and body.

use std::io::{self, Read};
use std::path::Path;

use crate::platform::files::open_regular;

/// Only this many bytes of a lesson are read.
const LONGEST: u64 = 64 << 10;

pub fn is_retired(path: &Path) -> bool {
    read(path).is_ok_and(|text| says_retired(split(&text).0))
}

/// Reads a lesson's text without its front matter.
pub fn body(path: &Path) -> io::Result<String> {
    Ok(split(&read(path)?).1.trim().to_owned())
}

fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    open_regular(path)?.take(LONGEST).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn split(text: &str) -> (&str, &str) {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    text.strip_prefix("---").and_then(|rest| rest.split_once("\n---")).unwrap_or(("", text))
}

fn says_retired(front_matter: &str) -> bool {
    let mut statuses = front_matter.lines().filter_map(|line| {
        line.strip_prefix("status")?.trim_start().strip_prefix(':')?.split('#').next()
    });
    statuses.any(|status| {
        matches!(
            &*status.trim().trim_matches(['"', '\'']).to_lowercase(),
            "archived" | "deprecated"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_front_matters_own_status_retires_a_lesson() {
        for (text, is_retired) in [
            ("---\nstatus: archived\n---\nBody", true),
            ("\u{feff}---\r\nstatus: \"Deprecated\" # since May\r\n---\r\nBody", true),
            ("---\nstatus: active\nmatch:\n  status: archived\n---\nBody", false),
            ("status: archived", false),
        ] {
            assert_eq!(says_retired(split(text).0), is_retired, "{text}");
        }
    }
}
