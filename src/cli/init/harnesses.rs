//! Finds the installed harnesses, and the models that they have lately run.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::cli::recent_logs::{RECENT, Survey, roots_of};
use crate::config::Config;
use crate::policy::{Arm, Bandit, Names};
use crate::sessions::harness::{self, Harness};
use crate::sessions::{Assessment, Ending, SessionReader};

/// Every arm costs some runs to try, so only each harness's most used models are proposed.
const MODELS_EACH: usize = 2;

#[derive(Serialize)]
pub struct Installed {
    pub harness: &'static str,
    /// As the logs spell them, the most used first.
    pub models: Vec<String>,
    /// The flags that let it work unattended. There are none if it needs no permission.
    pub permission: &'static [&'static str],
    #[serde(skip)]
    pub definition: &'static Harness,
}

pub fn installed(config: &Config) -> anyhow::Result<Vec<Installed>> {
    let roots = config.sessions.roots()?;
    let mut reader = SessionReader::new(&config.sessions);
    reader.sessions_per_file = Some(RECENT);
    let describe = |&definition: &&'static Harness| {
        let survey = Survey::of(definition, &roots_of(definition, &roots), &reader);
        Installed {
            harness: definition.name,
            models: most_used(&survey.sessions, config.names()),
            permission: definition.first_use.permission_flags,
            definition,
        }
    };
    Ok(harness::ALL.iter().filter(|it| crate::launch::is_installed(it)).map(describe).collect())
}

/// A model that the provider refused may not exist, and two spellings of one model are one arm.
fn most_used(sessions: &[Assessment], names: &Names) -> Vec<String> {
    let mut uses = BTreeMap::<Arm, (usize, &String)>::new();
    for record in sessions.iter().map(|it| &it.record) {
        if let Some((arm, model)) = record.raw_arm().zip(record.raw_model.as_ref())
            && record.ending != Ending::ProviderError
        {
            uses.entry(names.arm(&Bandit::Harness, &arm)).or_insert((0, model)).0 += 1;
        }
    }
    let mut uses = Vec::from_iter(uses.into_values());
    uses.sort_by_key(|&(sessions, _)| Reverse(sessions));
    uses.into_iter().take(MODELS_EACH).map(|(_, model)| model.clone()).collect()
}
