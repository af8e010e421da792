//! Observational estimates, each adjusted for the other lessons that show an effect.
//!
//! This is least squares with one intercept for each stratum. It keeps a lesson from taking the
//! credit of one that it often fires with.

use std::collections::{BTreeMap, BTreeSet};

use super::Case;
use super::contrast::{Contrast, Sides, discoveries};

/// How often newly found lessons join those that are adjusted for.
const ROUNDS: usize = 2;
/// With less of its variation to itself, a lesson is entangled with the others.
const LEAST_OWN_SHARE: f64 = 0.05;
/// Less variation than this is a rounding error.
const NONE_LEFT: f64 = 1e-6;

/// One for each of `names`, which are in order.
pub fn contrasts(cases: &[Case], names: &[&String]) -> Vec<Contrast> {
    let design = Design::new(cases, names);
    let lessons = 0..names.len();
    let mut contrasts: Vec<_> = lessons.clone().map(|at| design.compare(at, &[], 1.0)).collect();
    let mut found = BTreeSet::new();
    for _ in 0..ROUNDS {
        let known = found.len();
        let estimates = contrasts.iter().map(|contrast| contrast.estimate);
        found.extend(discoveries(estimates).into_iter().map(|(lesson, _)| lesson));
        if found.len() == known {
            break;
        }
        for (lesson, contrast) in lessons.clone().zip(&mut contrasts) {
            if contrast.estimate.is_some() {
                *contrast = design.adjusted(lesson, &found);
            }
        }
    }
    contrasts
}

/// Lessons, sessions and strata are numbered.
struct Design {
    /// Each session's stratum and grade.
    sessions: Vec<(usize, f64)>,
    strata: usize,
    /// The sessions that have each lesson, in order.
    holders: Vec<Vec<usize>>,
    /// How each two lessons vary together within strata, and each lesson with the grade.
    together: Vec<BTreeMap<usize, f64>>,
    with_grade: Vec<f64>,
}

impl Design {
    fn new(cases: &[Case], names: &[&String]) -> Self {
        let mut strata: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for case in cases {
            strata.entry(&case.stratum).or_default().push(case);
        }
        let mut design = Self {
            sessions: Vec::new(),
            strata: 0,
            holders: vec![Vec::new(); names.len()],
            together: vec![BTreeMap::new(); names.len()],
            with_grade: vec![0.0; names.len()],
        };
        strata.values().for_each(|cases| design.add_stratum(cases, names));
        design
    }

    fn add_stratum(&mut self, cases: &[&Case], names: &[&String]) {
        let size = cases.len() as f64;
        let mean = cases.iter().map(|case| case.grade).sum::<f64>() / size;
        let mut counts: BTreeMap<usize, f64> = BTreeMap::new();
        for case in cases {
            let lessons: BTreeSet<_> =
                case.lessons.iter().filter_map(|name| names.binary_search(&name).ok()).collect();
            for &lesson in &lessons {
                *counts.entry(lesson).or_default() += 1.0;
                self.holders[lesson].push(self.sessions.len());
                self.with_grade[lesson] += case.grade - mean;
                for &other in &lessons {
                    *self.together[lesson].entry(other).or_default() += 1.0;
                }
            }
            self.sessions.push((self.strata, case.grade));
        }
        for (&lesson, count) in &counts {
            for (&other, others) in &counts {
                *self.together[lesson].entry(other).or_default() -= count * others / size;
            }
        }
        self.strata += 1;
    }

    fn adjusted(&self, lesson: usize, found: &BTreeSet<usize>) -> Contrast {
        let others: Vec<_> = found.iter().copied().filter(|&other| other != lesson).collect();
        let order = [&others[..], &[lesson]].concat();
        let together = |a: usize, b: usize| self.together[a].get(&b).copied().unwrap_or(0.0);
        let equation = |&a: &usize| {
            order.iter().map(|&b| together(a, b)).chain([self.with_grade[a]]).collect()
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
            self.holders[other].iter().for_each(|&session| sessions[session].1 -= effect);
        }
        let mut strata = vec![Sides::default(); self.strata];
        let mut holders = self.holders[lesson].iter().peekable();
        for (session, (stratum, grade)) in sessions.into_iter().enumerate() {
            strata[stratum].add(holders.next_if_eq(&&session).is_some(), grade);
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
            row.iter_mut().zip(&pivot).for_each(|(value, pivot)| *value -= factor * pivot);
        }
        rows[step] = pivot;
    }
    (rows.iter().filter_map(|row| row.last().copied()).collect(), left)
}
