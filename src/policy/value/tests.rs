use std::sync::Arc;

use crate::policy::{
    Arm, Bandit, Candidate, Change, Evidence, LearnFrom, Names, Observation, Policy, Slot, Valued,
};

const NO_CONTEXT: &str = "";

/// A run's grade and outcome.
type RunResult = (f64, Option<Valued>);

fn nothing_to_keep(grade: f64) -> RunResult {
    (grade, Some(Valued { kept: None, value: grade }))
}

fn unchecked(grade: f64) -> RunResult {
    (grade, None)
}

/// One commit of a few lines.
fn commit(kept: f64) -> RunResult {
    (0.6, Some(Valued { kept: Some(kept), value: 0.25 + kept * 0.45 }))
}

fn kept_half_the_time() -> [RunResult; 2] {
    [commit(1.0), commit(0.0)]
}

struct History {
    bandit: Bandit,
    policy: Policy,
    evidence: Evidence,
    arms: Vec<Arm>,
    steps: u64,
}

impl History {
    fn new() -> Self {
        Self::of(Bandit::Harness)
    }

    fn of(bandit: Bandit) -> Self {
        let review_categories = Arc::new(["triage".to_owned()].into());
        let policy = Policy { review_categories, ..Policy::default() };
        Self { bandit, policy, evidence: Evidence::default(), arms: Vec::new(), steps: 0 }
    }

    fn arm(&self, name: &str) -> Arm {
        Names::default().arm(&self.bandit, name)
    }

    /// Adds 40 runs that repeat the pattern.
    fn with(self, arm: &str, context: &str, pattern: &[RunResult]) -> Self {
        self.with_runs(40, arm, context, pattern)
    }

    fn with_runs(mut self, count: usize, arm: &str, context: &str, pattern: &[RunResult]) -> Self {
        if !self.arms.contains(&self.arm(arm)) {
            self.arms.push(self.arm(arm));
        }
        for &(reward, outcome) in pattern.iter().cycle().take(count) {
            self.steps += 1;
            let slot =
                Slot { bandit: self.bandit.clone(), arm: arm.into(), context: context.into() };
            let new = Some(Observation { slot, reward, outcome, check: None });
            self.evidence.apply(&Change { step: self.steps, old: None, new }, &Names::default());
        }
        self
    }

    /// The values of the two arms that were added first.
    fn values(&self, context: Option<&str>) -> (f64, f64) {
        let arms: Vec<&Arm> = self.arms.iter().collect();
        let prospects = self.policy.prospects(self.evidence.get(&self.bandit), &arms, context);
        (prospects[0].value, prospects[1].value)
    }

    fn chance(&self, arm: &str, context: Option<&str>) -> f64 {
        let candidate =
            |arm: &Arm| Candidate { arm: arm.clone(), spelling: arm.to_string(), cost: 0.0 };
        let candidates = self.arms.iter().map(candidate).collect();
        let sampler = self.policy.sampler(self.evidence.get(&self.bandit), candidates, context);
        let explanation = sampler.draw(1, &mut rand::rng()).explanation();
        explanation.iter().find(|it| it.arm == arm).unwrap().probability
    }

    #[track_caller]
    fn assert_first_leads(&self, context: Option<&str>, margin: f64) {
        let (first, second) = self.values(context);
        assert!(first > second + margin, "{first} against {second}");
    }

    #[track_caller]
    fn assert_values(&self, context: Option<&str>, expected: (f64, f64)) {
        let actual = self.values(context);
        let is_close = |a: f64, b: f64| (a - b).abs() < 0.015;
        assert!(is_close(actual.0, expected.0) && is_close(actual.1, expected.1), "{actual:?}");
    }
}

#[test]
fn no_grade_with_nothing_to_keep_beats_work_that_is_seldom_kept() {
    for grade in [0.25, 0.40, 0.55, 0.92, 1.0] {
        History::new()
            .with("a:works", NO_CONTEXT, &[commit(1.0), commit(0.0), commit(0.0), commit(0.0)])
            .with("a:talks", NO_CONTEXT, &[nothing_to_keep(grade)])
            .assert_first_leads(None, 0.05);
    }
}

#[test]
fn before_any_outcome_work_has_its_grade_and_other_activity_a_tenth_of_its_gain() {
    History::new()
        .with("a:works", NO_CONTEXT, &[unchecked(0.42)])
        .with("a:talks", NO_CONTEXT, &[nothing_to_keep(0.92)])
        .assert_values(None, (0.42, 0.317));
}

#[test]
fn idling_does_not_beat_an_arm_that_mostly_fails() {
    let failed = nothing_to_keep(0.07);
    History::new()
        .with("a:tries", NO_CONTEXT, &[commit(0.5), failed, failed, failed])
        .with("a:idles", NO_CONTEXT, &[nothing_to_keep(0.25)])
        .assert_first_leads(None, 0.02);
}

