//! Expands a word as far as the script alone allows. The rest becomes [`UNKNOWN`].

use std::borrow::Cow;

use crate::sessions::work::paths::{UNKNOWN, relative};
use crate::util::hash;

pub type Variables = hash::Map<Cow<'static, str>, String>;

/// Holds the session's starting directory, which is taken for the top of its repository. No script
/// can spell this name.
pub const START_DIR: &str = "}start";

/// Holds a folder that stands for those which this script makes with `mktemp -d`.
pub const TEMP_DIR: &str = "}temp";
/// Longer values are not substituted, so that `a=$a$a` cannot grow without end.
const MAX_VALUE: usize = 4096;
const MAX_WORD: usize = 4 << 20;
const MAX_ALTERNATIVES: usize = 64;

#[derive(Default)]
pub struct Expansion<'a> {
    /// The fields before the last, where an unquoted variable held several.
    fields: Vec<String>,
    last: String,
    /// The scripts of its command substitutions.
    pub scripts: Vec<&'a str>,
}

impl<'a> Expansion<'a> {
    pub fn into_fields(self) -> impl Iterator<Item = String> {
        self.fields.into_iter().chain([self.last])
    }

    pub fn text(self) -> String {
        Vec::from_iter(self.into_fields()).join(" ")
    }

    /// Expands what follows a `$`, and returns the rest of the word.
    fn dollar(&mut self, rest: &'a str, variables: &Variables, quoted: bool) -> &'a str {
        let (name, rest) = if let Some(inner) = rest.strip_prefix('(') {
            let (script, rest) = split_substitution(inner);
            self.substitute(script, variables);
            return rest;
        } else if let Some(inner) = rest.strip_prefix('{') {
            let (name, rest) = inner.split_once('}').unwrap_or((inner, ""));
            (name.split_once(":-").map_or(name, |(name, _)| name), rest)
        } else if rest.starts_with(|c: char| c.is_ascii_digit() || "@*#?$!-".contains(c)) {
            rest.split_at(1)
        } else {
            rest.split_at(rest.find(|c| !is_name_char(c)).unwrap_or(rest.len()))
        };
        let room = self.last.len() < MAX_WORD && self.fields.len() < MAX_VALUE;
        match variables.get(name).filter(|value| value.len() <= MAX_VALUE && room) {
            Some(value) if quoted => self.last.push_str(value),
            Some(value) => {
                for (n, field) in value.split_whitespace().enumerate() {
                    if n > 0 {
                        self.fields.push(std::mem::take(&mut self.last));
                    }
                    self.last.push_str(field);
                }
            }
            None => self.last.push(if name.is_empty() { '$' } else { UNKNOWN }),
        }
        rest
    }

    fn substitute(&mut self, script: &'a str, variables: &Variables) {
        let here = variables.get("PWD").map(String::as_str);
        let value = match script.trim() {
            "pwd" => here,
            // Any name in the temporary folder will do, unless it is told where.
            script
                if script.starts_with("mktemp")
                    && !script.contains(" -p")
                    && !script.contains(" ./") =>
            {
                let folder = variables.get(TEMP_DIR).filter(|_| script.contains(" -d"));
                Some(folder.map_or("/tmp/tmp", String::as_str))
            }
            "git rev-parse --show-toplevel" => {
                let is_above =
                    |start: &&str| here.is_some_and(|here| relative(here, start) != here);
                variables.get(START_DIR).map(String::as_str).filter(is_above).or(here)
            }
            script => printed_document(script),
        };
        match value {
            Some(value) => self.last.push_str(value.trim_end_matches('\n')),
            None => {
                self.last.push(UNKNOWN);
                // `$((…))` is arithmetic, and runs no command.
                if !script.starts_with('(') {
                    self.scripts.push(script);
                }
            }
        }
    }

    /// Copies the inside of `$'…'`, and returns the rest of the word.
    fn escaped(&mut self, text: &'a str) -> &'a str {
        let mut chars = text.chars();
        while let Some(c) = chars.next().filter(|&c| c != '\'') {
            self.last.push(match (c == '\\').then(|| chars.next()).flatten() {
                None => c,
                Some('n') => '\n',
                Some('t') => '\t',
                Some(c @ ('\\' | '\'' | '"')) => c,
                Some(_) => UNKNOWN,
            });
        }
        chars.as_str()
    }
}

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub fn expand<'a>(word: &'a str, variables: &Variables) -> Expansion<'a> {
    let mut out = Expansion { last: String::with_capacity(word.len()), ..Expansion::default() };
    let mut quoted = false;
    let mut chars = word.chars();
    while let Some(c) = chars.next() {
        let mut rest = chars.as_str();
        match c {
            '"' => quoted = !quoted,
            '\'' if !quoted => {
                let literal;
                (literal, rest) = rest.split_once('\'').unwrap_or((rest, ""));
                out.last.push_str(literal);
            }
            '\\' => {
                match chars.next() {
                    Some('\n') | None => {}
                    Some(c) if quoted && !"$`\"\\".contains(c) => out.last.extend(['\\', c]),
                    Some(c) => out.last.push(c),
                }
                continue;
            }
            '$' if !quoted && rest.starts_with('\'') => rest = out.escaped(&rest[1..]),
            '$' => rest = out.dollar(rest, variables, quoted),
            '`' => {
                let script;
                (script, rest) = rest.split_once('`').unwrap_or((rest, ""));
                out.substitute(script, variables);
            }
            '*' | '?' if !quoted => out.last.push(UNKNOWN),
            _ => {
                let is_special = |byte| b"\"'\\$`*?".contains(&byte);
                let plain;
                (plain, rest) =
                    rest.split_at(rest.bytes().position(is_special).unwrap_or(rest.len()));
                out.last.push(c);
                out.last.push_str(plain);
            }
        }
        chars = rest.chars();
    }
    out
}

