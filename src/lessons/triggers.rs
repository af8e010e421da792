//! Finds the lessons whose keywords, patterns or names occur in a prompt, as gptme does.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::{AhoCorasick, BuildError};
use anyhow::{Context, anyhow};
use regex::bytes::{Regex, RegexBuilder};

use super::front_matter::FrontMatter;

/// A search takes time in proportion to the prompt and to the compiled pattern, so this bounds it.
const LARGEST_PATTERN: usize = 128 << 10;

/// One way in which a lesson says that it fits.
pub struct Trigger {
    /// Such as `keyword "merge conflict*"`.
    pub label: String,
    search: Search,
}

enum Search {
    Literal(String),
    Pattern(Regex),
}

impl Trigger {
    pub fn all_of(front_matter: &FrontMatter) -> anyhow::Result<Vec<Self>> {
        let mut triggers = Vec::new();
        for keyword in &front_matter.keywords {
            let label = format!("keyword {keyword:?}");
            let search = keyword_search(keyword).with_context(|| format!("its {label} is bad"))?;
            triggers.extend(search.map(|search| Self { label, search }));
        }
        for pattern in &front_matter.patterns {
            let label = format!("pattern {pattern:?}");
            let regex = compile(pattern).with_context(|| format!("its {label} is bad"))?;
            triggers.push(Self { label, search: Search::Pattern(regex) });
        }
        if let Some(name) = &front_matter.name {
            let spellings = ["-", " ", ""].map(|gap| name.to_lowercase().replace('-', gap));
            let spellings = BTreeSet::from(spellings).into_iter().filter(|it| !it.is_empty());
            let label = format!("name {name:?}");
            triggers.extend(
                spellings.map(|it| Self { label: label.clone(), search: Search::Literal(it) }),
            );
        }
        Ok(triggers)
    }
}

/// A `*` stands for any letters, digits and underscores. A keyword of nothing else finds nothing.
fn keyword_search(keyword: &str) -> anyhow::Result<Option<Search>> {
    let keyword = keyword.to_lowercase();
    // A keyword may begin and end inside a word, so a wildcard at either end changes nothing.
    Ok(match keyword.trim_matches('*') {
        "" => None,
        plain if !plain.contains('*') => Some(Search::Literal(plain.to_owned())),
        wild => {
            let pieces = Vec::from_iter(wild.split('*').map(regex::escape));
            Some(Search::Pattern(compile(&pieces.join(r"\w*"))?))
        }
    })
}

fn compile(pattern: &str) -> anyhow::Result<Regex> {
    // Unicode's classes are a thousand times as large as ASCII's, and slower to search with.
    let mut builder = RegexBuilder::new(pattern);
    builder.unicode(!pattern.is_ascii()).case_insensitive(true).size_limit(LARGEST_PATTERN);
    // The message's last line has the cause, and the others repeat the pattern.
    builder.build().map_err(|error| {
        let message = error.to_string();
        anyhow!("{}", message.lines().last().unwrap_or_default().trim_start_matches("error: "))
    })
}

/// The triggers of all lessons, each with its lesson's number.
pub struct Triggers {
    literals: AhoCorasick,
    /// For each literal, the lessons that have it and their labels.
    owners: Vec<Vec<(usize, String)>>,
    patterns: Vec<(usize, String, Regex)>,
}

impl Triggers {
    pub fn new(triggers: Vec<(usize, Trigger)>) -> Result<Self, BuildError> {
        let mut literals = BTreeMap::<String, Vec<_>>::new();
        let mut patterns = Vec::new();
        for (lesson, Trigger { label, search }) in triggers {
            match search {
                Search::Literal(text) => literals.entry(text).or_default().push((lesson, label)),
                Search::Pattern(regex) => patterns.push((lesson, label, regex)),
            }
        }
        let searcher = AhoCorasick::new(literals.keys())?;
        Ok(Self { literals: searcher, owners: literals.into_values().collect(), patterns })
    }

    /// The labels of the triggers that occur, by lesson. The prompt must be in lower case.
    pub fn found_in(&self, prompt: &str) -> BTreeMap<usize, BTreeSet<&str>> {
        let literals = self.literals.find_overlapping_iter(prompt).map(|found| found.pattern());
        let literals = BTreeSet::from_iter(literals).into_iter().flat_map(|id| &self.owners[id]);
        let patterns = self.patterns.iter().filter(|(.., regex)| regex.is_match(prompt.as_bytes()));
        let mut found = BTreeMap::<usize, BTreeSet<&str>>::new();
        for (lesson, label) in literals
            .map(|(lesson, label)| (lesson, label))
            .chain(patterns.map(|(lesson, label, _)| (lesson, label)))
        {
            found.entry(*lesson).or_default().insert(label);
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn triggers(yaml: &str) -> anyhow::Result<Triggers> {
        let all = Trigger::all_of(&FrontMatter::parse(yaml)?)?;
        Ok(Triggers::new(all.into_iter().map(|trigger| (0, trigger)).collect())?)
    }

    #[test]
    fn triggers_are_found_as_gptme_finds_them() {
        for (yaml, prompt, is_found) in [
            ("keywords: [Merge Conflict*]", "two merge conflicts", true),
            ("keywords: [err]", "a berry", true),
            ("keywords: [killed at * seconds]", "killed at 120 seconds", true),
            ("keywords: [error*message]", "error: message", false),
            ("keywords: ['*']", "anything", false),
            ("keywords: [a.c]", "abc", false),
            ("keywords: [ÜBER*größe]", "übergröße", true),
            (r"match: {patterns: ['E\d{4}']}", "error[e0502]", true),
            ("match: {patterns: ['error.{0,200}timeout']}", "error: a timeout", true),
            ("name: python-repl", "open a python repl", true),
        ] {
            let found = triggers(yaml).unwrap().found_in(prompt).len();
            assert_eq!(found == 1, is_found, "{yaml}");
        }
    }

    #[test]
    fn a_pattern_that_could_be_slow_is_refused() {
        for pattern in ["(a{1,100}){100}", r"(a)\1", "(?<!a)b", "("] {
            let error = triggers(&format!("patterns: ['{pattern}']")).err().unwrap();
            assert!(error.to_string().starts_with("its pattern"), "{error}");
        }
    }
}
