//! Canonical names. The ledger keeps names as they came; these are derived whenever it is read.

use std::collections::{BTreeMap, BTreeSet};

use crate::bounded::Name;

/// The bandit whose arms are `<harness>:<model>`.
pub const HARNESS_BANDIT: &str = "harness";
pub const LESSON_BANDIT: &str = "lessons";

/// The operator's part in naming.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    pub aliases: Aliases,
    pub lessons: LessonNames,
}

impl Names {
    pub fn arm(&self, bandit: &str, raw: &str) -> String {
        match (bandit, raw.split_once(':')) {
            (HARNESS_BANDIT, Some((name, raw))) => [&harness(name), ":", &self.model(raw)].concat(),
            (LESSON_BANDIT, _) => self.lesson(raw),
            _ => raw.to_owned(),
        }
    }

    pub fn lesson(&self, raw: &str) -> String {
        let name = self.lessons.without_prefix(raw);
        self.lessons.renames.get(&name).cloned().unwrap_or(name)
    }

    /// Whether the operator's settings give one name to lessons that would otherwise have two.
    pub fn joins(&self, raw_lessons: &[impl AsRef<str>]) -> bool {
        let distinct = |name: &dyn Fn(&str) -> String| {
            raw_lessons.iter().map(|raw| name(raw.as_ref())).collect::<BTreeSet<_>>().len()
        };
        self.lessons != LessonNames::default()
            && distinct(&|raw| self.lesson(raw)) < distinct(&lesson)
    }

    pub fn model(&self, raw: &str) -> String {
        let name = model(raw);
        self.aliases.0.get(&name).cloned().unwrap_or(name)
    }
}

/// From a model's name to the name that it counts under.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Aliases(BTreeMap<String, String>);

impl TryFrom<BTreeMap<String, Name>> for Aliases {
    type Error = String;

    fn try_from(written: BTreeMap<String, Name>) -> Result<Self, String> {
        follow_chains(written.iter().map(|(from, to)| (model(from), model(to)))).map(Self)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LessonNames {
    /// Longest first, each ending in a slash.
    prefixes: Vec<String>,
    renames: BTreeMap<String, String>,
}

impl LessonNames {
    pub fn new(prefixes: &[String], renames: &BTreeMap<String, String>) -> Result<Self, String> {
        let folder = |prefix: &String| format!("{}/", prefix.trim_end_matches('/'));
        let mut names = Self { prefixes: prefixes.iter().map(folder).collect(), ..Self::default() };
        names.prefixes.sort_by_key(|prefix| std::cmp::Reverse(prefix.len()));
        let pairs =
            renames.iter().map(|(from, to)| (names.without_prefix(from), names.without_prefix(to)));
        names.renames = follow_chains(pairs)?;
        Ok(names)
    }

    /// Strips until nothing more comes off, so that a canonical name is its own canonical name.
    fn without_prefix(&self, raw: &str) -> String {
        let mut name = tidy(raw);
        while let Some(rest) = self.prefixes.iter().find_map(|prefix| after(&name, prefix)) {
            name = rest.to_owned();
        }
        match lesson(&name) {
            shorter if shorter != name => self.without_prefix(&shorter),
            same => same,
        }
    }
}

/// What follows a prefix. A relative prefix may stand after any folder, as `lessons/` does.
fn after<'a>(path: &'a str, prefix: &str) -> Option<&'a str> {
    let inside =
        || Some(path.rsplit_once(&format!("/{prefix}"))?.1).filter(|_| !prefix.starts_with('/'));
    inside().or_else(|| path.strip_prefix(prefix)).filter(|rest| !rest.is_empty())
}

/// Without `./`, doubled slashes, and the folders that `..` steps out of.
fn tidy(raw: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in raw.trim().split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || parts.pop_if(|last| *last != "..").is_none() {
            parts.push(part);
        }
    }
    format!("{}{}", if raw.trim().starts_with('/') { "/" } else { "" }, parts.join("/"))
}

