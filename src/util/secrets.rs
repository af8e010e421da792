//! Takes secrets out of text.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

const REDACTED: &str = "[redacted]";
/// The start of a word, even after an escaped newline or a colour code.
const START: &str = r"(\b|_|\\[nrt]|\[[0-9;]*m)";
/// A value that is quoted, perhaps with escaped quotes, or runs to the next space.
const VALUE: &str = r#"(?:\\?"[^"\n]*"|'[^'\n]*'|\S+)"#;
/// What stands between a name and its value.
const SEPARATOR: &str = r#"\\?["']?[ \t]*(?::=|=>|[=:])[ \t]*"#;
const SECRET_NAME: &str = "secret|passw(?:or)?d|passphrase|token|credentials?\
    |(?:[_-]|api|access|secret|private|account)key|[_-](?:pass|pwd|auth)";
const TOKENS: &[&str] = &[
    r"sk-[\w-]{16,}",
    r"[sr]k_(?:live|test)_\w{12,}",
    r"(?:gh[pousr]|github_pat|hf|gsk|whsec|do[opr]_v1)_\w{20,}",
    r"npm_[A-Za-z0-9]{30,}",
    r"(?:glpat|pypi|xai|xapp|xox[a-z])-[\w-]{16,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"(?:AIza|ya29\.|SG\.)[\w.-]{30,}",
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    r"AGE-SECRET-KEY-\w+",
];

/// The first group of each pattern is kept, and the rest of the match is the secret.
fn patterns() -> [String; 10] {
    [
        r"()-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z0-9 ]*-----|\z)"
            .into(),
        format!("{START}(?:{})", TOKENS.join("|")),
        r"(://[^\s/:@]*:)[^\s/]+(?<after>@)".into(),
        r"(://)[\w-]{20,}(?<after>@)".into(),
        r"(hooks\.slack\.com/services/|discord\.com/api/webhooks/)[\w/-]+".into(),
        format!(r#"(?i)((?:authorization|cookie){SEPARATOR}\\?["']?)[^\n"']+"#),
        r"(?i)(\bbearer +)[\w.~+/=-]{12,}".into(),
        format!(r"(?i)((?:{SECRET_NAME})(?:_\w+)?{SEPARATOR}){VALUE}"),
        format!(r"(--(?:password|token|secret|api-key) +|\bcurl\b[^\n]*? (?:-u|--user) +){VALUE}"),
        // Images and encrypted blobs tell a reader nothing.
        r"()[\w+/-]{200}[\w+/=-]*".into(),
    ]
}

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests compile them")]
static PATTERNS: LazyLock<[Regex; 10]> = LazyLock::new(|| {
    patterns().map(|it| RegexBuilder::new(&it).unicode(false).build().expect("a valid pattern"))
});

pub fn mask(text: &str) -> String {
    let replacement = format!("${{1}}{REDACTED}${{after}}");
    let bytes = PATTERNS.iter().fold(text.as_bytes().to_vec(), |bytes, pattern| {
        pattern.replace_all(&bytes, replacement.as_bytes()).into_owned()
    });
    String::from_utf8_lossy(&bytes).into_owned()
}

/// `key` is a secret that is known, whatever its shape.
pub fn mask_with_key(text: &str, key: Option<&str>) -> String {
    match key {
        Some(key) => mask(&text.replace(key, REDACTED)),
        None => mask(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_the_text_around_them_stays() {
        for shape in [
            "own-Zq9",
            "sk-ant-@@",
            r"line\nghp_@@",
            "\x1b[1mglpat-@@",
            "eyJ@@.@@.@@",
            "-----BEGIN RSA PRIVATE KEY-----\n@@\n@@\n-----END RSA PRIVATE KEY-----",
            "postgres://app:p@ss@@@db/x",
            "https://@@@example.com/x.git",
            "-H 'Authorization: Basic @@'",
            r#"{"Authorization": "Digest @@"}"#,
            "AWS_SECRET_ACCESS_KEY=@@",
            "DB_PASSWORD='two @@'",
            r#"{\"apiKey\": \"@@\"}"#,
            "login --password @@",
            "curl -s -u me:@@",
        ] {
            let text = format!("é {} after", shape.replace("@@", &"Zq9x".repeat(6)));
            let redacted = mask_with_key(&text, Some("own-Zq9"));
            assert!(!redacted.contains("Zq9"), "{redacted}");
            assert!(redacted.starts_with("é ") && redacted.ends_with(" after"), "{redacted}");
        }
    }

    #[test]
    fn ordinary_work_is_left_alone() {
        let text = "[main fe54123] fix: task-scheduler-refactoring-notes, max_tokens=5, \
                    https://example.com:8080/a@b git push -u origin main";
        assert_eq!(mask(text), text);
    }
}
