//! What a period's runs cost and what was kept, against the period before.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;

use super::share::{MOSTLY_KEPT, Share};
use super::what_if::{Estimate, WhatIf};
use crate::ledger::{Entry, EntryState, Rules, Selected, Status};

#[derive(Clone, Copy, Default)]
struct Mean {
    count: u64,
    sum: f64,
}

impl Mean {
    fn add(&mut self, value: Option<f64>) {
        if let Some(value) = value {
            self.count += 1;
            self.sum += value;
        }
    }

    fn get(self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }
}

#[derive(Clone, Copy, Default)]
struct Sums {
    runs: u64,
    held: u64,
    excluded: u64,
    cost: Mean,
    grade: Mean,
    value: Mean,
    kept: Mean,
    kept_sessions: u64,
    /// Over the runs that have both a cost and a value: that cost, and how many were kept.
    valued_cost: f64,
    kept_with_cost: u64,
}

#[derive(Clone, Copy, Serialize)]
pub struct Figures {
    pub runs: u64,
    pub held: u64,
    pub excluded: u64,
    /// In dollars, of those that have one.
    pub cost: Option<f64>,
    pub runs_with_cost: u64,
    pub grade: Option<f64>,
    pub value: Option<f64>,
    pub outcomes: u64,
    pub kept: Option<f64>,
    /// Of the sessions whose outcome is known.
    pub kept_sessions: Option<Share>,
    pub cost_per_kept_session: Option<f64>,
}

#[derive(Serialize)]
pub struct Row {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arm: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    #[serde(flatten)]
    pub now: Figures,
    pub before: Figures,
}

#[derive(Serialize)]
pub struct Held {
    pub harness: String,
    pub why: String,
    pub sessions: u64,
}

#[derive(Serialize)]
pub struct Runs {
    pub total: Row,
    /// The most runs first.
    pub arms: Vec<Row>,
    /// By arm and context, for runs that have a context.
    pub contexts: Vec<Row>,
    pub held: Vec<Held>,
    /// Runs that left no session, by arm.
    pub failures: BTreeMap<String, u64>,
    pub what_if: Vec<Estimate>,
    /// The arms that `select` picked.
    #[serde(skip)]
    pub picked: BTreeSet<String>,
}

/// Takes the sessions and selections one at a time.
pub struct Tally<'a> {
    since: Timestamp,
    rules: Rules<'a>,
    /// By arm and context: this period, and the one before.
    sums: BTreeMap<(Option<String>, Option<String>), [Sums; 2]>,
    held: BTreeMap<(String, String), u64>,
    failures: BTreeMap<String, u64>,
    picked: BTreeSet<String>,
    by_grade: WhatIf,
    by_value: WhatIf,
}

impl<'a> Tally<'a> {
    pub fn new(since: Timestamp, rules: Rules<'a>) -> Self {
        Self {
            since,
            rules,
            sums: BTreeMap::new(),
            held: BTreeMap::new(),
            failures: BTreeMap::new(),
            picked: BTreeSet::new(),
            by_grade: WhatIf::default(),
            by_value: WhatIf::default(),
        }
    }

    pub fn add_session(&mut self, entry: &Entry) {
        if entry.is_live() {
            return;
        }
        let is_before = entry.record.ended < self.since;
        let value = self.value(entry);
        let arm = Some(
            entry.arm(&self.rules.policy.names).map_or(entry.record.harness.clone(), String::from),
        );
        let in_context = entry.labels.context.clone().map(|context| (arm.clone(), Some(context)));
        for key in [(None, None), (arm, None)].into_iter().chain(in_context) {
            self.sums.entry(key).or_default()[usize::from(is_before)].add(entry, value);
        }
        let work = entry.record.unread_examples.iter().find(|unread| unread.work);
        let why = match (&entry.state, work) {
            (EntryState::Unread(_), Some(unread)) => Some(format!("unread work: {}", unread.kind)),
            _ => entry.reason(),
        };
        if let Some(why) = why.filter(|_| entry.status() == Status::Held && !is_before) {
            *self.held.entry((entry.record.harness.clone(), why)).or_default() += 1;
        }
    }

