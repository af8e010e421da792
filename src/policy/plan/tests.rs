use jiff::Timestamp;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::policy::accounts::Account;
use crate::policy::availability::{self, Availability, Disabled, Outage};
use crate::policy::select::{
    Choice, Refusal, Request, SamplerCache, Situation, TaskRequest, select,
};
use crate::policy::selection::Kind;
use crate::policy::{
    Bandit, Change, Check, Evidence, Explained, Latest, LearnFrom, Observation, Settings, Slot,
    Snapshot, Totals, WINDOW,
};
use crate::util::bounded::{Name, NonNegative};

const A: &str = "h:a";
const B: &str = "h:b";
const C: &str = "h:c";

/// Attempts of one arm that are alike but for their verdicts.
#[derive(Clone, Copy)]
struct Attempts {
    arm: &'static str,
    /// The share that passes.
    passes: f64,
    cost: Option<f64>,
    kept: Option<f64>,
    after: &'static [&'static str],
    context: &'static str,
}

fn attempts(arm: &'static str, passes: f64) -> Attempts {
    Attempts { arm, passes, cost: Some(0.5), kept: None, after: &[], context: "" }
}

struct Operator {
    settings: Settings,
    evidence: Evidence,
    availability: Availability,
    rows: Vec<Observation>,
    arms: Vec<&'static str>,
    running: Vec<&'static str>,
    context: Option<&'static str>,
    attempts: usize,
    worth: f64,
    random: Xoshiro256PlusPlus,
}

