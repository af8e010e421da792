//! Which candidates may make a task's next attempt, given those that have failed it.

use std::time::Duration;

use super::arm::{Arm, Bandit};
use super::plan::{Model, Question};
use super::selection::Candidate;
use super::situation::{Refusal, Situation, TaskRequest};

/// A task waits for an untried arm that is due back this soon, rather than repeat one that failed.
const PATIENCE: Duration = Duration::from_mins(1);

/// Finds the arms that can make a task's next attempt now, unless it should wait or be given up.
pub fn next_attempt(
    situation: Situation<'_>,
    bandit: &Bandit,
    TaskRequest { failed, attempts_left, worth }: TaskRequest<'_>,
    all: &[Candidate],
    model: &Model,
) -> Result<Question, Refusal> {
    let Retry { failed, eligible } = Retry::new(situation, bandit, all, failed);
    let among = |open: Vec<usize>| Question { open, failed: failed.clone(), attempts_left, worth };
    let is_wanted = |question: &Question| failed.is_empty() || model.is_worth_trying(question);
    let ready =
        |arms: &[usize]| situation.ready(bandit, arms.iter().map(|&at| all[at].clone()).collect());

    let free = ready(&eligible).unwrap_or_default();
    // Candidates are sorted by arm, and stay so.
    let is_free = |&at: &usize| free.binary_search_by_key(&&all[at].arm, |it| &it.arm).is_ok();
    let (open, mut busy): (Vec<usize>, Vec<usize>) = eligible.into_iter().partition(is_free);
    let question = among(open);
    if !question.open.is_empty() {
        if is_wanted(&question) {
            return Ok(question);
        }
        busy.retain(|&at| is_due(situation, bandit, &all[at]));
    }
    let later = among(busy);
    match ready(&later.open) {
        Err(wait) if is_wanted(&later) => Err(wait),
        _ => Err(Refusal::NotWorthIt),
    }
}

/// Arms are given by their places among the candidates.
struct Retry {
    /// One for each failed attempt. `None` is an arm that is no candidate.
    failed: Vec<Option<usize>>,
    /// The untried arms that are free or soon will be. Without any, all arms.
    eligible: Vec<usize>,
}

impl Retry {
    /// `failed` has the arms as they were spelled.
    fn new(
        situation: Situation<'_>,
        bandit: &Bandit,
        candidates: &[Candidate],
        failed: &[String],
    ) -> Self {
        let all = 0..candidates.len();
        if failed.is_empty() {
            return Self { failed: Vec::new(), eligible: all.collect() };
        }
        let runs = |at: usize| situation.runs_as(bandit, &candidates[at].arm);
        let place = |arm: Arm| {
            let named = all.clone().find(|&at| candidates[at].arm == arm);
            named.or_else(|| all.clone().find(|&at| *runs(at) == arm))
        };
        let find =
            |raw: &String| situation.settings.names.arm(bandit, raw).and_pooled().find_map(place);
        let failed: Vec<Option<usize>> = failed.iter().map(find).collect();

        let is_untried = |at: usize| failed.iter().flatten().all(|&other| runs(other) != runs(at));
        let is_eligible =
            |&at: &usize| is_untried(at) && is_due(situation, bandit, &candidates[at]);
        let untried: Vec<usize> = all.clone().filter(is_eligible).collect();
        Self { eligible: if untried.is_empty() { all.collect() } else { untried }, failed }
    }
}

/// A full account has room again as soon as a run ends, unless it has no places at all.
fn is_due(situation: Situation<'_>, bandit: &Bandit, candidate: &Candidate) -> bool {
    let Situation { settings, availability, now, .. } = situation;
    let mut accounts = settings.accounts_of(&candidate.spelling);
    let is_shut = *bandit == Bandit::Harness && accounts.any(|(_, it)| it.max_running == Some(0));
    !is_shut && availability.is_back_within(PATIENCE, bandit, candidate, now)
}
