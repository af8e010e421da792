//! Accounts: arms that share a quota, a budget, and a limit on runs at once. Pure.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::arm::Bandit;
use super::names::{self, Names};
use crate::util::bounded::{Fraction, Name, NonNegative};

/// A run whose caller sends no heartbeat counts towards a budget for at most this long.
pub const UNDER_WAY_FOR: Duration = Duration::from_hours(1);

/// What a budget is for. It always ends now, and is no part of the calendar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    #[default]
    Day,
    Week,
    Month,
}

impl Period {
    pub fn span(self) -> Duration {
        Duration::from_hours(24 * self.days())
    }

    pub fn days(self) -> u64 {
        match self {
            Self::Day => 1,
            Self::Week => 7,
            Self::Month => 30,
        }
    }

    pub(super) fn includes(self, time: Timestamp, now: Timestamp) -> bool {
        time.checked_add(self.span()).is_ok_and(|end| end > now)
    }
}

/// What keeps an account from starting one more run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    MaxRunning,
    /// The runs under way are expected to spend what is left of it.
    Budget,
}

/// One `[accounts.NAME]` table of the configuration.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Account {
    /// In these, `*` stands for any text.
    pub arms: Vec<Name>,
    pub max_running: Option<usize>,
    pub budget: Option<NonNegative>,
    #[serde(default)]
    pub period: Period,
    pub quota_share: Option<Fraction>,
}

impl Account {
    /// Whether it matters which of its runs are under way.
    pub fn limits_running(&self) -> bool {
        self.max_running.is_some() || self.budget.is_some()
    }

    /// `arm` is as it was spelled, since a canonical name has lost its provider.
    pub fn has(&self, arm: &str, names: &Names) -> bool {
        self.arms.iter().any(|pattern| {
            let model =
                WildMatch::new_case_insensitive(names.arm(&Bandit::Harness, pattern).as_str());
            names.arm(&Bandit::Harness, arm).and_pooled().any(|arm| model.matches(arm.as_str()))
                && has_provider_of(pattern, arm)
        })
    }
}

/// A pattern that names no provider fits every one.
fn has_provider_of(pattern: &str, arm: &str) -> bool {
    let Some(wanted) = provider(pattern) else { return true };
    let pattern = WildMatch::new_case_insensitive(&format!("{wanted}/*"));
    provider(arm).is_some_and(|own| pattern.matches(&format!("{own}/")))
}

/// The harness and what stands before the model, as in `gptme:openrouter/anthropic`.
pub(super) fn provider(arm: &str) -> Option<String> {
    let (harness, model) = arm.split_once(':')?;
    Some(format!("{}:{}", names::harness(harness), model.trim().rsplit_once('/')?.0))
}

/// What one session cost.
#[derive(Clone, Debug, PartialEq)]
pub struct Expense {
    /// The arm that ran, and the one that was picked for it, as they were spelled.
    pub arm: String,
    pub pick: Option<String>,
    pub ended: Timestamp,
    pub dollars: f64,
    pub is_estimate: bool,
    /// The parts of that sum that were spent long before its end, each with its time.
    pub earlier: Vec<(Timestamp, f64)>,
}

impl Expense {
    /// The dollars, by the time at which they were spent.
    pub(super) fn charges(&self) -> impl Iterator<Item = (Timestamp, f64)> {
        let earlier: f64 = self.earlier.iter().map(|(_, dollars)| dollars).sum();
        // The earlier parts are estimated from tokens, and may exceed a total that the harness gave.
        let scale = if earlier > self.dollars { self.dollars / earlier } else { 1.0 };
        let parts = self.earlier.iter().map(move |&(at, dollars)| (at, dollars * scale));
        parts.chain([(self.ended, (self.dollars - earlier).max(0.0))])
    }
}

/// When spending falls below the budget again. `charges` are newest first.
pub(super) fn exhausted_until(
    budget: f64,
    period: Period,
    charges: &[(Timestamp, f64)],
) -> Option<Timestamp> {
    let mut spent = 0.0;
    let last = charges.iter().find(|(_, dollars)| {
        spent += dollars;
        spent >= budget
    });
    if budget == 0.0 { Some(Timestamp::MAX) } else { last?.0.checked_add(period.span()).ok() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_fits_only_its_own_provider() {
        for (pattern, arm, fits) in [
            ("gptme:openrouter/*", "gptme:openrouter/qwen3", true),
            ("gptme:openrouter/*", "GPTme:OpenRouter/anthropic/claude-sonnet-4.6+high", true),
            ("gptme:openrouter/*", "gptme:local/llama", false),
            ("gptme:openrouter/*", "gptme:openrouter-eu/llama", false),
            ("gptme:openrouter/*", "gptme:llama", false),
            ("gptme:anthropic/*", "gptme:openrouter/anthropic/claude-sonnet-4.6", false),
            ("gptme:anthropic/claude-sonnet-4.6", "gptme:anthropic/claude-sonnet-4-6", true),
            ("*:openai/gpt-*", "pi:openai/gpt-5.5", true),
            ("gptme:*", "gptme:local/llama", true),
        ] {
            let account = Account { arms: vec![Name(pattern.into())], ..Account::default() };
            assert_eq!(account.has(arm, &Names::default()), fits, "{pattern} and {arm}");
        }
    }
}
