//! Gives Codex lessons as its developer instructions.

use super::config;
use crate::sessions::harness::instructions::{Delivery, Instructions};

const KEY: &str = "developer_instructions";

/// The setting has only one value, so it is left alone if the operator may have set it.
pub fn deliver(run: &Instructions<'_>) -> Option<Delivery> {
    let home = config::home(run.environment);
    let profiles = run.options.values(&["--profile", "-p"]).into_iter();
    let mut files = vec![config::SYSTEM_CONFIG.into(), home.join("config.toml")];
    files.extend(profiles.map(|profile| home.join(format!("{}.config.toml", profile.text))));
    files.extend(run.dir.ancestors().map(|folder| folder.join(config::PROJECT_CONFIG)));
    let is_set = files.iter().filter_map(|file| (run.read)(file)).any(|text| text.contains(KEY))
        || run.options.values(&["--config", "-c"]).iter().any(|value| value.text.contains(KEY));
    let option = format!("--config={KEY}={}", toml::Value::from(run.text()));
    (!is_set).then(|| Delivery { options: vec![option], ..Delivery::default() })
}
