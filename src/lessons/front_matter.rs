//! What a lesson's front matter says, in the keys of gptme, of skills and of Cursor's rules.

use std::sync::LazyLock;

use anyhow::{anyhow, ensure};
use regex::Regex;
use serde_json::Value;

/// Cursor writes `globs: *.py`, which YAML would take for an alias.
static UNQUOTED_GLOBS: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?m)^(globs: *)(\*[^"'\r\n]*)"#).ok());

#[derive(Debug, Default, PartialEq)]
pub struct FrontMatter {
    pub is_retired: bool,
    pub keywords: Vec<String>,
    pub patterns: Vec<String>,
    /// If there are any, the lesson is only for these kinds of work.
    pub categories: Vec<String>,
    /// If there are any, the lesson is only for these harnesses.
    pub harnesses: Vec<String>,
    pub name: Option<String>,
    pub description: String,
    /// It says which tasks it is for. A lesson that does not is for all of them.
    pub is_selective: bool,
}

impl FrontMatter {
    pub fn parse(yaml: &str) -> anyhow::Result<Self> {
        let quoted = UNQUOTED_GLOBS.as_ref().map(|globs| globs.replace(yaml, "$1'$2'"));
        let options = serde_saphyr::options! {
            duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
            strict_booleans: true,
            strict_indentation: false,
            with_snippet: false,
        };
        let all: Value =
            serde_saphyr::from_str_with_options(quoted.as_deref().unwrap_or(yaml), options)
                .map_err(|error| anyhow!("its front matter is not YAML: {error}"))?;
        let matching = &all["match"];
        for (name, table) in [("its front matter", &all), ("`match`", matching)] {
            ensure!(table.is_object() || table.is_null(), "{name} is not a table of keys");
        }

        let endings = split_list(&all["globs"]).into_iter().filter_map(|glob| ending(&glob));
        let mut keywords = [list(&matching["keywords"]), split_list(&all["keywords"])].concat();
        keywords.extend(endings);
        let patterns = [list(&matching["patterns"]), list(&all["patterns"])].concat();
        let name = text(&all["name"]);
        let description = [list(&all["description"]), list(&all["when_to_use"])].concat().join(" ");
        let says_when = !keywords.is_empty()
            || !patterns.is_empty()
            || name.is_some()
            || !description.is_empty()
            || !list(&matching["tools"]).is_empty();
        Ok(Self {
            is_retired: text(&all["status"]).is_some_and(|it| !it.eq_ignore_ascii_case("active")),
            is_selective: says_when && all["alwaysApply"] != true,
            categories: split_list(&matching["session_categories"]),
            harnesses: split_list(&all["metadata"]["harness"]),
            keywords,
            patterns,
            name,
            description,
        })
    }
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// A single text stands for a list of one.
fn list(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().filter_map(text).collect(),
        single => Vec::from_iter(text(single)),
    }
}

/// A single text stands for a list with commas between its items.
fn split_list(value: &Value) -> Vec<String> {
    match value {
        Value::String(items) => items.split(',').filter_map(|item| text(&item.into())).collect(),
        other => list(other),
    }
}

/// The part of a glob that a task would name, such as `.py` in `src/**/*.py`.
fn ending(glob: &str) -> Option<String> {
    glob.rsplit('*').next().filter(|ending| !ending.is_empty()).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_are_read_however_they_are_listed() {
        for yaml in [
            "match:\n  keywords:\n  - a b\n  - 404",
            "match: {keywords: ['a b', 404, '', null]}",
            "match:\r\n  keywords: [a b,\r\n  404] # why\r\n",
            "keywords: a b, 404",
            "match: {keywords: [old]}\nmatch: {keywords: [a b, 404]}",
        ] {
            assert_eq!(FrontMatter::parse(yaml).unwrap().keywords, ["a b", "404"], "{yaml}");
        }
    }

    #[test]
    fn any_status_but_active_retires_a_lesson() {
        for (yaml, is_retired) in [
            ("status: automated", true),
            ("status: \"Deprecated\" # since May", true),
            ("status: Active\nautomation:\n  status: archived", false),
            ("", false),
        ] {
            assert_eq!(FrontMatter::parse(yaml).unwrap().is_retired, is_retired, "{yaml}");
        }
    }

    #[test]
    fn a_cursor_rule_fits_by_its_globs_or_always() {
        let rule = FrontMatter::parse("globs: *.py,src/**/*.ts\nalwaysApply: false").unwrap();
        assert_eq!((rule.keywords, rule.is_selective), (vec![".py".into(), ".ts".into()], true));
        assert!(!FrontMatter::parse("description: Style\nalwaysApply: true").unwrap().is_selective);
    }

    #[test]
    fn broken_and_endless_yaml_is_refused() {
        let doubling = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
        let bomb = format!("a0: &a0 x\n{}", String::from_iter(doubling));
        for yaml in ["match: [unclosed", "just words", "match: [a]", &"[".repeat(50_000), &bomb] {
            assert!(FrontMatter::parse(yaml).is_err(), "{yaml:.40}");
        }
    }
}
