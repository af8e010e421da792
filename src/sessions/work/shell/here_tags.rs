//! Rewrites the tags of here-documents that the parser cannot cope with.

use std::borrow::Cow;

/// A private character, so that it can be taken out again.
const ADDED_TAG: &str = "\u{e000} ";

/// Removes the tags that [`without_empty_tags`] added to text which was no here-document.
pub fn restored(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() && text.contains(ADDED_TAG) {
        text.replace(ADDED_TAG, "").into()
    } else {
        text.into()
    }
}

/// Bash lets `EOF)` end both a here-document and the substitution around it. The parser does not.
pub fn with_tags_alone(text: &str) -> Cow<'_, str> {
    let tag = text.split_once("$(cat <<").and_then(|(_, rest)| rest.split_whitespace().next());
    match tag.map(|tag| tag.trim_matches(['\'', '"'])) {
        Some(tag) => text.replace(&format!("\n{tag})"), &format!("\n{tag}\n)")).into(),
        None => text.into(),
    }
}

/// The tokenizer can loop for ever, filling memory, on a here-document whose tag is empty, or
/// holds a substitution. So every `<<` is given a plain tag. Where it is only text, as in C++ being
/// written to a file, it is [`restored`] afterwards.
pub fn without_empty_tags(text: &str) -> String {
    let mut safe = String::with_capacity(text.len() + 1);
    let mut rest = text;
    let after_dollars = text.rsplit('$').next().unwrap_or_default().len();
    while let Some((before, after)) = rest.split_once('<') {
        safe.push_str(before);
        safe.push('<');
        rest = after.trim_start_matches("\\\n");
        let here_string = safe.strip_suffix("<<<").is_some_and(|s| !s.ends_with(['<', '\\']));
        if rest.starts_with('<') || !safe.ends_with("<<") || here_string {
            continue;
        }
        let mut spaced = rest;
        if let Some(after_dash) = rest.strip_prefix('-') {
            safe.push('-');
            spaced = after_dash;
        }
        rest = spaced.trim_start_matches([' ', '\t']);
        if rest.len() < spaced.len() {
            safe.push(' ');
        }
        let tag = rest.trim_start_matches(['\'', '"', '\\']);
        if !tag.starts_with(is_tag_char) || rest.len() > after_dollars && !starts_plain_tag(rest) {
            safe.push_str(ADDED_TAG);
        }
    }
    safe + rest
}

fn is_tag_char(c: char) -> bool {
    c.is_alphanumeric() || "_-.!%@+=/:*~^".contains(c)
}

fn starts_plain_tag(text: &str) -> bool {
    let after = match text.chars().next() {
        Some(quote @ ('\'' | '"')) => {
            text[1..].trim_start_matches(|c| is_tag_char(c) || c == ' ').strip_prefix(quote)
        }
        _ => Some(text.strip_prefix('\\').unwrap_or(text).trim_start_matches(is_tag_char)),
    };
    after.is_some_and(|after| after.chars().next().is_none_or(|c| " \t\n;&|<>)".contains(c)))
}
