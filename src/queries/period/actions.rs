//! The few things that an operator should do, each with its evidence.

use std::collections::BTreeMap;

use serde::Serialize;

use super::runs::{Row, Runs};
use super::share::Share;
use super::tasks;
use crate::ledger::Alarm;
use crate::outcome::FETCH_COMMAND;
use crate::policy::PlannedArm;
use crate::queries::arms::ArmSummary;
use crate::queries::lessons::Advice;
use crate::util::text::{count, percent};

const MOST_ACTIONS: usize = 5;
/// A check is weak once it is sure that more than this share of what passes is not kept.
const WEAK_CHECK: f64 = 0.15;
/// No arm is judged, and no advice given on a fleet without checks, from fewer runs.
const ENOUGH_RUNS: u64 = 10;
/// An arm is beaten if its chance of being the best is smaller.
const BEATEN: f64 = 0.01;
/// An arm whose runs cost less than this share of the best arm's may be there to save money.
const CHEAPER: f64 = 0.9;

#[derive(Debug, Serialize)]
pub struct Action {
    pub kind: Kind,
    /// The harness, repository, arm or lesson.
    pub subject: Option<String>,
    pub action: String,
    pub evidence: String,
}

/// The most pressing first: nothing can be learned until the first two are mended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    MendGrader,
    FetchRepository,
    StrengthenCheck,
    RetireLesson,
    DropArm,
    AddCheck,
}

pub struct Grounds<'a> {
    pub alarms: &'a [Alarm],
    /// How many outcomes wait for each.
    pub stale_repositories: &'a BTreeMap<String, u64>,
    pub runs: &'a Runs,
    pub tasks: &'a tasks::Tally,
    pub chain: &'a [PlannedArm],
    /// Best first.
    pub arms: &'a [ArmSummary],
    pub lessons: &'a Advice,
}

