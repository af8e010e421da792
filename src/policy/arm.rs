//! The names of bandits and arms.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::util::bounded::Name;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Name", into = "String")]
pub enum Bandit {
    /// Its arms are `<harness>:<model>`.
    #[default]
    Harness,
    Lessons,
    /// A caller's own, whose arms are taken as given.
    Own(String),
}

impl Bandit {
    pub fn named(name: &str) -> Self {
        let built_in = [Self::Harness, Self::Lessons].into_iter().find(|it| it.name() == name);
        built_in.unwrap_or_else(|| Self::Own(name.to_owned()))
    }

    /// The value of a run whose work was all thrown away.
    pub fn floor(&self) -> f64 {
        if matches!(self, Self::Own(_)) { 0.0 } else { 0.25 }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Harness => "harness",
            Self::Lessons => "lessons",
            Self::Own(name) => name,
        }
    }
}

impl From<Name> for Bandit {
    fn from(name: Name) -> Self {
        Self::named(&name)
    }
}

impl From<Bandit> for String {
    fn from(bandit: Bandit) -> Self {
        bandit.name().to_owned()
    }
}

impl FromStr for Bandit {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        name.parse::<Name>().map(Self::from)
    }
}

impl fmt::Display for Bandit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// An arm's canonical name. Only [`Names`](super::Names) makes one, so a spelling from a log or a
/// caller can never stand in for it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arm {
    name: String,
    /// The length of the harness's name, in an arm of the harness bandit.
    harness: Option<usize>,
    /// The name ends in `+` and this.
    effort: Option<&'static str>,
}

impl Arm {
    pub(super) fn of_model(harness: &str, model: &str, effort: Option<&'static str>) -> Self {
        let name =
            [harness, ":", model, effort.map_or("", |_| "+"), effort.unwrap_or_default()].concat();
        Self { name, harness: Some(harness.len()), effort }
    }

    pub(super) fn plain(name: String) -> Self {
        Self { name, harness: None, effort: None }
    }

    pub fn effort(&self) -> Option<&'static str> {
        self.effort
    }

    /// The arm that pools all efforts.
    pub fn pooled(&self) -> Self {
        let end = self.name.len() - self.effort.map_or(0, |effort| effort.len() + 1);
        Self { name: self.name[..end].to_owned(), harness: self.harness, effort: None }
    }

    /// Itself, and the pooled arm if that is another.
    pub fn and_pooled(&self) -> impl Iterator<Item = Self> + use<> {
        [self.clone()].into_iter().chain(self.effort.map(|_| self.pooled()))
    }

    pub fn as_str(&self) -> &str {
        &self.name
    }

    pub fn harness(&self) -> Option<&str> {
        self.name.get(..self.harness?)
    }
}

impl From<Arm> for String {
    fn from(arm: Arm) -> Self {
        arm.name
    }
}

impl fmt::Display for Arm {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.name)
    }
}
