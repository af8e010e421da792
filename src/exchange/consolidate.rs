//! Gives every arm of a state file its canonical name, and merges the twins that this reveals.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::arm::Arm;
use super::object::Object;
use super::state::StateFile;

#[derive(Debug, Default, Serialize)]
pub struct Repairs {
    pub arms_before: usize,
    pub arms_after: usize,
    /// How many arms were merged into another spelling of the same lesson.
    pub merged: usize,
    /// How many arms were renamed without a merge.
    pub renamed: usize,
    /// Entries of `contextual_arms` that were merged or renamed.
    pub contextual: usize,
    /// Arms that do not look like lessons, and keep their names.
    pub left_alone: Vec<String>,
    /// By arm, the unknown keys on which its twins disagreed.
    pub disputed: BTreeMap<String, BTreeSet<String>>,
}

impl Repairs {
    pub fn are_needed(&self) -> bool {
        self.merged + self.renamed + self.contextual > 0
    }

    fn merge(&mut self, name: &str, mut first: Arm, twins: &[Arm]) -> Arm {
        for key in first.absorb(twins) {
            self.disputed.entry(name.to_owned()).or_default().insert(key);
        }
        first
    }
}

pub fn consolidate(state: &mut StateFile, canonical: impl Fn(&str) -> String) -> Repairs {
    let mut repairs = Repairs { arms_before: state.arms.0.len(), ..Repairs::default() };
    let mut lesson_folders = BTreeSet::new();
    for (name, spellings) in group(std::mem::take(&mut state.arms), &canonical) {
        if spellings.iter().any(|(raw, _)| *raw != name) {
            lesson_folders.extend(name.split_once('/').map(|(folder, _)| folder.to_owned()));
        }
        let mut spellings = spellings.into_iter();
        let Some((raw, mut arm)) = spellings.next() else { continue };
        if raw != name {
            arm.rename(&name);
            repairs.renamed += 1;
        }
        let twins: Vec<Arm> = spellings.map(|(_, twin)| twin).collect();
        repairs.merged += twins.len();
        state.arms.0.push((name.clone(), repairs.merge(&name, arm, &twins)));
    }
    for (name, spellings) in group(std::mem::take(&mut state.contextual), &canonical) {
        let mut contexts = Object::<Arm>::default();
        for (raw, arms) in spellings {
            repairs.contextual += usize::from(raw != name);
            for (context, mut arm) in arms.0 {
                match contexts.get(&context) {
                    Some(first) => arm = repairs.merge(&name, first.clone(), &[arm]),
                    None if raw != name => arm.rename(&name),
                    None => {}
                }
                contexts.set(&context, arm);
            }
        }
        state.contextual.0.push((name, contexts));
    }
    repairs.arms_after = state.arms.0.len();
    let names = state.arms.iter().map(|(name, _)| name);
    repairs.left_alone = names.filter(|name| !is_lesson(name, &lesson_folders)).cloned().collect();
    repairs
}

/// Groups the entries by canonical name, in the file's order. Within a group the canonical spelling
/// comes first and the others are sorted, so that a merge does not depend on the file's order.
fn group<T>(
    table: Object<T>,
    canonical: impl Fn(&str) -> String,
) -> Vec<(String, Vec<(String, T)>)> {
    let mut groups = BTreeMap::new();
    for (at, (raw, value)) in table.0.into_iter().enumerate() {
        groups.entry(canonical(&raw)).or_insert((at, Vec::new())).1.push((raw, value));
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, (at, _))| *at);
    let sorted = |(name, (_, mut spellings)): (String, (_, Vec<(String, T)>))| {
        spellings.sort_by(|(a, _), (b, _)| (*a != name, a).cmp(&(*b != name, b)));
        (name, spellings)
    };
    groups.into_iter().map(sorted).collect()
}

/// A lesson is `name.md`, `folder/name.md`, or deeper in a folder that is known to hold lessons.
fn is_lesson(name: &str, lesson_folders: &BTreeSet<String>) -> bool {
    let (folder, below) = name.split_once('/').unwrap_or((name, ""));
    lesson_folders.contains(folder)
        || (name.ends_with(".md") && !below.contains('/') && below != "SKILL.md")
}
