//! Observational estimates, each adjusted for the other lessons that show an effect.
//!
//! This is least squares with one intercept for each stratum. It keeps a lesson from taking the
//! credit of one that it often fires with.

use std::collections::{BTreeMap, BTreeSet};

use super::contrast::{Contrast, Sides, discoveries};

/// How often newly found lessons join those that are adjusted for.
const ROUNDS: usize = 2;
/// With less of its variation to itself, a lesson is entangled with the others.
const LEAST_OWN_SHARE: f64 = 0.05;
/// Less variation than this is a rounding error.
const NONE_LEFT: f64 = 1e-6;

/// Lessons, sessions and strata are numbered.
#[derive(Default)]
pub struct Design {
    /// Each session's stratum and grade.
    sessions: Vec<(usize, f64)>,
    strata: Vec<StratumSums>,
    lessons: Vec<Lesson>,
}

#[derive(Clone, Default)]
struct StratumSums {
    sessions: f64,
    grades: f64,
    /// How many of its sessions have each lesson.
    holders: BTreeMap<usize, f64>,
}

#[derive(Clone, Default)]
struct Lesson {
    /// The sessions that have it, in order.
    holders: Vec<u32>,
    /// Sums of products with each other lesson, and with the grade. [`Design::centre`] turns them
    /// into how the two vary together within strata.
    together: BTreeMap<usize, f64>,
    with_grade: f64,
}

impl Design {
    pub fn add(&mut self, stratum: usize, grade: f64, lessons: &BTreeSet<usize>) {
        self.strata.resize(self.strata.len().max(stratum + 1), StratumSums::default());
        self.lessons.resize(
            self.lessons.len().max(lessons.last().map_or(0, |last| last + 1)),
            Lesson::default(),
        );
        let sums = &mut self.strata[stratum];
        sums.sessions += 1.0;
        sums.grades += grade;
        for &number in lessons {
            *sums.holders.entry(number).or_default() += 1.0;
            let lesson = &mut self.lessons[number];
            lesson.holders.push(self.sessions.len() as u32);
            lesson.with_grade += grade;
            for &other in lessons {
                *lesson.together.entry(other).or_default() += 1.0;
            }
        }
        self.sessions.push((stratum, grade));
    }

    pub fn sessions(&self) -> usize {
        self.sessions.len()
    }

    /// Returns a contrast for each lesson number below `lessons`.
    pub fn contrasts(mut self, lessons: usize) -> Vec<Contrast> {
        self.lessons.resize(lessons, Lesson::default());
        self.centre();
        let mut contrasts = Vec::from_iter((0..lessons).map(|at| self.compare(at, &[], 1.0)));
        let mut found = BTreeSet::new();
        for _ in 0..ROUNDS {
            let known = found.len();
            let estimates = contrasts.iter().map(|contrast| contrast.estimate);
            found.extend(discoveries(estimates).into_iter().map(|(lesson, _)| lesson));
            if found.len() == known {
                break;
            }
            for (lesson, contrast) in
                contrasts.iter_mut().enumerate().filter(|(_, it)| it.estimate.is_some())
            {
                *contrast = self.adjusted(lesson, &found);
            }
        }
        contrasts
    }

    fn centre(&mut self) {
        for StratumSums { sessions, grades, holders } in &self.strata {
            for (&number, count) in holders {
                let lesson = &mut self.lessons[number];
                lesson.with_grade -= count * grades / sessions;
                for (&other, others) in holders {
                    *lesson.together.entry(other).or_default() -= count * others / sessions;
                }
            }
        }
    }

    fn adjusted(&self, lesson: usize, found: &BTreeSet<usize>) -> Contrast {
        let others: Vec<_> = found.iter().copied().filter(|&other| other != lesson).collect();
        let order = [&others[..], &[lesson]].concat();
        let together =
            |a: usize, b: usize| self.lessons[a].together.get(&b).copied().unwrap_or(0.0);
        let equation = |&a: &usize| {
            order.iter().map(|&b| together(a, b)).chain([self.lessons[a].with_grade]).collect()
        };
        let (effects, left) = solve(order.iter().map(equation).collect());
        match left / together(lesson, lesson) {
            own_share if own_share >= LEAST_OWN_SHARE => {
                self.compare(lesson, &Vec::from_iter(others.into_iter().zip(effects)), own_share)
            }
            _ => Contrast { entangled: true, ..self.compare(lesson, &[], 1.0) },
        }
    }

    /// Compares the grades that remain when the effects of `others` are taken out.
    fn compare(&self, lesson: usize, others: &[(usize, f64)], own_share: f64) -> Contrast {
        let mut sessions = self.sessions.clone();
        for &(other, effect) in others {
            for &session in &self.lessons[other].holders {
                sessions[session as usize].1 -= effect;
            }
        }
        let mut strata = vec![Sides::default(); self.strata.len()];
        let mut holders = self.lessons[lesson].holders.iter().peekable();
        for (session, (stratum, grade)) in sessions.into_iter().enumerate() {
            strata[stratum].add(holders.next_if_eq(&&(session as u32)).is_some(), grade);
        }
        Contrast::of(strata, own_share)
    }
}

/// Solves normal equations by Gauss-Jordan elimination. An unknown that the earlier ones explain
/// is 0. Also gives the variation of the last unknown that the earlier ones leave.
fn solve(mut rows: Vec<Vec<f64>>) -> (Vec<f64>, f64) {
    let mut left = 0.0;
    for step in 0..rows.len() {
        left = rows[step][step];
        let scale = if left > NONE_LEFT { left.recip() } else { 0.0 };
        let pivot: Vec<_> = rows[step].iter().map(|value| value * scale).collect();
        for row in &mut rows {
            let factor = row[step];
            for (value, pivot) in row.iter_mut().zip(&pivot) {
                *value -= factor * pivot;
            }
        }
        rows[step] = pivot;
    }
    (rows.iter().filter_map(|row| row.last().copied()).collect(), left)
}