    pub fn add_selection(&mut self, selected: &Selected, entry: Option<&Entry>) {
        let canonical =
            |arm: &String| String::from(self.rules.policy.names.arm(&selected.bandit, arm));
        let [(pick, chance)] = &selected.picks[..] else { return };
        let pick = canonical(pick);
        self.picked.insert(pick.clone());
        let candidates = Vec::from_iter(selected.candidates.iter().map(canonical));
        if selected.attempts.failure().is_some() {
            *self.failures.entry(pick.clone()).or_default() += 1;
        }
        let Some(entry) = entry.filter(|entry| entry.is_counted()) else { return };
        if let Some(grade) = entry.grade() {
            self.by_grade.add(&candidates, &pick, *chance, grade);
        }
        if let Some(value) = self.value(entry) {
            self.by_value.add(&candidates, &pick, *chance, value);
        }
    }

    /// Failed attempts and runs with nothing to keep wait for their deadline too, or they would
    /// outweigh the others.
    fn value(&self, entry: &Entry) -> Option<f64> {
        let is_due = self.rules.ledger.outcome.deadline(entry.record.ended) <= self.rules.now;
        let has_failed = entry.passed() == Some(false);
        entry
            .valued()
            .filter(|_| entry.status() == Status::Graded)
            .filter(|it| is_due || it.kept.is_some() && !has_failed)
            .map(|it| it.value)
    }

    pub fn conclude(mut self) -> Runs {
        let row = |((arm, context), [now, before]): (_, [Sums; 2])| Row {
            arm,
            context,
            now: now.figures(),
            before: before.figures(),
        };
        let total = row(((None, None), self.sums.remove(&(None, None)).unwrap_or_default()));
        let (mut arms, contexts): (Vec<_>, _) =
            self.sums.into_iter().map(row).partition(|row| row.context.is_none());
        arms.sort_by_key(|row| std::cmp::Reverse(row.now.runs));
        let held = self
            .held
            .into_iter()
            .map(|((harness, why), sessions)| Held { harness, why, sessions })
            .collect();
        let what_if =
            self.by_grade.estimates("grade").chain(self.by_value.estimates("value")).collect();
        Runs { picked: self.picked, total, arms, contexts, held, failures: self.failures, what_if }
    }
}

impl Sums {
    fn add(&mut self, entry: &Entry, value: Option<f64>) {
        let cost = entry.record.cost;
        let kept = value.and(entry.valued()).and_then(|valued| valued.kept);
        self.runs += 1;
        self.held += u64::from(entry.status() == Status::Held);
        self.excluded += u64::from(entry.status() == Status::Excluded);
        self.cost.add(cost);
        self.grade.add(entry.grade().filter(|_| entry.status() == Status::Graded));
        self.value.add(value);
        self.kept.add(kept);
        self.kept_sessions += u64::from(kept >= Some(MOSTLY_KEPT));
        if let Some(cost) = value.and(cost) {
            self.valued_cost += cost;
            self.kept_with_cost += u64::from(kept >= Some(MOSTLY_KEPT));
        }
    }

    fn figures(self) -> Figures {
        Figures {
            runs: self.runs,
            held: self.held,
            excluded: self.excluded,
            cost: self.cost.get().map(|_| self.cost.sum),
            runs_with_cost: self.cost.count,
            grade: self.grade.get(),
            value: self.value.get(),
            outcomes: self.kept.count,
            kept: self.kept.get(),
            kept_sessions: Share::new(self.kept_sessions, self.kept.count),
            cost_per_kept_session: (self.kept_with_cost > 0)
                .then(|| self.valued_cost / self.kept_with_cost as f64),
        }
    }
}
