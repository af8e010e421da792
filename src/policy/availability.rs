//! Which arms can run now, whatever their quality: cooldowns, and arms turned off by hand. Pure.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Arm, Bandit, Candidate, Settings};
use crate::bounded::Span;
use crate::text::clock;

/// The `[cooldown]` table of the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BackOff {
    pub first: Span,
    pub longest: Span,
}

impl Default for BackOff {
    fn default() -> Self {
        Self { first: Span::seconds(5 * 60), longest: Span::seconds(6 * 3600) }
    }
}

impl BackOff {
    fn after(self, earlier_errors: u32) -> Duration {
        self.first.0.saturating_mul(2_u32.saturating_pow(earlier_errors)).min(self.longest.0)
    }
}

/// One provider error.
#[derive(Clone, Debug, PartialEq)]
pub struct Outage {
    pub arm: String,
    pub at: Timestamp,
    /// When the log says that the quota is back.
    pub reset: Option<Timestamp>,
}

/// What the store holds, with names as they came.
#[derive(Default)]
pub struct History {
    /// Oldest first.
    pub outages: Vec<Outage>,
    /// When each arm last ran well, or was enabled.
    pub recoveries: Vec<(String, Timestamp)>,
    pub disabled: Vec<Disabled>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Disabled {
    pub bandit: Bandit,
    pub arm: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cooldown {
    pub arm: String,
    pub until: Timestamp,
    /// Provider errors since the arm last ran well.
    pub errors: u32,
}

/// Whether one arm can be picked.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Standing {
    pub disabled: bool,
    pub cooldown_until: Option<Timestamp>,
}

impl Standing {
    pub fn is_free(self) -> bool {
        !self.disabled && self.cooldown_until.is_none()
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.disabled, self.cooldown_until.map(clock)) {
            (false, None) => write!(formatter, "free"),
            (true, None) => write!(formatter, "disabled"),
            (false, Some(until)) => write!(formatter, "cooling down until {until}"),
            (true, Some(until)) => write!(formatter, "disabled, and cooling down until {until}"),
        }
    }
}

/// Why there is nothing to pick.
pub struct NoneFree {
    /// When the first candidate is free, and its spelling. `None` if all are disabled.
    pub first: Option<(Timestamp, String)>,
    any_disabled: bool,
}

impl fmt::Display for NoneFree {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((until, arm)) = &self.first else {
            return write!(formatter, "all candidates are disabled; `enable` one");
        };
        let (or_disabled, until) =
            (if self.any_disabled { " or disabled" } else { "" }, clock(*until));
        write!(
            formatter,
            "all candidates are cooling down{or_disabled}; the first to be free is {arm}, at {until}"
        )
    }
}

#[derive(Default)]
pub struct Availability {
    cooldowns: BTreeMap<Arm, Cooldown>,
    disabled: BTreeMap<Bandit, BTreeSet<Arm>>,
}

impl Availability {
    pub fn new(history: History, Settings { names, cooldown: back_off, .. }: &Settings) -> Self {
        let mut recovered = BTreeMap::new();
        for (arm, at) in history.recoveries {
            let latest = recovered.entry(names.arm(&Bandit::Harness, &arm)).or_insert(at);
            *latest = at.max(*latest);
        }
        let mut availability = Self::default();
        for Outage { arm, at, reset } in history.outages {
            let arm = names.arm(&Bandit::Harness, &arm);
            if recovered.get(&arm).is_some_and(|&recovered| recovered > at) {
                continue;
            }
            let fresh = Cooldown { arm: arm.to_string(), until: at, errors: 0 };
            let cooldown = availability.cooldowns.entry(arm).or_insert(fresh);
            let backed_off =
                at.checked_add(back_off.after(cooldown.errors)).unwrap_or(Timestamp::MAX);
            cooldown.until =
                reset.filter(|&reset| reset > at).unwrap_or(backed_off.max(cooldown.until));
            cooldown.errors += 1;
        }
        for Disabled { bandit, arm } in history.disabled {
            let arm = names.arm(&bandit, &arm);
            availability.disabled.entry(bandit).or_default().insert(arm);
        }
        availability
    }

