//! What a pick really runs. A harness may resolve a name such as `opus`, or ignore an effort.

use std::collections::BTreeMap;
use std::time::Duration;

use super::arm::{Arm, Bandit};
use super::names::Names;

/// So many of a pick's latest runs vote on what it runs.
pub const VOTING_RUNS: u32 = 5;
/// Older runs do not vote, so that a pick which stood for a poor arm is tried again.
pub const VOTING_SPAN: Duration = Duration::from_hours(3 * 24);

/// The picks that run another arm than their names say.
#[derive(Clone, Debug, Default)]
pub struct Resolutions(BTreeMap<Arm, Arm>);

impl Resolutions {
    /// Takes pairs of a pick and the arm that ran, as they were spelled. One run proves nothing,
    /// since a harness may fall back to another model once.
    pub fn of(runs: &[(String, String)], names: &Names) -> Self {
        let mut by_pick = BTreeMap::<Arm, Vec<Arm>>::new();
        for (pick, ran) in runs {
            let [pick, ran] = [pick, ran].map(|arm| names.arm(&Bandit::Harness, arm));
            let ran = if pick.effort().is_some() { ran } else { ran.pooled() };
            by_pick.entry(pick).or_default().push(ran);
        }
        let resolve = |(pick, runs): (Arm, Vec<Arm>)| {
            let votes = |arm: &Arm| runs.iter().filter(|ran| *ran == arm).count();
            let usual = runs.iter().find(|ran| votes(ran) >= 2 && 2 * votes(ran) > runs.len())?;
            (*usual != pick).then(|| (pick, usual.clone()))
        };
        Self(by_pick.into_iter().filter_map(resolve).collect())
    }

    /// The arm whose evidence says how a pick will do.
    pub fn resolve<'a>(&'a self, pick: &'a Arm) -> &'a Arm {
        self.0.get(pick).unwrap_or(pick)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pick_stands_for_what_most_of_its_runs_were() {
        for (pick, runs, expected) in [
            ("h:opus", vec!["h:opus-4+high", "h:opus-4"], "h:opus-4"),
            ("h:m+high", vec!["h:m", "h:m"], "h:m"),
            ("h:m+high", vec!["h:m+medium", "h:m+medium"], "h:m+medium"),
            ("h:m", vec!["h:m+low", "h:m+low"], "h:m"),
            ("h:m", vec!["h:fallback"], "h:m"),
            ("h:m", vec!["h:m", "h:m", "h:fallback", "h:fallback"], "h:m"),
        ] {
            let pairs = Vec::from_iter(runs.iter().map(|&ran| (pick.to_owned(), ran.to_owned())));
            let names = Names::default();
            let arm = names.arm(&Bandit::Harness, pick);
            assert_eq!(
                Resolutions::of(&pairs, &names).resolve(&arm).as_str(),
                expected,
                "{runs:?}"
            );
        }
    }
}
