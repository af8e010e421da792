//! `banditd doctor`: checks the installation, and says how to mend what is wrong.

mod finding;
mod logs;
mod system;

use std::process::ExitCode;

use serde_json::json;

use super::output::Output;
use crate::config::{Config, Places};
use crate::text::count;
use finding::Finding;

pub fn run(places: &Places, out: &mut Output) -> anyhow::Result<ExitCode> {
    crate::pool::start(|| ())?;
    let (config, loaded) = configuration(places);
    let roots = config.roots()?;
    let (logs, folders) = logs::check(&roots, &config);
    let mut findings = vec![loaded];
    findings.extend(logs);
    findings.extend(lesson_folders(&config));
    findings.push(system::watch_limits(folders));
    findings.extend(system::daemon(places, &roots));
    findings.extend(system::store(places));
    findings.extend(system::judge(&config, places));

    let problems = findings.iter().filter(|finding| finding.is_problem()).count();
    if out.wants_json {
        out.json(&json!({ "ok": problems == 0, "checks": findings }))?;
    } else {
        findings.iter().flat_map(Finding::lines).try_for_each(|line| out.line(line))?;
        out.line("")?;
        out.line(format!("{} found", count(problems as u64, "problem")))?;
    }
    Ok(if problems == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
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

fn lesson_folders(config: &Config) -> impl Iterator<Item = Finding> {
    config.lessons.folders.iter().map(|folder| match folder.0.read_dir() {
        Ok(_) => Finding::ok("lessons", folder.0.display()),
        Err(error) => {
            let message = format!("{}: {error}", folder.0.display());
            Finding::problem("lessons", message, "correct `lessons.folders`")
        }
    })
}