#[test]
fn a_rare_kept_change_does_not_make_other_activity_pay() {
    History::new()
        .with("a:works", NO_CONTEXT, &kept_half_the_time())
        .with_runs(36, "a:talks", NO_CONTEXT, &[nothing_to_keep(0.92)])
        .with_runs(4, "a:talks", NO_CONTEXT, &[commit(1.0)])
        .assert_first_leads(None, 0.1);
}

#[test]
fn a_lesson_that_leads_to_talk_loses_to_one_that_leads_to_work() {
    History::of(Bandit::Lessons)
        .with("works.md", NO_CONTEXT, &kept_half_the_time())
        .with("talks.md", NO_CONTEXT, &[nothing_to_keep(0.92)])
        .assert_first_leads(None, 0.1);
}

#[test]
fn an_arm_that_only_talks_is_not_preferred_in_a_new_context() {
    History::new()
        .with("a:works", "code", &kept_half_the_time())
        .with("a:talks", "code", &[nothing_to_keep(0.92)])
        .assert_first_leads(Some("docs"), 0.1);
}

#[test]
fn a_review_is_worth_its_grade_whatever_is_kept_of_the_arms_code() {
    for context in ["triage", "not a review category"] {
        History::new()
            .with("a:reviews", "code", &[commit(0.0)])
            .with("a:codes", "code", &[commit(1.0)])
            .with("a:reviews", context, &[nothing_to_keep(0.55)])
            .with("a:codes", context, &[nothing_to_keep(0.50)])
            .assert_values(Some(context), (0.55, 0.50));
    }
}

#[test]
fn a_stray_commit_does_not_end_a_review_context() {
    History::new()
        .with("a:thorough", "inbox", &[nothing_to_keep(0.55)])
        .with_runs(2, "a:hasty", "inbox", &[commit(1.0)])
        .with("a:hasty", "inbox", &[nothing_to_keep(0.35)])
        .assert_first_leads(Some("inbox"), 0.15);
}

#[test]
fn a_review_category_goes_by_grades_that_have_no_outcome_too() {
    History::new()
        .with("a:reviews", "code", &[commit(0.0)])
        .with("a:codes", "code", &[commit(1.0)])
        .with("a:reviews", "triage", &[unchecked(0.55)])
        .with("a:codes", "triage", &[unchecked(0.50)])
        .assert_values(Some("triage"), (0.55, 0.50));
}

#[test]
fn commits_that_are_thrown_away_earn_nothing_in_a_review_category() {
    History::new()
        .with("a:reviews", "triage", &[nothing_to_keep(0.55)])
        .with("a:commits", "triage", &[commit(0.0)])
        .assert_values(Some("triage"), (0.55, 0.25));
}

#[test]
fn reviews_do_not_count_as_idling_in_another_context() {
    let history = History::new().with("a:codes", "code", &[unchecked(0.6)]).with(
        "a:reviews",
        "triage",
        &[nothing_to_keep(0.55)],
    );
    history.assert_values(Some("code"), (0.6, 0.55));
}

#[test]
fn an_arm_that_began_idly_is_tried_until_it_has_had_eight_runs() {
    let after = |runs| {
        History::new()
            .with("a:talks", NO_CONTEXT, &[nothing_to_keep(0.92)])
            .with_runs(runs, "a:unlucky", NO_CONTEXT, &[nothing_to_keep(0.25)])
            .chance("a:unlucky", None)
    };
    assert!(after(7) >= 0.1);
    assert!(after(8) < 0.01);
}

#[test]
fn unknown_outcomes_neither_help_nor_harm() {
    for kept in [0.1, 0.5, 1.0] {
        let (checked, unknown) = History::new()
            .with("a:checked", NO_CONTEXT, &[commit(kept)])
            .with_runs(200, "a:unknown", NO_CONTEXT, &[unchecked(0.6)])
            .values(None);
        assert!((checked - unknown).abs() < 0.03, "{kept}: {checked} against {unknown}");
    }
}

#[test]
fn high_grades_do_not_make_unchecked_work_worth_more_than_checked_work() {
    History::new()
        .with("a:checked", NO_CONTEXT, &kept_half_the_time())
        .with_runs(200, "a:unknown", NO_CONTEXT, &[unchecked(0.92)])
        .assert_first_leads(None, -0.01);
}

#[test]
fn a_callers_own_rewards_are_believed_without_outcomes() {
    History::of(Bandit::named("own"))
        .with("unknown", NO_CONTEXT, &[unchecked(0.9)])
        .with("checked", NO_CONTEXT, &[(0.5, Some(Valued { kept: Some(1.0), value: 0.5 }))])
        .assert_first_leads(None, 0.3);
}

#[test]
fn learning_from_grades_discounts_nothing() {
    let mut history = History::new().with("a:works", NO_CONTEXT, &kept_half_the_time()).with(
        "a:talks",
        NO_CONTEXT,
        &[nothing_to_keep(0.92)],
    );
    history.policy.learn_from = LearnFrom::Grade;
    history.assert_values(None, (0.6, 0.92));
}
