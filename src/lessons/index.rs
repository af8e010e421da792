//! The lessons that can be given, read once, and which of them fit a task.

use std::collections::HashSet;
use std::path::Path;

use anyhow::ensure;
use jiff::Timestamp;
use serde::Serialize;

use super::catalog::Catalog;
use super::front_matter::FrontMatter;
use super::lesson::{Lesson, is_skill};
use super::triggers::{Trigger, Triggers};
use super::words::{Document, WordIndex};
use crate::policy::lessons::Fit;
use crate::policy::{Arm, Bandit, Names, names};

/// Each trigger that is found adds 1 to a lesson's relevance, up to this many.
const MOST_TRIGGERS: usize = 3;

pub struct Index {
    pub catalog: Catalog,
    pub lessons: Vec<Indexed>,
    pub skipped: Vec<Skipped>,
    triggers: Triggers,
    words: WordIndex,
}

pub struct Indexed {
    pub arm: Arm,
    pub path: String,
    /// The length of its body.
    pub bytes: usize,
    pub modified: Timestamp,
    front_matter: FrontMatter,
}

/// A file that cannot be used.
#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    pub path: String,
    pub why: String,
}

pub struct Task<'a> {
    pub prompt: &'a str,
    pub context: Option<&'a str>,
    pub harness: Option<&'a str>,
}

impl Index {
    /// `budget` is the most bytes that one run's lessons may have.
    pub fn new(catalog: Catalog, names: &Names, budget: usize) -> anyhow::Result<Self> {
        let (mut lessons, mut skipped) = (Vec::new(), Vec::new());
        let (mut triggers, mut documents) = (Vec::new(), Vec::new());
        let mut skills = HashSet::new();
        for (file, stamp) in &catalog.in_force {
            let path = file.to_string_lossy().into_owned();
            let (lesson, own_triggers) = match read(file, budget) {
                Ok(Some(usable)) => usable,
                Ok(None) => continue,
                Err(error) => {
                    skipped.push(Skipped { path, why: format!("{error:#}") });
                    continue;
                }
            };
            let skill = lesson.front_matter.name.as_deref().filter(|_| is_skill(file));
            if skill.is_some_and(|name| !skills.insert(name.to_lowercase())) {
                continue;
            }
            triggers.extend(own_triggers.into_iter().map(|trigger| (lessons.len(), trigger)));
            documents.push(document(file, &lesson));
            lessons.push(Indexed {
                arm: names.arm(&Bandit::Lessons, &path),
                path,
                bytes: lesson.body.len(),
                modified: stamp.modified(),
                front_matter: lesson.front_matter,
            });
        }
        let (triggers, words) = (Triggers::new(triggers)?, WordIndex::new(&documents));
        Ok(Self { catalog, lessons, skipped, triggers, words })
    }

    pub fn fitting(&self, task: &Task<'_>) -> Vec<Fit<'_>> {
        let prompt = task.prompt.to_lowercase();
        let mut triggered = self.triggers.found_in(&prompt);
        let overlaps = self.words.overlaps(&prompt);
        let mut fits = Vec::new();
        for (number, (lesson, overlap)) in self.lessons.iter().zip(overlaps).enumerate() {
            let triggers = triggered.remove(&number).unwrap_or_default();
            let is_relevant = !triggers.is_empty() || overlap.is_enough();
            if !lesson.is_meant_for(task) || !is_relevant && lesson.front_matter.is_selective {
                continue;
            }
            let mut fit = Fit::for_every_task(&lesson.arm, &lesson.path, lesson.bytes);
            if is_relevant {
                fit.relevance = triggers.len().min(MOST_TRIGGERS) as f64 + overlap.strength();
                fit.reasons.extend(triggers.into_iter().map(str::to_owned));
                fit.reasons.extend(overlap.is_enough().then(|| overlap.label()));
            }
            fits.push(fit);
        }
        fits
    }
}

impl Indexed {
    /// A restriction holds even if the task does not say what it restricts.
    fn is_meant_for(&self, task: &Task<'_>) -> bool {
        let allows = |allowed: &[String], given: Option<&str>, canonical: fn(&str) -> String| {
            let is_given = |it: &String| given.is_some_and(|own| canonical(own) == canonical(it));
            allowed.is_empty() || allowed.iter().any(is_given)
        };
        allows(&self.front_matter.categories, task.context, str::to_lowercase)
            && allows(&self.front_matter.harnesses, task.harness, names::harness)
    }

    pub fn fits_every_task(&self) -> bool {
        let FrontMatter { is_selective, categories, harnesses, .. } = &self.front_matter;
        !is_selective && categories.is_empty() && harnesses.is_empty()
    }
}

/// `None` if the lesson is retired.
fn read(file: &Path, budget: usize) -> anyhow::Result<Option<(Lesson, Vec<Trigger>)>> {
    ensure!(file.to_str().is_some(), "its path is not UTF-8");
    let lesson = Lesson::read(file)?;
    if lesson.front_matter.is_retired {
        return Ok(None);
    }
    let bytes = lesson.body.len();
    ensure!(bytes > 0, "it has no text");
    ensure!(bytes <= budget, "its {bytes} bytes are more than `lessons.budget`, which is {budget}");
    let triggers = Trigger::all_of(&lesson.front_matter)?;
    Ok(Some((lesson, triggers)))
}

/// A skill's text is a manual that touches on many things, so only its summary says what it is for.
fn document(file: &Path, lesson: &Lesson) -> Document {
    let FrontMatter { name, description, keywords, .. } = &lesson.front_matter;
    let name = name.as_deref().unwrap_or_default();
    let summary = [name, lesson.title(), description, &keywords.join(" ")].join(" ");
    let text = if is_skill(file) && !description.is_empty() { "" } else { &lesson.body };
    Document { summary: summary.to_lowercase(), text: text.to_lowercase() }
}
