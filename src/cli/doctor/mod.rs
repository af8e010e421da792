//! `banditd doctor`: checks the installation, and says how to mend what is wrong.

mod launching;
mod logs;
mod outcomes;
mod settings;
mod system;

use std::process::ExitCode;

use super::output::Output;
use crate::config::{Config, Places};
use crate::queries::Queries;
use crate::report::doctor::{Checkup, Finding};
use crate::sessions::SessionReader;
use crate::store::Store;

pub fn run(mut places: Places, out: &mut Output) -> anyhow::Result<ExitCode> {
    crate::util::pool::start()?;
    let status = super::discover::status(&mut places);
    let places = &places;
    let (config, loaded) = configuration(places);
    let is_config_valid = Config::load(places).is_ok();
    let roots = config.sessions.roots()?;
    let (logs, folders) = logs::check(&roots, SessionReader::new(&config.sessions));
    let mut findings = vec![loaded];
    let stored = Store::open_to_read(&places.store)
        .and_then(|store| Ok(store.read(|store| store.raw_arms())?));
    let stored = stored.unwrap_or_default();
    findings.extend(settings::slips(&config, &stored));
    findings.extend(launching::commands(&config, &stored));
    findings.extend(logs);
    findings.extend(lesson_folders(&config));
    findings.extend(skipped_lessons(&config)?);
    findings.push(system::watch_limits(folders));
    let of_daemon =
        status.as_ref().ok().and_then(Option::as_ref).map(|status| status.health.clone());
    findings.extend(system::health(&super::health::assess(of_daemon, places), is_config_valid));
    let judge = system::judge(&config, places, status.as_ref().ok().and_then(Option::as_ref));
    findings.extend(system::daemon(status, places, &roots));
    findings.extend(system::store(places));
    findings.extend(outcomes::repositories(&config.ledger.outcome));
    findings.extend(arms(&config, places));
    findings.extend(judge);

    let checkup = Checkup::of(findings);
    out.present(&checkup, Checkup::show)?;
    Ok(if checkup.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A bad file gives the defaults, so that the other checks can go on.
fn configuration(places: &Places) -> (Config, Finding) {
    let path = places.config.display();
    match Config::load(places) {
        Ok(config) if places.config.exists() => (config, Finding::ok("config", path)),
        Ok(config) => (config, Finding::ok("config", format!("the defaults, with no {path}"))),
        Err(error) => {
            let remedy = "correct the file; config.example.toml explains every key. \
                          The checks below use the defaults";
            (Config::default(), Finding::problem("config", format!("{error:#}"), remedy))
        }
    }
}

fn arms(config: &Config, places: &Places) -> impl Iterator<Item = Finding> {
    // A store that cannot be read has a finding of its own.
    let store = Store::open_to_read(&places.store).ok();
    let warnings = store.and_then(|store| {
        store
            .read(|store| Queries::new(store, config.rules(jiff::Timestamp::now())).arm_warnings())
            .ok()
    });
    warnings.into_iter().flatten().map(|warning| Finding::warning("arms", warning))
}

fn skipped_lessons(config: &Config) -> anyhow::Result<impl Iterator<Item = Finding>> {
    let skipped = config.lesson_index()?.into_iter().flat_map(|index| index.skipped);
    Ok(skipped.map(|it| Finding::warning("lessons", format!("{} is skipped: {}", it.path, it.why))))
}

fn lesson_folders(config: &Config) -> impl Iterator<Item = Finding> {
    config.lessons.folders.iter().map(|folder| match folder.0.read_dir() {
        Ok(_) => Finding::ok("lessons", folder.0.display()),
        Err(error) => {
            let message = format!("{}: {error}", folder.0.display());
            Finding::problem("lessons", message, "correct `lessons.folders`")
        }
    })
}