impl Grounds<'_> {
    /// Each kind gets a place before any gets a second, so that ten lessons hide no weak check.
    pub fn actions(&self) -> Vec<Action> {
        let kinds: [Vec<Action>; 6] = [
            self.alarms().collect(),
            self.fetches().collect(),
            self.weak_checks().collect(),
            self.harmful_lessons().collect(),
            self.arms_that_fail_checks().chain(self.arms_of_little_value()).collect(),
            self.missing_check().into_iter().collect(),
        ];
        let mut ranked = Vec::from_iter(kinds.into_iter().flat_map(|it| it.into_iter().zip(0..)));
        ranked.sort_by_key(|&(_, rank): &(Action, usize)| rank);
        let mut actions = Vec::from_iter(ranked.into_iter().take(MOST_ACTIONS).map(|it| it.0));
        actions.sort_by_key(|action| action.kind);
        actions
    }

    fn alarms(&self) -> impl Iterator<Item = Action> {
        self.alarms.iter().map(|alarm| Action {
            kind: Kind::MendGrader,
            subject: Some(alarm.harness.clone()),
            action: format!("Mend the grading of {}: start with `banditd audit`.", alarm.harness),
            evidence: format!("There is {alarm}."),
        })
    }

    fn fetches(&self) -> impl Iterator<Item = Action> {
        self.stale_repositories.iter().map(|(repository, &waiting)| Action {
            kind: Kind::FetchRepository,
            subject: Some(repository.clone()),
            action: format!("Fetch {repository} with `{FETCH_COMMAND}`."),
            evidence: format!("That holds up {}.", count(waiting, "outcome")),
        })
    }

    fn weak_checks(&self) -> impl Iterator<Item = Action> {
        let weak = self.tasks.not_kept().filter(|(_, it)| it.of >= ENOUGH_RUNS);
        weak.filter(|(_, it)| it.interval[0] > WEAK_CHECK).map(|(repository, not_kept)| Action {
            kind: Kind::StrengthenCheck,
            subject: repository.map(str::to_owned),
            action: format!(
                "Strengthen the check{}, or merge what passes sooner.",
                repository.map(|name| format!(" in {name}")).unwrap_or_default()
            ),
            evidence: format!("Of the work that passed, {} was not kept.", out_of(not_kept)),
        })
    }

    fn harmful_lessons(&self) -> impl Iterator<Item = Action> {
        self.lessons.retire.iter().map(|harmful| Action {
            kind: Kind::RetireLesson,
            subject: Some(harmful.lesson.clone()),
            action: format!("Retire the lesson {}.", harmful.lesson),
            evidence: format!(
                "The {} with it did worse than the {} that it fitted but was not given to. \
                 It adds about {} tokens.",
                count(harmful.with as u64, "run"),
                harmful.without,
                harmful.tokens
            ),
        })
    }

    /// A weak arm may pay by being cheap, or by solving what others fail. Then it is in the chain.
    fn arms_that_fail_checks(&self) -> impl Iterator<Item = Action> {
        let tried = || self.tasks.passed_first_attempts().filter(|(_, it)| it.of >= ENOUGH_RUNS);
        let best = tried().max_by(|a, b| a.1.interval[0].total_cmp(&b.1.interval[0]));
        tried().filter_map(move |(arm, passed)| {
            let (leader, to_beat) = best.filter(|(_, it)| passed.interval[1] < it.interval[0])?;
            let is_planned = self.chain.iter().any(|planned| planned.canonical == *arm);
            let evidence = format!(
                "It passed {} first attempts, against {} for {leader}, and is not in the chain.",
                out_of(passed),
                out_of(to_beat)
            );
            (!is_planned && self.is_in_use(arm.as_str())).then(|| drop_arm(arm.as_str(), evidence))
        })
    }

    /// Among the arms that run without a check.
    fn arms_of_little_value(&self) -> impl Iterator<Item = Action> {
        let mut arms = self.arms.iter().filter(|ArmSummary { posterior: it, .. }| {
            let is_checked =
                self.tasks.passed_first_attempts().any(|(arm, _)| arm.as_str() == it.arm);
            it.observations >= ENOUGH_RUNS as i64 && !is_checked && self.is_in_use(&it.arm)
        });
        let leader = arms.next();
        arms.filter(|it| it.best < BEATEN).filter_map(move |summary| {
            let leader = leader.filter(|leader| leader.best >= BEATEN)?;
            let (own, leaders) = (&summary.posterior, &leader.posterior);
            // An arm whose outcomes are unknown is only assumed to keep the usual share.
            let is_like_with_like = leaders.outcomes == 0 || own.outcomes >= ENOUGH_RUNS as i64;
            let is_shown_worse = is_like_with_like || own.high < leaders.low;
            let (arm, best) = (&own.arm, &leaders.arm);
            let costs = self.cost_of_run(arm).zip(self.cost_of_run(best));
            let is_cheaper = costs.is_some_and(|(own, leaders)| own < CHEAPER * leaders);
            let evidence = format!(
                "After {} runs its value is {:.2}, against {:.2} for {best}. \
                 Its chance of being the best is under {}.",
                own.observations,
                summary.value,
                leader.value,
                percent(BEATEN)
            );
            (is_shown_worse && !is_cheaper && !self.leads_in_a_context(arm))
                .then(|| drop_arm(arm, evidence))
        })
    }

    fn missing_check(&self) -> Option<Action> {
        let runs = self.runs.total.now.runs;
        (self.tasks.is_empty() && runs >= ENOUGH_RUNS).then(|| Action {
            kind: Kind::AddCheck,
            subject: None,
            action: "Check each attempt, with `banditd launch --check COMMAND`.".into(),
            evidence: format!(
                "None of {runs} runs was checked, so no failure got a second attempt."
            ),
        })
    }

    fn row(&self, arm: &str) -> Option<&Row> {
        self.runs.arms.iter().find(|row| row.arm.as_deref() == Some(arm))
    }

    fn is_in_use(&self, arm: &str) -> bool {
        let is_enabled = |it: &ArmSummary| it.posterior.arm == arm && !it.standing.disabled;
        let was_picked = self.runs.picked.contains(arm);
        was_picked && self.arms.iter().any(is_enabled)
    }

    fn cost_of_run(&self, arm: &str) -> Option<f64> {
        let figures = self.row(arm)?.now;
        Some(figures.cost? / figures.runs_with_cost as f64)
    }

    fn leads_in_a_context(&self, arm: &str) -> bool {
        let rows = &self.runs.contexts;
        let mut own = rows.iter().filter(|row| row.arm.as_deref() == Some(arm));
        own.any(|own| {
            !rows.iter().any(|it| it.context == own.context && it.now.grade > own.now.grade)
        })
    }
}

fn drop_arm(arm: &str, evidence: String) -> Action {
    let action = format!("Drop {arm} from the configured arms.");
    Action { kind: Kind::DropArm, subject: Some(arm.to_owned()), action, evidence }
}

fn out_of(share: Share) -> String {
    format!("{} of {}", share.count, share.of)
}