impl Operator {
    fn new(arms: &[&'static str]) -> Self {
        Self {
            settings: Settings::default(),
            evidence: Evidence::default(),
            availability: Availability::default(),
            rows: Vec::new(),
            arms: arms.to_vec(),
            running: Vec::new(),
            context: None,
            attempts: 3,
            worth: 50.0,
            random: Xoshiro256PlusPlus::seed_from_u64(1),
        }
    }

    /// Makes the kinds of attempts in turn, with their passes spread evenly.
    fn observe(&mut self, rounds: u32, kinds: &[Attempts]) {
        for round in 0..rounds {
            for kind in kinds {
                let passes_in = |rounds: u32| (f64::from(rounds) * kind.passes).round();
                let passed = passes_in(round + 1) > passes_in(round);
                let failed_before = kind.after.iter().map(|&arm| arm.to_owned()).collect();
                let kept = kind.kept.filter(|_| passed);
                self.add(
                    kind.arm,
                    kind.context,
                    Check { passed, failed_before, cost: kind.cost, kept },
                );
            }
        }
    }

    fn add(&mut self, arm: &str, context: &str, check: Check) {
        let slot = Slot { bandit: Bandit::Harness, arm: arm.into(), context: context.into() };
        let row = Observation { slot, reward: 0.6, outcome: None, check: Some(check) };
        self.rows.push(row.clone());
        let change = Change { step: self.rows.len() as u64, old: None, new: Some(row) };
        self.evidence.apply(&change, &self.settings.names);
    }

    fn ask(
        &mut self,
        failed: Option<&[&str]>,
        explain: bool,
        cache: &mut SamplerCache,
    ) -> Result<Choice, Refusal> {
        let names = Vec::from_iter(failed.unwrap_or_default().iter().map(|&arm| arm.to_owned()));
        let attempts_left = self.attempts - names.len();
        let request = Request {
            bandit: &Bandit::Harness,
            arms: Some(self.arms.clone()),
            context: self.context,
            k: 1,
            withhold: 0.0,
            explain,
            task: failed.map(|_| TaskRequest { failed: &names, attempts_left, worth: self.worth }),
        };
        let situation = Situation {
            settings: &self.settings,
            evidence: &self.evidence,
            availability: &self.availability,
            running: &self.running,
            spending: &self.running,
            now: minute(0),
        };
        select(situation, &request, cache, &mut self.random)
    }

    fn select(&mut self, failed: &[&str]) -> Result<Choice, Refusal> {
        self.ask(Some(failed), true, &mut SamplerCache::default())
    }

    fn choice(&mut self, failed: &[&str]) -> Choice {
        self.select(failed).ok().unwrap()
    }

    fn explained(&mut self, arm: &str, failed: &[&str]) -> Explained {
        self.choice(failed).explanation.into_iter().find(|it| it.arm == arm).unwrap()
    }

    #[track_caller]
    fn assert_goes_first(&mut self, arm: &str) {
        let explained = self.explained(arm, &[]);
        assert!(explained.probability > 0.9, "{explained:?}");
    }

    fn cool_down(&mut self, arm: &str, until: i64, is_lasting: bool) {
        let outage = Outage {
            arm: arm.into(),
            since: minute(-1),
            at: minute(-1),
            reset: Some(minute(until)),
            why: None,
            is_shared: false,
            is_lasting,
        };
        let history = availability::History { outages: vec![outage], ..Default::default() };
        self.availability = Availability::new(history, &self.settings);
    }

    fn limit(&mut self, arm: &str, places: usize) {
        let account = Account {
            arms: vec![Name(arm.into())],
            max_running: Some(places),
            ..Account::default()
        };
        self.settings.accounts.insert("plan".into(), account);
    }
}

fn minute(minute: i64) -> Timestamp {
    Timestamp::from_second(minute * 60).unwrap()
}

/// A is cheap, and B is a little better and far dearer.
fn cheap_and_dear() -> Operator {
    let mut operator = Operator::new(&[A, B]);
    let cheap = Attempts { cost: Some(0.1), kept: Some(1.0), ..attempts(A, 0.7) };
    let dear = Attempts { cost: Some(2.0), kept: Some(1.0), ..attempts(B, 0.8) };
    operator.observe(200, &[cheap, dear]);
    operator
}

/// A is cheap and passes most, but little of its work is kept.
fn with_arm_that_fools(kept: Option<f64>) -> Operator {
    let mut operator = Operator::new(&[A, B, C]);
    let honest = |arm| Attempts { kept: kept.map(|_| 1.0), ..attempts(arm, 0.7) };
    let fooling = Attempts { cost: Some(0.05), kept, ..attempts(A, 0.95) };
    operator.observe(40, &[fooling, honest(B), honest(C)]);
    operator
}

#[test]
fn the_cheap_arm_goes_first_when_the_better_one_can_follow() {
    let mut operator = cheap_and_dear();
    operator.assert_goes_first(A);
    let plan = operator.choice(&[]).plan.unwrap();
    assert_eq!(plan.chain, [A, B]);
    assert_eq!(plan.cost, Some(0.1));
    assert!((plan.chance - 0.7).abs() < 0.02, "{plan:?}");
}

#[test]
fn the_better_arm_makes_an_only_attempt() {
    let mut operator = cheap_and_dear();
    operator.attempts = 1;
    operator.assert_goes_first(B);
}

#[test]
fn the_first_attempt_is_made_even_at_a_loss() {
    let mut operator = cheap_and_dear();
    operator.worth = 0.0;
    assert_eq!(operator.choice(&[]).plan.unwrap().chain, [A]);
}

#[test]
fn a_further_attempt_that_costs_more_than_it_can_bring_is_refused() {
    let mut operator = cheap_and_dear();
    operator.worth = 3.0;
    assert!(matches!(operator.select(&[A]), Err(Refusal::NotWorthIt)));
    assert_eq!(operator.choice(&[B]).picks[0].arm, A);
}

#[test]
fn the_chance_after_a_failure_is_learned() {
    for rescues in [0.27, 0.6] {
        let mut operator = Operator::new(&[A, B]);
        let second = Attempts { after: &[A], ..attempts(B, rescues) };
        operator.observe(200, &[attempts(A, 0.74), attempts(B, 0.74), second]);
        let chance = operator.choice(&[A]).plan.unwrap().chance;
        assert!((chance - rescues).abs() < 0.06, "{chance} for {rescues}");
    }
}

#[test]
fn hard_tasks_do_not_make_an_arm_look_bad() {
    let mut operator = Operator::new(&[A, B, C]);
    let second = |arm| Attempts { after: &[A], ..attempts(arm, 0.3) };
    operator.observe(100, &[attempts(A, 0.75), attempts(B, 0.75), second(B), second(C)]);
    let estimates = [A, B, C].map(|arm| operator.explained(arm, &[]).estimate);
    // Plain shares would put B 0.22 below A, and C 0.45.
    assert!(estimates.iter().all(|it| (it - estimates[0]).abs() < 0.08), "{estimates:?}");
}

#[test]
fn an_arm_that_fools_the_check_loses_its_place_once_outcomes_arrive() {
    with_arm_that_fools(None).assert_goes_first(A);
    assert!(with_arm_that_fools(Some(0.3)).explained(A, &[]).probability < 0.02);
}

#[test]
fn learning_from_grades_ignores_what_was_kept() {
    let mut operator = with_arm_that_fools(Some(0.3));
    operator.settings.policy.learn_from = LearnFrom::Grade;
    operator.assert_goes_first(A);
}

#[test]
fn an_arm_of_unknown_cost_does_not_look_cheap() {
    let mut operator = cheap_and_dear();
    operator.arms.push(C);
    operator.observe(200, &[Attempts { cost: None, kept: Some(1.0), ..attempts(C, 0.7) }]);
    assert_eq!(operator.explained(C, &[]).penalty, operator.explained(B, &[]).penalty);
}

#[test]
fn a_configured_cost_stands_in_until_one_is_measured() {
    let mut operator = cheap_and_dear();
    operator.arms.push(C);
    operator.settings.costs = [A, C].map(|arm| (arm.to_owned(), NonNegative(1.0))).into();
    assert_eq!([A, C].map(|arm| operator.explained(arm, &[]).penalty), [0.002, 0.02]);
}

#[test]
fn a_new_arm_is_tried_although_it_is_taken_to_be_dear() {
    let mut operator = cheap_and_dear();
    operator.arms.push(C);
    assert!(operator.explained(C, &[]).probability >= 0.25);
}

#[test]
fn each_context_has_its_own_first_arm() {
    let mut operator = Operator::new(&[A, B]);
    let within = |context, arm, passes| Attempts { context, ..attempts(arm, passes) };
    let kinds =
        [within("x", A, 0.9), within("x", B, 0.4), within("y", A, 0.4), within("y", B, 0.9)];
    operator.observe(60, &kinds);
    for (context, arm) in [("x", A), ("y", B)] {
        operator.context = Some(context);
        operator.assert_goes_first(arm);
    }
}

#[test]
fn a_new_context_borrows_from_the_others() {
    let mut operator = Operator::new(&[A, B]);
    operator.observe(60, &[attempts(A, 0.3), attempts(B, 0.9)]);
    operator.context = Some("new");
    operator.assert_goes_first(B);
}

#[test]
fn an_effort_has_its_own_verdicts() {
    let mut operator = Operator::new(&["h:a+low", "h:a+high"]);
    operator.observe(60, &[attempts("h:a+low", 0.3), attempts("h:a+high", 0.9)]);
    operator.assert_goes_first("h:a+high");
}

#[test]
fn an_arm_that_gets_worse_is_noticed() {
    let mut operator = Operator::new(&[A, B]);
    operator.observe(400, &[attempts(A, 0.85), attempts(B, 0.6)]);
    operator.observe(15, &[attempts(A, 0.1)]);
    operator.assert_goes_first(B);
    assert!(operator.explained(A, &[]).notes.iter().any(|note| note.contains("changed")));
}

#[test]
fn an_arm_that_gets_better_is_noticed() {
    let mut operator = Operator::new(&[A, B]);
    operator.observe(400, &[attempts(A, 0.2), attempts(B, 0.6)]);
    operator.observe(20, &[attempts(A, 0.95)]);
    operator.assert_goes_first(A);
}

#[test]
fn an_arm_that_begins_to_fool_the_check_is_noticed() {
    let mut operator = cheap_and_dear();
    operator.observe(20, &[Attempts { cost: Some(0.1), kept: Some(0.0), ..attempts(A, 0.7) }]);
    operator.assert_goes_first(B);
}

#[test]
fn a_fixed_harness_is_on_probation() {
    let mut operator = Operator::new(&[A, "fixed:m"]);
    operator.observe(100, &[attempts(A, 0.9), attempts("fixed:m", 0.1)]);
    operator.evidence.set_fixes([("fixed".to_owned(), 200)].into());
    assert!(operator.explained("fixed:m", &[]).probability >= 0.2);
}

#[test]
fn the_plain_kind_plans_without_looking_for_change() {
    let mut operator = Operator::new(&[A, B]);
    operator.settings.policy.kind = Kind::Plain;
    operator.observe(400, &[attempts(A, 0.85), attempts(B, 0.6)]);
    operator.observe(15, &[attempts(A, 0.1)]);
    operator.assert_goes_first(A);
}

#[test]
fn without_verdicts_a_first_attempt_is_picked_like_any_run() {
    let picks = |failed: Option<&[&str]>| {
        let mut operator = Operator::new(&[A, B, C]);
        let mut pick = |_| operator.ask(failed, false, &mut SamplerCache::default()).ok().unwrap();
        Vec::from_iter((0..20).map(&mut pick).map(|choice| choice.picks))
    };
    assert_eq!(picks(Some(&[])), picks(None));
}

#[test]
fn an_arm_that_failed_is_left_out_however_it_was_spelled() {
    for spelling in [A, "H:vendor/A", "h:a+high"] {
        assert_eq!(cheap_and_dear().choice(&[spelling]).candidates, [B], "{spelling}");
    }
}

#[test]
fn an_arm_goes_again_when_all_have_failed() {
    assert_eq!(cheap_and_dear().choice(&[A, B]).candidates, [A, B]);
}

#[test]
fn a_task_waits_for_an_untried_arm_that_is_soon_back() {
    let mut operator = cheap_and_dear();
    operator.cool_down(B, 1, false);
    assert!(matches!(operator.select(&[A]), Err(Refusal::NoneFree(_))));
}

#[test]
fn a_task_waits_for_an_untried_arm_in_a_full_account() {
    let mut operator = cheap_and_dear();
    operator.limit(B, 1);
    operator.running.push(B);
    assert!(matches!(operator.select(&[A]), Err(Refusal::AccountFull(..))));
}

#[test]
fn a_task_does_not_wait_for_an_arm_that_will_not_be_back_soon() {
    let obstacles: [fn(&mut Operator); 4] = [
        |operator| operator.cool_down(B, 300, false),
        |operator| operator.cool_down(B, 1, true),
        |operator| operator.limit(B, 0),
        |operator| {
            let disabled = vec![Disabled { bandit: Bandit::Harness, arm: B.into() }];
            let history = availability::History { disabled, ..Default::default() };
            operator.availability = Availability::new(history, &operator.settings);
        },
    ];
    for obstacle in obstacles {
        let mut operator = cheap_and_dear();
        obstacle(&mut operator);
        assert_eq!(operator.choice(&[A]).candidates, [A]);
    }
}

#[test]
fn a_task_does_not_wait_for_an_arm_that_is_not_worth_its_cost() {
    let mut operator = cheap_and_dear();
    operator.worth = 3.0;
    operator.cool_down(B, 1, false);
    assert!(matches!(operator.select(&[A]), Err(Refusal::NotWorthIt)));
}

#[test]
fn a_task_waits_for_a_cheap_arm_when_the_free_one_is_too_dear() {
    let mut operator = cheap_and_dear();
    operator.worth = 3.0;
    operator.cool_down(A, 1, false);
    assert!(matches!(operator.select(&[C]), Err(Refusal::NoneFree(_))));
}

#[test]
fn reported_probabilities_match_pick_frequencies() {
    const DRAWS: u32 = 4000;
    let mut operator = Operator::new(&[A, B, C, "h:new"]);
    operator.observe(10, &[attempts(A, 0.7), attempts(B, 0.6), attempts(C, 0.6)]);
    let mut cache = SamplerCache::default();
    for failed in [&[][..], &[A]] {
        let mut pick = |_| operator.ask(Some(failed), false, &mut cache).ok().unwrap().picks;
        let picks: Vec<_> = (0..DRAWS).flat_map(&mut pick).collect();
        for Explained { arm, probability, .. } in operator.choice(failed).explanation {
            let own = Vec::from_iter(picks.iter().filter(|pick| pick.arm == arm));
            assert!(own.iter().all(|pick| pick.probability == probability));
            let frequency = own.len() as f64 / f64::from(DRAWS);
            assert!((frequency - probability).abs() < 0.03, "{arm}: {frequency} for {probability}");
        }
    }
}

#[test]
fn a_restart_gives_the_same_plan() {
    let mut operator = cheap_and_dear();
    operator.observe(WINDOW as u32, &[Attempts { after: &[A], ..attempts(B, 0.3) }]);
    let old = operator.rows[0].clone();
    operator.rows[0].check = Some(Check::default());
    let revision = Change { step: 1, old: Some(old), new: Some(operator.rows[0].clone()) };
    operator.evidence.apply(&revision, &operator.settings.names);
    let beliefs = |operator: &mut Operator| {
        [A, B].map(|arm| operator.explained(arm, &[])).map(|it| (it.estimate, it.probability))
    };
    let before = beliefs(&mut operator);

    let latest = [A, B].map(|arm| {
        let own = operator.rows.iter().zip(1..).filter(|(row, _)| row.slot.arm == arm);
        let checks = own.map(|(row, step)| (step, String::new(), row.check.clone().unwrap()));
        let mut checks: Vec<_> = checks.collect();
        checks.drain(..checks.len().saturating_sub(WINDOW));
        Latest { bandit: Bandit::Harness, arm: arm.into(), rewards: vec![], kept: vec![], checks }
    });
    let totals = operator.rows.iter().map(|row| (row.slot.clone(), Totals::of(row, 1))).collect();
    let snapshot = Snapshot { totals, latest: latest.into(), ..Snapshot::default() };
    operator.evidence = Evidence::new(snapshot, &operator.settings.names);
    assert_eq!(beliefs(&mut operator), before);
}

#[test]
fn extreme_records_give_figures_that_are_chances() {
    let shares = [0.0, 1.0];
    for (first, second) in shares.into_iter().flat_map(|a| shares.map(|b| (a, b))) {
        for kept in [None, Some(0.0), Some(1.0)] {
            let mut operator = Operator::new(&[A, B]);
            operator.attempts = 20;
            let free =
                |arm, passes, after| Attempts { kept, cost: None, after, ..attempts(arm, passes) };
            operator.observe(100, &[free(A, first, &[]), free(B, second, &[A])]);
            for failed in [&[][..], &[A], &[A; 19]] {
                for it in operator.choice(failed).explanation {
                    let figures = [it.estimate, it.spread, it.draw, it.probability];
                    assert!(figures.iter().all(|figure| (0.0..=1.0).contains(figure)), "{it:?}");
                }
            }
        }
    }
}

/// B solves the easiest 70% of the tasks, C the easiest 30%, and A a random half.
#[test]
fn handing_over_solves_more_than_the_best_arm() {
    const TASKS: u32 = 150;
    let mut operator = Operator::new(&[A, B, C]);
    operator.attempts = 2;
    let mut solved = 0;
    for _ in 0..TASKS {
        let difficulty: f64 = operator.random.random();
        let mut failed = Vec::new();
        while failed.len() < operator.attempts {
            let choice = operator.ask(Some(&failed), false, &mut SamplerCache::default());
            let (arm, passed) = match &*choice.ok().unwrap().picks[0].arm {
                A => (A, operator.random.random_bool(0.5)),
                B => (B, difficulty < 0.7),
                _ => (C, difficulty < 0.3),
            };
            let failed_before = failed.iter().map(|&arm| arm.to_owned()).collect();
            operator.add(arm, "", Check { passed, failed_before, cost: Some(0.5), kept: None });
            if passed {
                solved += 1;
                break;
            }
            failed.push(arm);
        }
    }
    assert!(f64::from(solved) / f64::from(TASKS) > 0.77, "{solved}");
}