/// The words that `{a,b}` or `{1..3}` in an unquoted word stands for. Only one pair is expanded.
pub fn alternatives(word: &str) -> Option<Vec<String>> {
    let (before, rest) = word.split_once('{').filter(|_| !word.contains(['\'', '"', '\\', '(']))?;
    let (inner, after) = rest.split_once('}').filter(|_| !before.ends_with('$'))?;
    let range =
        inner.split_once("..").and_then(|(a, b)| Some(a.parse::<u32>().ok()?..=b.parse().ok()?));
    let choices: Vec<String> = match range {
        Some(range) => range.take(MAX_ALTERNATIVES).map(|n| n.to_string()).collect(),
        None if inner.contains(',') => {
            inner.split(',').take(MAX_ALTERNATIVES).map(Into::into).collect()
        }
        None => return None,
    };
    Some(choices.iter().map(|choice| format!("{before}{choice}{after}")).collect())
}

/// The text that a script prints if it is nothing but `cat` with a here-document.
fn printed_document(script: &str) -> Option<&str> {
    let rest = script.strip_prefix("cat")?.trim_start().strip_prefix("<<")?;
    let is_redirected = rest.lines().next()?.contains(['|', '>']);
    let (document, after) = split_here_document(rest)?;
    (!is_redirected && after.is_empty()).then_some(document)
}

/// Splits what follows `$(` at its closing parenthesis.
fn split_substitution(text: &str) -> (&str, &str) {
    let mut open = vec!['('];
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        match (open.last().copied(), c) {
            (Some('\''), '\'') | (Some('"'), '"') | (Some('('), ')') => {
                open.pop();
            }
            (Some('\''), _) => {}
            (_, '\\') => {
                chars.next();
            }
            (Some('"'), '$') if rest.starts_with('(') => open.extend(chars.next()),
            (Some('('), '(' | '"' | '\'') => open.push(c),
            (Some('('), '<') if rest.starts_with("<<") => {
                chars.nth(1);
            }
            (Some('('), '<') if rest.starts_with('<') && !text.starts_with('(') => {
                chars = split_here_document(&rest[1..]).map_or("", |(_, after)| after).chars();
            }
            _ => {}
        }
        if open.is_empty() {
            return (&text[..text.len() - rest.len() - 1], rest);
        }
    }
    (text, "")
}

/// Splits what follows `<<` into the document and the text after its closing tag.
fn split_here_document(text: &str) -> Option<(&str, &str)> {
    let (header, body) = text.split_once('\n')?;
    let tag =
        header.trim_start_matches('-').split_whitespace().next()?.trim_matches(['\'', '"', '\\']);
    let mut at = 0;
    for line in body.split_inclusive('\n') {
        if let Some(after) = line.trim_start_matches('\t').strip_prefix(tag)
            && (after.trim().is_empty() || after.starts_with(')'))
        {
            return Some((&body[..at], &body[at + line.len() - after.len()..]));
        }
        at += line.len();
    }
    None
}

/// Splits `name=value`.
pub fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| !name.is_empty() && name.chars().all(is_name_char))
}
