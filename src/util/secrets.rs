//! Takes secrets out of text.

use std::borrow::Cow;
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
/// White space, even if it is escaped.
const GAP: &str = r"(?:\s|\\[nt])+";
/// Further words, as few as will do, that do not start another command.
const SAME_COMMAND: &str = r"[^\n|;&]*?";
/// The commands whose `-p` is followed by a password.
const WITH_PASSWORD_OPTION: &str =
    "sshpass|mongo\\w*|(?:docker|podman|buildah|skopeo|oras|oc|az|registry) +login";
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
fn patterns() -> Vec<String> {
    vec![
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
        format!(r"(\b(?:mysql\w*|mariadb[\w-]*)\b{SAME_COMMAND} -p){VALUE}"),
        format!(r"(\b(?:{WITH_PASSWORD_OPTION})\b{SAME_COMMAND} -p *){VALUE}"),
        format!(
            r"(\bredis-cli\b{SAME_COMMAND} (?:-a|--pass) +|\bsqlcmd\b{SAME_COMMAND} -P *){VALUE}"
        ),
        format!(
            r#"(\b(?:echo|printf) +(?:-n +|['"]%s['"] +)?){VALUE}(?<after> *\|[^\n|]*(?:--password-stdin|--with-token|sudo -S))"#
        ),
        format!(r"(?i)(\b(?:configure|config) +set +\S*(?:{SECRET_NAME})\S* +){VALUE}"),
        // This is the form of `.netrc`, on one line or several.
        format!(r"(\b(?:machine|login){GAP}\S+?{GAP}password{GAP}){VALUE}"),
        format!(
            r#"(?i)(\bname{SEPARATOR}\\?["']?[\w.-]*(?:{SECRET_NAME})[\w.-]*\\?["']?,?(?:\s|\\n|[+>])*\\?["']?value{SEPARATOR}){VALUE}"#
        ),
        format!(
            r"(?i)(<[\w:.-]*(?:{SECRET_NAME})[\w.-]*(?: [^<>]*)?>)(?:<!\[CDATA\[[^\n]*?\]\]>|[^<]+)(?<after></)"
        ),
        // Images and encrypted blobs tell a reader nothing.
        r"()[\w+/-]{200}[\w+/=-]*".into(),
    ]
}

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests compile them")]
static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let compile = |it: &String| RegexBuilder::new(it).unicode(false).build();
    patterns().iter().map(|it| compile(it).expect("a valid pattern")).collect()
});

pub fn mask(text: &str) -> String {
    let replacement = format!("${{1}}{REDACTED}${{after}}");
    let mut bytes = Cow::from(text.as_bytes());
    for pattern in PATTERNS.iter() {
        if let Cow::Owned(masked) = pattern.replace_all(&bytes, replacement.as_bytes()) {
            bytes = masked.into();
        }
    }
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
            "mysql -u root -p@@ shop",
            "sshpass -p '@@' ssh host",
            "docker login -u me -p @@ registry.example.com",
            "echo @@ | docker login --password-stdin",
            "redis-cli -h db -a @@",
            "aws configure set aws_secret_access_key @@",
            "machine example.com login me password @@",
            r"machine example.com\n  login me\n  password @@",
            "- name: DB_PASSWORD\n  value: \"@@\"",
            r#"{"name": "API_TOKEN", "value": "@@"}"#,
            "<password>@@</password>",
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
                    https://example.com:8080/a@b git push -u origin main; mysql -p shop; \
                    mkdir -p a; docker run -p 80:80 x; name: PORT\nvalue: 80 <b>token</b>";
        assert_eq!(mask(text), text);
    }
}
