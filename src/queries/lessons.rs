//! Which lessons help: sessions with each lesson against like sessions without it.

mod advice;
mod contrast;
mod observed;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::ledger::Entry;
use crate::lessons::{Catalog, Index};
use crate::policy::{self, Bandit, Evidence, Names};
use crate::store::{self, Filter, Transaction};
pub use advice::Advice;
pub use contrast::Estimate;
use contrast::{Contrast, Sides, discoveries};
use observed::Design;

/// A coin's estimate replaces the observed one from this many sessions on each side.
const ENOUGH_RANDOMISED: usize = 20;

#[derive(Debug, Serialize)]
pub struct Review {
    #[serde(flatten)]
    pub effects: LessonEffects,
    pub advice: Advice,
}

/// Measures every lesson over all counted sessions. Without an index, no lesson is missing.
pub fn gather(
    store: &Transaction<'_>,
    settings: &policy::Settings,
    index: Option<&Index>,
    measure: Measure,
) -> store::Result<Review> {
    let names = &settings.names;
    let mut study = Study::default();
    store.each_entry(Filter::default(), |entry| study.add_entry(&entry, names, measure))?;
    let effects = study.conclude(store, names, index.map(|index| &index.catalog))?;
    // An observational verdict may only reflect when the lesson fires.
    let is_harmful =
        |it: &&Finding| it.verdict == Verdict::Harmful && it.basis != Basis::Observational;
    let harmful = Vec::from_iter(effects.lessons.iter().filter(is_harmful).map(|it| &*it.lesson));
    let runs = store.lesson_runs(settings)?;
    let advice = index.map(|index| Advice::of(index, &runs, |name| harmful.contains(&name)));
    Ok(Review { advice: advice.unwrap_or_default(), effects })
}

/// The canonical names of the lessons that have been observed.
pub fn arms(store: &Transaction<'_>, names: &Names) -> store::Result<BTreeSet<String>> {
    let evidence = Evidence::new(store.snapshot(names)?, names);
    Ok(evidence.get(&Bandit::Lessons).seen().map(ToString::to_string).collect())
}

/// Sessions are compared only with others that agree in all of this.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stratum {
    pub arm: String,
    pub category: Option<String>,
    pub epoch: u32,
}

/// A counted session, under canonical names.
pub struct Case {
    pub stratum: Stratum,
    /// Its grade or its value, whichever is measured.
    pub grade: f64,
    pub lessons: Vec<String>,
    /// The candidates, if its lessons were picked for its task.
    pub fitting: Vec<String>,
    /// What the coin said of each lesson that was picked, whatever the log shows.
    pub coins: BTreeMap<String, Coin>,
    /// The chance of [`Coin::Withheld`].
    pub share: f64,
}

/// What sessions are compared by.
#[derive(Clone, Copy)]
pub enum Measure {
    Grade,
    /// Later sessions are left out, since only those with nothing to keep have a value yet.
    Value {
        ended_by: jiff::Timestamp,
    },
}