/// Maps each name to where its chain of renamings ends.
fn follow_chains(
    pairs: impl Iterator<Item = (String, String)>,
) -> Result<BTreeMap<String, String>, String> {
    let mut next = BTreeMap::new();
    for (from, to) in pairs.filter(|(from, to)| from != to) {
        if let Some(other) = next.insert(from.clone(), to.clone()).filter(|other| *other != to) {
            return Err(format!("{from:?} leads both to {other:?} and to {to:?}"));
        }
    }
    let end_of = |from: &String| {
        let chain = std::iter::successors(Some(from), |name| next.get(*name));
        match chain.take(next.len() + 1).last().filter(|end| !next.contains_key(*end)) {
            Some(end) => Ok((from.clone(), end.clone())),
            None => Err(format!("{from:?} leads round in a circle")),
        }
    };
    next.keys().map(end_of).collect()
}

/// Lower case, and with our name for the one harness that gptme-sessions calls otherwise.
pub fn harness(raw: &str) -> String {
    let name = raw.trim().to_lowercase();
    if name == "copilot-cli" { "copilot".to_owned() } else { name }
}

/// Lower case, without provider or date, and with Claude's versions spelled with dashes.
pub fn model(raw: &str) -> String {
    let lower = raw.trim().to_lowercase();
    let name = lower.split('@').next().unwrap_or_default();
    let name = name.rsplit('/').next().unwrap_or_default();
    // Bedrock spells it `us.anthropic.claude-…-v1:0`, and Claude Code marks long context `[1m]`.
    let from_bedrock =
        || name.contains("anthropic").then(|| Some(name.split_once("anthropic.claude")?.1))?;
    match name.strip_prefix("claude").or_else(from_bedrock) {
        Some(rest) => {
            let rest = rest.split('[').next().unwrap_or_default();
            let rest = ["-v1:0", "-v2:0", "-v1"]
                .iter()
                .find_map(|tail| rest.strip_suffix(tail))
                .unwrap_or(rest);
            format!("claude{}", without_date(rest).replace('.', "-"))
        }
        None => without_date(name).to_owned(),
    }
}

fn without_date(name: &str) -> &str {
    let fits = |tail: &str, pattern: &str| {
        let matches =
            |(byte, wanted): (u8, u8)| byte == wanted || (wanted == b'#' && byte.is_ascii_digit());
        tail.bytes().zip(pattern.bytes()).all(matches)
    };
    let stem = ["-20######", "-20##-##-##"].into_iter().find_map(|pattern| {
        let (stem, tail) = name.split_at_checked(name.len().checked_sub(pattern.len())?)?;
        fits(tail, pattern).then_some(stem)
    });
    stem.unwrap_or(name)
}

/// The path after its `lessons/` folder; other paths stay as they are.
pub fn lesson(raw: &str) -> String {
    let path = tidy(raw);
    after(&path, "lessons/").unwrap_or(&path).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_a_model_meet() {
        for (raw, canonical) in [
            ("openrouter/anthropic/claude-sonnet-4.6", "claude-sonnet-4-6"),
            ("claude-sonnet-4-5-20250929", "claude-sonnet-4-5"),
            ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5"),
            ("claude-opus-4-6[1m]", "claude-opus-4-6"),
            ("claude-opus-4-5@20251101", "claude-opus-4-5"),
            ("OpenAI/GPT-5.5", "gpt-5.5"),
            ("gpt-4o-2024-08-06", "gpt-4o"),
            ("openrouter/z-ai/glm-5@deepinfra/fp8", "glm-5"),
            ("local/qwen3:32b", "qwen3:32b"),
        ] {
            assert_eq!(model(raw), canonical);
            assert_eq!(model(canonical), canonical);
        }
    }

    #[test]
    fn spellings_of_a_lesson_meet() {
        for raw in [
            "lessons/tools/x.md",
            "contrib/lessons/tools/x.md",
            "/p/lessons/tools/x.md",
            "./lessons//a/../tools/x.md",
            "tools/x.md",
        ] {
            assert_eq!(lesson(raw), "tools/x.md");
        }
        for other in ["contrib/skills/y/SKILL.md", "my-lessons/x.md"] {
            assert_eq!(lesson(other), other);
        }
    }

    #[test]
    fn a_callers_own_arms_are_taken_as_given() {
        assert_eq!(Names::default().arm("prompts", "A:openai/B"), "A:openai/B");
        assert_eq!(Names::default().arm("harness", "Codex:openai/GPT-5.5"), "codex:gpt-5.5");
    }
}
