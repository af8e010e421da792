//! Translates PowerShell into the POSIX script that would do the same, as far as finding work needs.

/// Stands for a value that only the running shell knew.
const COMPUTED: &str = "${_}";
const BLOCK_KEYWORDS: &[&str] =
    &["if", "elseif", "else", "foreach", "for", "while", "try", "catch", "finally"];

/// The command line that runs `script` in PowerShell.
pub fn in_powershell(script: &str) -> String {
    format!("pwsh -Command {}", quoted(script))
}

/// The POSIX script for `program WORDS`, if that hands PowerShell one.
pub fn script(program: &str, words: &[String]) -> Option<String> {
    let is_flag = |word: &String| word.eq_ignore_ascii_case("-Command") || word == "-c";
    let at = words.iter().position(is_flag).filter(|_| matches!(program, "pwsh" | "powershell"))?;
    Some(to_posix(&words[at + 1..].join(" ")))
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn to_posix(mut rest: &str) -> String {
    let mut script = String::new();
    let mut open_blocks = 0_usize;
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        let begun = script.trim_end_matches([' ', '\t']);
        let at_command =
            begun.is_empty() || begun.ends_with(['\n', ';', '|']) || begun.ends_with("&&");
        let (piece, later) = if at_command && let Some((certain, body)) = block(rest) {
            open_blocks += 1;
            (format!("if {}; then :\n", if certain { "true" } else { "test" }), body)
        } else if begun.ends_with('|')
            && let Some((cmdlet, later)) = filter_alias(rest)
        {
            (cmdlet.to_owned(), later)
        } else if at_command && let Some((name, value)) = assignment(rest) {
            // Any other value is a command, which runs.
            let is_literal = value.starts_with(['\'', '"', '@']);
            (format!("{name}={}", if is_literal { "" } else { "${_}; " }), value)
        } else if let Some(word) = string(rest).or_else(|| variable(rest)) {
            word
        } else if at_command && let Some(call) = file_call(rest) {
            call
        } else {
            match first {
                '}' if open_blocks > 0 => {
                    open_blocks -= 1;
                    ("\nfi\n".to_owned(), after.trim_start_matches([' ', ';']))
                }
                '(' | '{' => (COMPUTED.to_owned(), after_group(rest)),
                '#' if at_command => (String::new(), after.trim_start_matches(|c| c != '\n')),
                '&' if at_command => (String::new(), after),
                '`' => ("\\".to_owned(), after.trim_start_matches('\r')),
                '*' if after.starts_with('>') => ("&".to_owned(), after),
                '\\' => ("/".to_owned(), after),
                '\r' => (String::new(), after),
                _ => (first.into(), after),
            }
        };
        script.push_str(&piece);
        rest = later;
    }
    script
}

fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()))
}

/// For `if (…) {` and its like: whether the block is sure to run, and the text inside it.
fn block(text: &str) -> Option<(bool, &str)> {
    let (keyword, rest) = split_name(text);
    let keyword = keyword.to_ascii_lowercase();
    if !BLOCK_KEYWORDS.contains(&keyword.as_str()) {
        return None;
    }
    let rest = rest.trim_start();
    let body = if rest.starts_with('(') { after_group(rest).trim_start() } else { rest };
    Some((matches!(keyword.as_str(), "try" | "finally"), body.strip_prefix('{')?))
}

/// The cmdlet whose short name follows a pipe, and the text after that name.
fn filter_alias(text: &str) -> Option<(&'static str, &str)> {
    let (name, rest) = text.split_at(text.find([' ', '\r', '\n', ';', '|']).unwrap_or(text.len()));
    let cmdlet = match name.to_ascii_lowercase().as_str() {
        "select" => "Select-Object",
        "sls" => "Select-String",
        "sort" => "Sort-Object",
        "measure" => "Measure-Object",
        "where" | "?" => "Where-Object",
        "%" => "ForEach-Object",
        "ft" => "Format-Table",
        "fl" => "Format-List",
        _ => return None,
    };
    Some((cmdlet, rest))
}

fn assignment(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = split_name(text.strip_prefix("$env:").or(text.strip_prefix('$'))?);
    Some((name, rest.trim_start().strip_prefix('=')?.trim_start())).filter(|_| !name.is_empty())
}

fn variable(text: &str) -> Option<(String, &str)> {
    let text = text.strip_prefix("$env:").or(text.strip_prefix('$'))?;
    Some(match split_name(text) {
        ("null", rest) => ("/dev/null".to_owned(), rest),
        ("TEMP" | "TMP", rest) => ("${TMPDIR}".to_owned(), rest),
        ("", rest) if rest.starts_with('(') => (COMPUTED.to_owned(), after_group(rest)),
        ("", rest) => (COMPUTED.to_owned(), rest),
        (name, rest) => (format!("${{{name}}}"), rest),
    })
}

/// Translates a call such as `[IO.File]::WriteAllText(path, …)`.
fn file_call(text: &str) -> Option<(String, &str)> {
    let call = text.strip_prefix("[System.IO.File]::").or(text.strip_prefix("[IO.File]::"))?;
    let (method, arguments) = split_name(call);
    if !method.starts_with("WriteAll") && !method.starts_with("AppendAll") {
        return None;
    }
    let first = arguments.strip_prefix('(')?.trim_start();
    let (path, _) = string(first).or_else(|| variable(first))?;
    Some((format!("Set-Content {path}"), after_group(arguments)))
}

/// A string or here-string at the start of the text, translated, and what follows it.
fn string(text: &str) -> Option<(String, &str)> {
    for (open, close) in [("@'", "\n'@"), ("@\"", "\n\"@")] {
        if let Some((body, rest)) = text.strip_prefix(open).and_then(|body| body.split_once(close))
        {
            return Some((quoted(body.trim_start_matches(['\r', '\n'])), rest));
        }
    }
    let quote = text.chars().next().filter(|c| matches!(c, '\'' | '"'))?;
    let mut word = String::new();
    let mut literal = String::new();
    let mut rest = &text[1..];
    loop {
        let mut chars = rest.chars();
        match chars.next() {
            Some(c) if c == quote && chars.as_str().starts_with(quote) => {
                literal.extend(chars.next())
            }
            Some(c) if c == quote => return Some((word + &quoted(&literal), chars.as_str())),
            None => return Some((word + &quoted(&literal), "")),
            Some('`') if quote == '"' => {
                literal.extend(chars.next().map(|c| if c == 'n' { '\n' } else { c }))
            }
            Some('$') if quote == '"' => {
                let (value, later) = match chars.as_str().strip_prefix('(') {
                    Some(inner) => {
                        (COMPUTED.to_owned(), inner.split_once(')').map_or("", |(_, later)| later))
                    }
                    None => variable(rest)?,
                };
                word += &format!("{}\"{value}\"", quoted(&std::mem::take(&mut literal)));
                chars = later.chars();
            }
            Some(c) => literal.push(c),
        }
        rest = chars.as_str();
    }
}

/// What follows the bracket that closes the one which the text opens with.
fn after_group(mut text: &str) -> &str {
    let mut depth = 0_usize;
    loop {
        text = string(text).map_or(text, |(_, rest)| rest);
        let mut chars = text.chars();
        match chars.next() {
            Some('(' | '{') => depth += 1,
            Some(')' | '}') if depth > 1 => depth -= 1,
            Some(')' | '}') | None => return chars.as_str(),
            _ => {}
        }
        text = chars.as_str();
    }
}
