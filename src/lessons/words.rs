//! Ranks lessons by the words that they share with a prompt, with BM25.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use rust_stemmers::{Algorithm, Stemmer};

/// BM25's usual constants: how soon repeats of a word stop counting, and how much length does.
const SATURATION: f64 = 1.2;
const LENGTH_EFFECT: f64 = 0.75;
/// A word in a lesson's summary counts as this many more in its text.
const SUMMARY_REPEATS: f64 = 2.0;
const FEWEST_SHARED: usize = 2;
/// A long prompt shares words with every lesson by chance, so a score is divided by this power of
/// the prompt's weight.
const PROMPT_LENGTH_EFFECT: f64 = 0.7;
/// The strength from which a lesson fits: if its summary has [`FEWEST_SHARED`] words, and if not.
const LEAST_STRENGTH: (f64, f64) = (0.7, 1.1);

static STOP_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| stop_words::lookup("en").unwrap_or_default().iter().copied().collect());

/// What one lesson says, in lower case.
pub struct Document {
    /// Its title, description and keywords.
    pub summary: String,
    pub text: String,
}

#[derive(Clone, Copy, Default)]
struct Occurrence {
    count: f64,
    is_in_summary: bool,
}

pub struct WordIndex {
    /// For each stem, the numbers of the lessons that have it.
    lessons_with: HashMap<String, Vec<(usize, Occurrence)>>,
    /// Each lesson's length, as a share of the mean.
    lengths: Vec<f64>,
}

/// What one lesson shares with a prompt.
#[derive(Clone, Default)]
pub struct Overlap<'a> {
    score: f64,
    shared: usize,
    shared_by_summary: usize,
    /// The two words of the prompt that add most to the score, each with what it adds.
    best: [(f64, &'a str); 2],
}

impl<'a> Overlap<'a> {
    /// About 1 for a short task that the lesson is plainly about.
    pub fn strength(&self) -> f64 {
        if self.shared < FEWEST_SHARED { 0.0 } else { self.score }
    }

    pub fn is_enough(&self) -> bool {
        let (with_summary, without) = LEAST_STRENGTH;
        self.strength()
            >= if self.shared_by_summary < FEWEST_SHARED { without } else { with_summary }
    }

    pub fn label(&self) -> String {
        let [(_, first), (_, second)] = self.best;
        format!("{} shared words, above all {first:?} and {second:?}", self.shared)
    }

    fn add(&mut self, word: &'a str, score: f64, is_in_summary: bool) {
        self.score += score;
        self.shared += 1;
        self.shared_by_summary += usize::from(is_in_summary);
        if score > self.best[0].0 {
            self.best = [(score, word), self.best[0]];
        } else if score > self.best[1].0 {
            self.best[1] = (score, word);
        }
    }
}

impl WordIndex {
    pub fn new(documents: &[Document]) -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        let mut stems = HashMap::<&str, String>::default();
        let mut lessons_with = HashMap::<String, Vec<_>>::default();
        let mut lengths = Vec::new();
        for (lesson, Document { summary, text }) in documents.iter().enumerate() {
            let mut own = HashMap::<String, Occurrence>::default();
            let in_text = words(text).map(|word| (word, false));
            for (word, is_summary) in in_text.chain(words(summary).map(|word| (word, true))) {
                let stem = stems.entry(word).or_insert_with(|| stemmer.stem(word).into_owned());
                let occurrence = own.entry(stem.clone()).or_default();
                if !is_summary {
                    occurrence.count += 1.0;
                } else if !std::mem::replace(&mut occurrence.is_in_summary, true) {
                    occurrence.count += SUMMARY_REPEATS;
                }
            }
            lengths.push(own.values().map(|occurrence| occurrence.count).sum());
            for (stem, occurrence) in own {
                lessons_with.entry(stem).or_default().push((lesson, occurrence));
            }
        }
        let mean = (lengths.iter().sum::<f64>() / lengths.len() as f64).max(1.0);
        Self { lessons_with, lengths: lengths.iter().map(|length| length / mean).collect() }
    }

    /// One overlap for each lesson. The prompt must be in lower case.
    pub fn overlaps<'a>(&self, prompt: &'a str) -> Vec<Overlap<'a>> {
        let stemmer = Stemmer::create(Algorithm::English);
        let distinct = BTreeSet::from_iter(words(prompt)).into_iter();
        let by_stem = BTreeMap::from_iter(distinct.map(|word| (stemmer.stem(word), word)));
        let mut overlaps = vec![Overlap::default(); self.lengths.len()];
        let mut prompt_weight = 0.0;
        for (stem, word) in by_stem {
            let lessons = self.lessons_with.get(&*stem).map_or(&[][..], Vec::as_slice);
            let weight = self.rarity(lessons.len().max(1)) / self.rarity(1);
            prompt_weight += weight;
            for &(lesson, Occurrence { count, is_in_summary }) in lessons {
                let length = 1.0 - LENGTH_EFFECT + LENGTH_EFFECT * self.lengths[lesson];
                let repeats = count * (SATURATION + 1.0) / (count + SATURATION * length);
                overlaps[lesson].add(word, weight * repeats, is_in_summary);
            }
        }
        let by_chance = f64::max(prompt_weight, 1.0).powf(PROMPT_LENGTH_EFFECT);
        for overlap in &mut overlaps {
            overlap.score /= by_chance;
        }
        overlaps
    }

    /// The inverse document frequency of a word that this many lessons have.
    fn rarity(&self, lessons: usize) -> f64 {
        let (all, with) = (self.lengths.len() as f64, lessons as f64);
        ((all - with + 0.5) / (with + 0.5)).ln_1p()
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let all = text.split(|character: char| !character.is_alphanumeric());
    all.filter(|word| word.len() > 1 && !STOP_WORDS.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fitting(prompt: &str) -> Vec<usize> {
        let documents = [
            ("database migrations", "take a backup before you migrate, and test the rollback"),
            ("answering email", "reply to the oldest message first, and test each link"),
            ("container images", "pin the base image, and test the build"),
        ];
        let documents = documents
            .map(|(summary, text)| Document { summary: summary.into(), text: text.into() });
        let overlaps = WordIndex::new(&documents).overlaps(prompt);
        (0..documents.len()).filter(|&lesson| overlaps[lesson].is_enough()).collect()
    }

    #[test]
    fn a_lesson_fits_by_other_forms_of_its_words() {
        assert_eq!(fitting("write a migration for the orders database"), [0]);
        assert_eq!(fitting("answer the old emails"), [1]);
    }

    #[test]
    fn one_word_or_a_few_among_many_are_not_enough() {
        assert!(fitting("draw the database as a diagram").is_empty());
        let padding = String::from_iter((0..200).map(|n| format!(" word{n}")));
        assert!(fitting(&format!("test the link{padding}")).is_empty());
    }
}
