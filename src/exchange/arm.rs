//! One arm of a state file, and how it is merged with its twins, which are other spellings of its
//! name.

use std::collections::BTreeSet;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use serde_json::Value;

use super::object::{Field, Object};
use super::python::{format_time, parse_time};
use crate::policy::Totals;

const ID_KEYS: [&str; 2] = ["arm_id", "lesson_path"];
const EVIDENCE_KEYS: [&str; 5] =
    ["alpha", "beta", "total_selections", "total_rewards", "last_updated"];
/// Verdict counts that gptme's lesson matcher reads from an arm.
const COUNTERS: [&str; 4] = ["helpful", "harmful", "false_positive", "noop"];
/// This limit is far above any real count, and small enough that no sum of counts overflows.
const LARGEST: f64 = 1e11;
const ROUNDING: f64 = 1e-9;

#[derive(Clone, Debug)]
pub struct Arm {
    fields: Object,
    pub evidence: Evidence,
}

/// What an arm holds beyond its prior. With decay, `successes` and `failures` add up to less than
/// `selections`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Evidence {
    pub successes: f64,
    pub failures: f64,
    pub selections: i64,
    pub rewards: i64,
}

impl std::iter::Sum for Evidence {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            successes: a.successes + b.successes,
            failures: a.failures + b.failures,
            selections: a.selections.saturating_add(b.selections),
            rewards: a.rewards.saturating_add(b.rewards),
        })
    }
}

impl Evidence {
    /// Subtracts as much of `wanted` as this evidence has, and returns what was subtracted.
    pub fn take(&mut self, wanted: Self) -> Self {
        let rewards = wanted.rewards.min(self.rewards);
        let others = (wanted.selections - wanted.rewards).min(self.selections - self.rewards);
        let taken = Self {
            successes: wanted.successes.min(self.successes),
            failures: wanted.failures.min(self.failures),
            selections: rewards + others,
            rewards,
        };
        self.successes -= taken.successes;
        self.failures -= taken.failures;
        self.selections -= taken.selections;
        self.rewards -= taken.rewards;
        taken
    }

    pub fn totals(self) -> Totals {
        let weight = self.successes + self.failures;
        Totals::imported(self.selections, self.rewards, self.successes, weight)
    }
}

impl Arm {
    /// Creates an arm with exactly the keys that gptme-sessions' loader accepts.
    pub fn new(name: &str, totals: Totals, updated: Option<Timestamp>) -> Self {
        let evidence = Evidence {
            successes: totals.alpha() - 1.0,
            failures: totals.beta() - 1.0,
            selections: totals.observations,
            rewards: totals.rewarded,
        };
        let mut arm = Self { fields: Object::default(), evidence };
        arm.fields.put("arm_id", name);
        arm.write_evidence();
        arm.fields.put("last_updated", updated.map(format_time).unwrap_or_default());
        arm
    }

    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let fields = Object::parse(text)?;
        let evidence = Evidence {
            successes: above_prior(&fields, "alpha")?,
            failures: above_prior(&fields, "beta")?,
            selections: count(&fields, "total_selections")?,
            rewards: count(&fields, "total_rewards")?,
        };
        let Evidence { selections, rewards, .. } = evidence;
        ensure!(
            rewards <= selections,
            "total_rewards is {rewards}, but total_selections is only {selections}"
        );
        Ok(Self { fields, evidence })
    }

    pub fn extras(&self) -> serde_json::Map<String, Value> {
        self.fields.other_than(&[&ID_KEYS[..], &EVIDENCE_KEYS].concat())
    }

    /// Adds fields that banditd does not use. A field that is there already is merged as
    /// `consolidate` would merge it.
    pub fn add_extras(&mut self, extras: &serde_json::Map<String, Value>) {
        for (key, value) in extras {
            self.absorb_extra(key, &Field::New(value.clone()));
        }
    }

    pub fn to_field(&self) -> Field {
        Field::Nested(self.fields.clone())
    }

    pub fn updated(&self) -> Option<Timestamp> {
        parse_time(&self.fields.read::<String>("last_updated")?)
    }

    /// Sets the name under whichever id key the arm already has. A second id key would make
    /// gptme-sessions drop the file.
    pub fn rename(&mut self, name: &str) {
        for key in ID_KEYS {
            if self.fields.get(key).is_some() {
                self.fields.put(key, name);
            }
        }
    }

    /// Adds the twins' evidence over this arm's prior. Returns the unknown keys on which they
    /// disagree, for which the first value stands.
    pub fn absorb(&mut self, twins: &[Self]) -> BTreeSet<String> {
        let mut disputed = BTreeSet::new();
        for twin in twins {
            self.evidence = [self.evidence, twin.evidence].into_iter().sum();
            self.write_evidence();
            if let Some(time) = twin.fields.get("last_updated")
                && twin.updated() > self.updated()
            {
                self.fields.set("last_updated", time.clone());
            }
            for (key, theirs) in twin.fields.iter() {
                let is_known = ID_KEYS.iter().chain(&EVIDENCE_KEYS).any(|known| known == key);
                if !is_known && !self.absorb_extra(key, theirs) {
                    disputed.insert(key.clone());
                }
            }
        }
        disputed
    }

    /// Merges one unused field of a twin. Returns false if the two values conflict.
    fn absorb_extra(&mut self, key: &str, theirs: &Field) -> bool {
        let Some(ours) = self.fields.get(key) else {
            self.fields.set(key, theirs.clone());
            return true;
        };
        let counts = ours.read::<u64>().zip(theirs.read::<u64>());
        let flags = ours.read::<bool>().zip(theirs.read::<bool>());
        match (counts, flags) {
            (Some((a, b)), _) if COUNTERS.contains(&key) => {
                self.fields.put(key, a.saturating_add(b));
            }
            (_, Some((a, b))) if key == "confounded" => self.fields.put(key, a || b),
            _ => return ours.read::<Value>() == theirs.read::<Value>(),
        }
        true
    }

    fn write_evidence(&mut self) {
        // Rounding to 13 digits makes a sum read 880.0 and not 879.9999999999999.
        let round_off = |number: f64| format!("{number:.12e}").parse().unwrap_or(number);
        self.fields.put("alpha", round_off(1.0 + self.evidence.successes));
        self.fields.put("beta", round_off(1.0 + self.evidence.failures));
        self.fields.put("total_selections", self.evidence.selections);
        self.fields.put("total_rewards", self.evidence.rewards);
    }
}

fn above_prior(fields: &Object, key: &str) -> anyhow::Result<f64> {
    let Some(field) = fields.get(key) else { return Ok(0.0) };
    let number = field.read::<f64>().filter(|number| (1.0 - ROUNDING..=LARGEST).contains(number));
    let number =
        number.with_context(|| format!("{key} is {field}, not a number from 1 to {LARGEST:e}"))?;
    Ok((number - 1.0).max(0.0))
}

pub(super) fn count(fields: &Object, key: &str) -> anyhow::Result<i64> {
    let Some(field) = fields.get(key) else { return Ok(0) };
    let is_count = |number: &f64| (0.0..=LARGEST).contains(number) && number.fract() == 0.0;
    let number = field
        .read()
        .filter(is_count)
        .with_context(|| format!("{key} is {field}, not a whole number from 0 to {LARGEST:e}"))?;
    Ok(number as i64)
}
