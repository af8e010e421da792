//! Finds arms that are probably one model under two names.

use std::collections::{BTreeMap, BTreeSet};

use super::arm::Arm;

/// Words that providers add to a name without making it another model.
const LABELS: [&str; 8] = ["1m", "beta", "exp", "internal", "latest", "preview", "thinking", "fp8"];

/// Pairs of a model and the plainer name that it probably has too, within one harness.
pub fn among<'a>(arms: impl IntoIterator<Item = &'a Arm>) -> BTreeSet<(&'a str, &'a str)> {
    let mut alike = BTreeMap::<_, BTreeSet<(usize, &str)>>::new();
    for arm in arms.into_iter().filter(|arm| arm.effort().is_none()) {
        if let Some((harness, model)) = arm.as_str().split_once(':') {
            alike.entry((harness, essence(model))).or_default().insert((model.len(), model));
        }
    }
    let mut twins = BTreeSet::new();
    for mut models in alike.into_values() {
        if let Some((_, plainest)) = models.pop_first() {
            twins.extend(models.into_iter().map(|(_, model)| (model, plainest)));
        }
    }
    twins
}

/// A name's words in any order and its digits in theirs, without labels and dates such as `0528`.
fn essence(model: &str) -> (BTreeSet<&str>, String) {
    let is_date = |part: &str| part.len() == 4 && part.bytes().all(|byte| byte.is_ascii_digit());
    let parts = model.split(['-', '_', ':', ' ']).filter(|it| !LABELS.contains(it) && !is_date(it));
    let words = parts.clone().flat_map(|part| part.split(|it: char| !it.is_alphabetic()));
    let digits = parts.flat_map(|part| part.matches(char::is_numeric));
    (words.filter(|word| !word.is_empty()).collect(), digits.collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::{Bandit, Names};

    #[test]
    fn twins_differ_in_spelling_and_labels_but_not_in_version_or_size() {
        for (other, plain, is_twin) in [
            ("h:gemini-3-pro-preview", "h:gemini-3-pro", true),
            ("h:gpt-5-5", "h:gpt5.5", true),
            ("h:deepseek-r1-0528", "h:deepseek-r1", true),
            ("h:gpt-5.4", "h:gpt-4.5", false),
            ("h:gpt-5.4-mini", "h:gpt-5.4", false),
            ("a:gemini-3-pro-preview", "b:gemini-3-pro", false),
        ] {
            let arms = [other, plain].map(|arm| Names::default().arm(&Bandit::Harness, arm));
            let expected = is_twin.then_some((&other[2..], &plain[2..]));
            assert_eq!(among(&arms).pop_first(), expected, "{other}");
        }
    }
}