    pub fn standing(&self, bandit: &Bandit, arm: &Arm, now: Timestamp) -> Standing {
        let cooldown = self.cooldowns.get(arm).filter(|_| *bandit == Bandit::Harness);
        Standing {
            disabled: self.disabled.get(bandit).is_some_and(|arms| arms.contains(arm)),
            cooldown_until: cooldown.map(|cooldown| cooldown.until).filter(|&until| until > now),
        }
    }

    /// The candidates that are neither cooling down nor disabled.
    pub fn free(
        &self,
        bandit: &Bandit,
        mut candidates: Vec<Candidate>,
        now: Timestamp,
    ) -> Result<Vec<Candidate>, NoneFree> {
        let standing = |candidate: &Candidate| self.standing(bandit, &candidate.arm, now);
        let out: Vec<_> = candidates.extract_if(.., |arm| !standing(arm).is_free()).collect();
        if !candidates.is_empty() {
            return Ok(candidates);
        }
        let cooling = out.iter().filter(|arm| !standing(arm).disabled);
        let ends =
            cooling.filter_map(|arm| Some((standing(arm).cooldown_until?, arm.spelling.clone())));
        Err(NoneFree {
            first: ends.min(),
            any_disabled: out.iter().any(|arm| standing(arm).disabled),
        })
    }

    pub fn cooldowns(&self, now: Timestamp) -> Vec<Cooldown> {
        self.cooldowns.values().filter(|cooldown| cooldown.until > now).cloned().collect()
    }

    pub fn disabled(&self) -> Vec<Disabled> {
        let each = self.disabled.iter().flat_map(|(bandit, arms)| {
            arms.iter().map(|arm| Disabled { bandit: bandit.clone(), arm: arm.to_string() })
        });
        each.collect()
    }

    pub fn disabled_in(&self, bandit: &Bandit) -> BTreeSet<Arm> {
        self.disabled.get(bandit).cloned().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn minute(minute: i64) -> Timestamp {
        Timestamp::from_second(minute * 60).unwrap()
    }

    /// Errors are `(minute, reset)`. Spellings differ in case only.
    fn free_at(errors: &[(i64, Option<i64>)], recovered: i64) -> Option<i64> {
        let outage = |&(at, reset): &(i64, Option<i64>)| Outage {
            arm: "codex:Model".into(),
            at: minute(at),
            reset: reset.map(minute),
        };
        let history = History {
            outages: errors.iter().map(outage).collect(),
            recoveries: vec![("Codex:MODEL".into(), minute(recovered))],
            ..History::default()
        };
        let settings = Settings::default();
        let arm = settings.names.arm(&Bandit::Harness, "codex:model");
        let arms = Availability::new(history, &settings);
        let until = arms.standing(&Bandit::Harness, &arm, minute(0)).cooldown_until;
        until.map(|until| until.as_second() / 60)
    }

    #[test]
    fn the_wait_doubles_up_to_the_longest_and_starts_over_after_a_recovery() {
        let errors = [(10, None), (20, None), (30, None)];
        assert_eq!(free_at(&errors, 0), Some(50));
        assert_eq!(free_at(&errors, 25), Some(35));
        assert_eq!(free_at(&errors, 31), None);
        assert_eq!(free_at(&[(10, None); 100], 0), Some(370));
    }

    #[test]
    fn a_reset_time_rules_unless_it_had_passed() {
        assert_eq!(free_at(&[(10, Some(11))], 0), Some(11));
        assert_eq!(free_at(&[(10, Some(5000)), (20, None)], 0), Some(5000));
        assert_eq!(free_at(&[(10, Some(9))], 0), Some(15));
    }
}
