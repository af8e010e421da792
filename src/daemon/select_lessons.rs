//! `select` among the lessons that fit a prompt.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rand::Rng;

use super::snapshot::Snapshot;
use crate::lessons::{Index, Task};
use crate::policy::lessons::{self, Fit};
use crate::policy::select::{Choice, Request};
use crate::policy::{Bandit, Candidate};

/// `question.arms` are the lessons that the caller named, if it did.
pub fn select(
    snapshot: &Snapshot,
    index: Option<&Index>,
    question: &Request<'_>,
    task: &Task<'_>,
    random: &mut impl Rng,
) -> Choice {
    let config = &snapshot.config;
    let seen = || snapshot.evidence().get(&Bandit::Lessons).seen().map(|it| it.as_str()).collect();
    let named = question.arms.clone().or_else(|| index.is_none().then(seen));
    let named = named.map(|arms| config.policy.candidates(&Bandit::Lessons, &arms));

    let mut fits = index.map(|index| index.fitting(task)).unwrap_or_default();
    if let Some(named) = &named {
        fits = among(named, fits, index);
    }
    let now = Timestamp::now();
    fits.retain(|it| {
        snapshot.availability.standing(&Bandit::Lessons, it.arm, it.spelling, now).is_free()
    });
    let Request { k, withhold, explain, .. } = *question;
    let request = lessons::Request { k, budget: config.lessons.budget, withhold, explain };
    lessons::pick(fits, &snapshot.lesson_runs, &request, random)
}

/// A named lesson that has no file says nothing of its tasks, and so fits them all.
fn among<'a>(named: &'a [Candidate], fits: Vec<Fit<'a>>, index: Option<&Index>) -> Vec<Fit<'a>> {
    let mut fits = BTreeMap::from_iter(fits.into_iter().map(|fit| (fit.arm, fit)));
    let fit = |Candidate { arm, spelling, .. }: &'a Candidate| {
        if index.is_some_and(|index| index.catalog.files.contains_key(arm.as_str())) {
            Some(Fit { spelling, ..fits.remove(arm)? })
        } else {
            Some(Fit::for_every_task(arm, spelling, 0))
        }
    };
    named.iter().filter_map(fit).collect()
}
