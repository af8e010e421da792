//! Canonical names. The ledger keeps names as they came; these are derived whenever it is read.

use std::collections::{BTreeMap, BTreeSet};

use super::arm::{Arm, Bandit};
use crate::sessions::model::{canonical as model, split_named_effort};
use crate::util::bounded::Name;

/// The operator's part in naming.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    pub aliases: Aliases,
    pub lessons: LessonNames,
}

impl Names {
    pub fn arm(&self, bandit: &Bandit, raw: &str) -> Arm {
        match (bandit, raw.split_once(':')) {
            (Bandit::Harness, Some((name, raw))) => {
                let (raw, effort) = split_named_effort(raw);
                Arm::of_model(&harness(name), &self.model(raw), effort)
            }
            (Bandit::Lessons, _) => Arm::plain(self.lesson(raw)),
            _ => Arm::plain(raw.to_owned()),
        }
    }

    /// Each lesson once, in order.
    pub fn lessons(&self, raw: &[String]) -> Vec<String> {
        Vec::from_iter(raw.iter().map(|raw| self.lesson(raw)).collect::<BTreeSet<_>>())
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

impl Aliases {
    /// Those that rename none of `models`.
    pub fn unused(&self, models: &BTreeSet<String>) -> impl Iterator<Item = &String> {
        self.0.keys().filter(|from| !models.contains(*from))
    }
}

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

/// The path after its `lessons/` folder; other paths stay as they are.
pub fn lesson(raw: &str) -> String {
    let path = tidy(raw);
    after(&path, "lessons/").unwrap_or(&path).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let arm = |bandit, raw| Names::default().arm(&Bandit::named(bandit), raw);
        let own = arm("prompts", "A:openai/B");
        let ours = arm("harness", "Codex:openai/GPT-5.5");
        assert_eq!((own.as_str(), own.harness()), ("A:openai/B", None));
        assert_eq!((ours.as_str(), ours.harness()), ("codex:gpt-5.5", Some("codex")));
    }
}