impl Case {
    /// `None` if the session does not count, or cannot be measured so.
    pub fn of(entry: &Entry, names: &Names, measure: Measure) -> Option<Self> {
        if !entry.is_counted() {
            return None;
        }
        let grade = match measure {
            Measure::Grade => entry.grade()?,
            Measure::Value { ended_by } => {
                let valued = entry.valued()?;
                if valued.kept.is_none() && entry.record.ended > ended_by {
                    return None;
                }
                valued.value
            }
        };
        let trial = &entry.labels.trial;
        let withheld = trial.withheld.iter().map(|raw| (names.lesson(raw), Coin::Withheld));
        let given = trial.given.iter().map(|raw| (names.lesson(raw), Coin::Given));
        let category = entry.labels.context.clone();
        Some(Self {
            grade,
            stratum: Stratum { arm: entry.arm(names)?.into(), category, epoch: entry.epoch },
            lessons: names.lessons(&entry.record.raw_lessons),
            fitting: names.lessons(entry.fitting_lessons().unwrap_or_default()),
            coins: withheld.chain(given).collect(),
            share: trial.share,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coin {
    Given,
    Withheld,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Helpful,
    Harmful,
    NoClearEffect,
    TooLittleData,
    Missing,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Helpful => "helpful",
            Self::Harmful => "harmful",
            Self::NoClearEffect => "no clear effect",
            Self::TooLittleData => "too little data",
            Self::Missing => "missing",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Randomised,
    /// Among the sessions whose task the lesson fitted.
    Fitting,
    Observational,
}

impl Basis {
    pub fn name(self) -> &'static str {
        match self {
            Self::Randomised => "randomised",
            Self::Fitting => "fitting",
            Self::Observational => "observational",
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub lesson: String,
    pub verdict: Verdict,
    pub basis: Basis,
    /// The sessions that were compared: those in strata that have both sides.
    pub with: usize,
    pub without: usize,
    pub estimate: Option<Estimate>,
    /// Its effect cannot be told from those of the lessons that it comes and goes with.
    pub entangled: bool,
}

#[derive(Debug, Serialize)]
pub struct LessonEffects {
    pub sessions: usize,
    /// How many lessons have a file and enough data. The shares are of these.
    pub measured: usize,
    pub helpful_share: Option<f64>,
    pub harmful_share: Option<f64>,
    /// By verdict and basis, the largest effect first.
    pub lessons: Vec<Finding>,
}

/// Takes the sessions one at a time, and keeps a few bytes of each.
#[derive(Default)]
pub(super) struct Study {
    /// The number by which `design` knows each lesson and each stratum.
    lessons: BTreeMap<String, usize>,
    strata: BTreeMap<Stratum, usize>,
    design: Design,
    /// Given against withheld, by lesson, stratum and the coin's bias. Nothing is adjusted for,
    /// since the other lessons of a session may have fired because of what the coin said.
    trials: BTreeMap<usize, BTreeMap<(usize, u64), Sides>>,
    /// Given against not given among the sessions that each lesson fitted, by stratum.
    fitted: BTreeMap<usize, BTreeMap<usize, Sides>>,
    /// For each lesson, how many more of its sessions had it as a candidate than had it otherwise.
    picked_surplus: BTreeMap<usize, i64>,
}

impl Study {
    pub fn add_entry(&mut self, entry: &Entry, names: &Names, measure: Measure) {
        if let Some(case) = Case::of(entry, names, measure) {
            self.add(case);
        }
    }

    pub fn conclude(
        self,
        store: &Transaction<'_>,
        names: &Names,
        catalog: Option<&Catalog>,
    ) -> store::Result<LessonEffects> {
        let is_missing =
            |name: &str| catalog.is_some_and(|catalog| !catalog.files.contains_key(name));
        Ok(self.effects(arms(store, names)?, is_missing))
    }

    fn add(&mut self, case: Case) {
        let stratum = number(&mut self.strata, case.stratum);
        let lessons: BTreeSet<usize> =
            case.lessons.into_iter().map(|name| number(&mut self.lessons, name)).collect();
        self.design.add(stratum, case.grade, &lessons);
        let fitting = case.fitting.into_iter().map(|name| number(&mut self.lessons, name));
        let fitting = BTreeSet::from_iter(fitting);
        for &lesson in &fitting {
            let sides = self.fitted.entry(lesson).or_default().entry(stratum).or_default();
            sides.add(lessons.contains(&lesson), case.grade);
        }
        for lesson in lessons {
            let step = if fitting.contains(&lesson) { 1 } else { -1 };
            *self.picked_surplus.entry(lesson).or_default() += step;
        }
        for (name, coin) in case.coins {
            let trial = self.trials.entry(number(&mut self.lessons, name)).or_default();
            trial
                .entry((stratum, case.share.to_bits()))
                .or_default()
                .add(coin == Coin::Given, case.grade);
        }
    }

    /// Covers the lessons of the sessions, and `arms` even if no session has them.
    fn effects(
        mut self,
        arms: impl IntoIterator<Item = String>,
        is_missing: impl Fn(&str) -> bool,
    ) -> LessonEffects {
        for name in arms {
            number(&mut self.lessons, name);
        }
        let randomised = |lesson| {
            let contrast = Contrast::of(self.trials.get(lesson)?.values().copied(), 1.0);
            (contrast.with.min(contrast.without) >= ENOUGH_RANDOMISED).then_some(contrast)
        };
        let fitted = |lesson| {
            let contrast = Contrast::of(self.fitted.get(lesson)?.values().copied(), 1.0);
            let is_mostly_picked = self.picked_surplus.get(lesson).is_some_and(|&it| it > 0);
            (contrast.estimate.is_some() || is_mostly_picked).then_some(contrast)
        };
        let sessions = self.design.sessions();
        let observed = self.design.contrasts(self.lessons.len());
        let mut lessons =
            Vec::from_iter(self.lessons.iter().map(|(name, lesson)| match randomised(lesson) {
                _ if is_missing(name) => Finding::missing(name, observed[*lesson]),
                Some(contrast) => Finding::new(name, Basis::Randomised, contrast),
                None => match fitted(lesson) {
                    Some(contrast) => Finding::new(name, Basis::Fitting, contrast),
                    None => Finding::new(name, Basis::Observational, observed[*lesson]),
                },
            }));
        for (index, estimate) in discoveries(lessons.iter().map(|finding| finding.estimate)) {
            lessons[index].verdict =
                if estimate.effect > 0.0 { Verdict::Helpful } else { Verdict::Harmful };
        }
        lessons.sort_by(|a, b| {
            let group = (a.verdict, a.basis).cmp(&(b.verdict, b.basis));
            group.then(b.size().total_cmp(&a.size())).then(b.with.cmp(&a.with))
        });

        let measured = lessons.iter().filter(|finding| finding.estimate.is_some()).count();
        let share = |verdict| {
            let found = lessons.iter().filter(|finding| finding.verdict == verdict).count();
            (measured > 0).then(|| found as f64 / measured as f64)
        };
        LessonEffects {
            sessions,
            measured,
            helpful_share: share(Verdict::Helpful),
            harmful_share: share(Verdict::Harmful),
            lessons,
        }
    }
}

impl Finding {
    fn new(lesson: &str, basis: Basis, contrast: Contrast) -> Self {
        let Contrast { with, without, estimate, entangled } = contrast;
        let verdict = estimate.map_or(Verdict::TooLittleData, |_| Verdict::NoClearEffect);
        Self { lesson: lesson.to_owned(), verdict, basis, with, without, estimate, entangled }
    }

    fn missing(lesson: &str, observed: Contrast) -> Self {
        let counts = Contrast { estimate: None, entangled: false, ..observed };
        Self { verdict: Verdict::Missing, ..Self::new(lesson, Basis::Observational, counts) }
    }

    fn size(&self) -> f64 {
        self.estimate.map_or(0.0, |estimate| estimate.effect.abs())
    }
}

/// Returns the number of `name`, and gives it the next one if it has none.
fn number<T: Ord>(numbers: &mut BTreeMap<T, usize>, name: T) -> usize {
    let next = numbers.len();
    *numbers.entry(name).or_insert(next)
}
