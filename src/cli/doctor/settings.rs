//! Finds settings that can have no effect, and aliases that may be missing.

use std::collections::BTreeSet;
use std::path::Path;

use crate::config::Config;
use crate::policy::{Arm, Bandit, twins};
use crate::report::doctor::Finding;
use crate::sessions::{Prices, model};
use crate::util::program::Program;
use crate::util::text::quoted;

/// `stored` are the arms that the store has met, as they were spelled.
pub fn slips(config: &Config, stored: &[String]) -> Vec<Finding> {
    let mut slips = absent_places(config);
    slips.extend(unmatched_names(config, stored));
    slips.extend(
        config
            .on_alarm
            .iter()
            .filter_map(Program::missing)
            .map(|name| ("on_alarm".to_owned(), format!("cannot find the program {name}"))),
    );
    let finding = |(key, slip)| {
        Finding::problem("config", format!("`{key}`: {slip}"), "correct it, or remove it")
    };
    slips.into_iter().map(finding).chain(twins(config, stored)).collect()
}

fn twins(config: &Config, stored: &[String]) -> Vec<Finding> {
    let spellings =
        stored.iter().map(String::as_str).chain(config.policy.arms.iter().map(|it| &**it));
    let arms =
        Vec::from_iter(spellings.map(|raw| config.names().arm(&Bandit::Harness, raw).pooled()));
    let finding = |(model, plain)| {
        let alias = format!("{} = {}", quoted(model), quoted(plain));
        let advice = format!("if they are one model, add under [aliases]: {alias}");
        Finding::warning("arms", format!("{model} and {plain} look like twins; {advice}"))
    };
    twins::among(&arms).into_iter().map(finding).collect()
}

fn absent_places(config: &Config) -> Vec<(String, String)> {
    let watch = &config.sessions.watch;
    let filter = &config.sessions.filter;
    let watched = watch.values().flatten().map(|path| ("watch", &*path.0));
    let only = filter.only_dirs.iter().map(|path| ("filter.only_dirs", &*path.0));
    let skipped = filter.skip_dirs.iter().map(|path| ("filter.skip_dirs", &*path.0));
    let exported = config.exports.0.values().filter_map(|path| Some(("export", path.0.parent()?)));
    let absent =
        watched.chain(only).chain(skipped).chain(exported).filter(|(_, path)| !Path::exists(path));
    absent
        .map(|(key, path)| (key.to_owned(), format!("{} does not exist", path.display())))
        .collect()
}

fn unmatched_names(config: &Config, stored: &[String]) -> Vec<(String, String)> {
    let policy = &config.policy;
    let names = config.names();
    let spellings =
        || stored.iter().map(String::as_str).chain(policy.arms.iter().map(|arm| &**arm));
    let arms: BTreeSet<Arm> = spellings()
        .flat_map(|raw| Vec::from_iter(names.arm(&Bandit::Harness, raw).and_pooled()))
        .collect();
    let own_models =
        spellings().filter_map(|raw| Some(model::split_named_effort(raw.split_once(':')?.1).0));
    let models: BTreeSet<String> = own_models
        .map(model::canonical)
        .chain(Prices::built_in_models().map(model::canonical))
        .collect();

    let unmatched = |key: &str, name: &str| {
        (key.to_owned(), format!("{name:?} matches nothing that is configured or has run"))
    };
    let aliases = names.aliases.unused(&models).map(|name| unmatched("aliases", name));
    // Where callers name their own candidates, a new store knows of none.
    let can_tell = !arms.is_empty();
    let costs = policy
        .costs
        .keys()
        .filter(|raw| can_tell && !arms.contains(&names.arm(&Bandit::Harness, raw)));
    let spellings = policy.arms.iter().map(|arm| &**arm).chain(stored.iter().map(String::as_str));
    let accounts = policy
        .accounts
        .iter()
        .filter(|(_, account)| can_tell && !spellings.clone().any(|arm| account.has(arm, names)));
    aliases
        .chain(costs.map(|raw| unmatched("costs", raw)))
        .chain(accounts.map(|(name, _)| unmatched("accounts", name)))
        .collect()
}
