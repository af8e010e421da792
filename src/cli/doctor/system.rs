//! Checks what the daemon needs in order to run: watches, socket, store and judge.

use std::fs;
use std::path::{Path, PathBuf};

use crate::config::{self, Config, Places};
use crate::judge::{Judge, Settings};
use crate::platform::files::{is_writable, watch_limit};
use crate::queries::health::{Health, Part};
use crate::queries::status::{Overview, WatchState};
use crate::report::doctor::Finding;
use crate::sessions::harness::Harness;
use crate::store::Store;
use crate::util::program::Program;
use crate::util::text::count;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const RAISE_WATCHES: &str = "`sudo sysctl fs.inotify.max_user_watches=524288`";
const RESTART: &str = "`systemctl --user restart banditd`";

pub fn watch_limits(folders: usize) -> Finding {
    if let Err(error) = notify::recommended_watcher(|_: notify::Result<notify::Event>| {}) {
        let remedy = "`sudo sysctl fs.inotify.max_user_instances=1024`";
        return Finding::problem("watches", format!("no file events: {error}"), remedy);
    }
    let Some(limit) = watch_limit() else { return Finding::absent("watches", "no limit is known") };
    let message = format!("{}, and a limit of {limit}", count(folders as u64, "folder"));
    if folders > limit {
        return Finding::problem("watches", message, RAISE_WATCHES);
    }
    Finding::ok("watches", message)
}

/// Reports the failing parts, except those that another check reports.
pub fn health(health: &Health, is_config_valid: bool) -> Vec<Finding> {
    let finding = |(part, cause): (&Part, &String)| {
        let remedy = match part {
            Part::Config if is_config_valid => "`systemctl --user reload banditd`",
            Part::Daemon | Part::Config => return None,
            Part::Store => "mend the cause; if the store was replaced, restart the daemon",
            Part::Disk => "free some room; the daemon then catches up by itself",
            Part::Logs => "let the daemon read them, or move them; `banditd status` lists them",
            Part::Jobs => "report this bug with the daemon's log; the job is tried again by itself",
            Part::Arms | Part::Capacity | Part::Tasks | Part::Outcomes => {
                "do as it says; this then clears by itself"
            }
        };
        Some(Finding::problem("health", cause, remedy))
    };
    health.problems.iter().filter_map(finding).collect()
}

pub fn daemon(
    status: anyhow::Result<Option<Overview>>,
    places: &Places,
    roots: &[(&Harness, PathBuf)],
) -> Vec<Finding> {
    let shown = places.socket.display();
    match status {
        Ok(Some(overview)) => {
            let answers = format!("banditd {} answers at {shown}", overview.version);
            let socket = if overview.version == VERSION {
                Finding::ok("socket", answers)
            } else {
                Finding::problem("socket", format!("{answers}; this is {VERSION}"), RESTART)
            };
            let mut findings = vec![socket];
            findings.extend(
                roots.iter().filter_map(|(harness, root)| watching(&overview, harness, root)),
            );
            findings
        }
        Ok(None) => {
            let remedy = "`banditd service install`, or `banditd run`";
            vec![Finding::problem("socket", format!("no daemon answers at {shown}"), remedy)]
        }
        Err(error) => vec![Finding::problem("socket", format!("{shown}: {error:#}"), RESTART)],
    }
}

/// Checks that the daemon watches `root`, since its environment may differ from this shell's.
fn watching(overview: &Overview, harness: &Harness, root: &Path) -> Option<Finding> {
    let watched = overview.watchers.iter().find(|watched| root.starts_with(&watched.path));
    let (verb, remedy) = match watched.map(|watched| watched.state) {
        Some(WatchState::Polling) => ("has to poll", RAISE_WATCHES),
        None if root.exists() => {
            ("does not watch", "`banditd service install --force` from this shell, and restart it")
        }
        _ => return None,
    };
    Some(Finding::problem(harness.name, format!("the daemon {verb} {}", root.display()), remedy))
}

pub fn store(places: &Places) -> Vec<Finding> {
    let path = &places.store;
    let shown = places.store.display();
    let nearest = path.ancestors().find(|path| path.exists()).unwrap_or(path);
    if !is_writable(nearest) || (nearest != path && !nearest.is_dir()) {
        let message = format!("cannot write to {}", nearest.display());
        return vec![Finding::problem(
            "store",
            message,
            "let this user write there, or pass --store",
        )];
    }
    if nearest != path {
        return vec![Finding::absent("store", format!("the daemon will create {shown}"))];
    }
    examine(path).unwrap_or_else(|error| {
        let remedy = "unless that says otherwise, stop the daemon, and put a backup in the \
                      store's place or move it away";
        vec![Finding::problem("store", format!("{error:#}"), remedy)]
    })
}

fn examine(path: &Path) -> anyhow::Result<Vec<Finding>> {
    let store = Store::open_to_read(path)?;
    if let Some(problem) = store.read(|store| store.verify())?.problems.first() {
        anyhow::bail!("{} is damaged: {problem}", path.display());
    }
    let mut findings = vec![Finding::ok("store", path.display())];
    let alarms = store.read(|store| store.open_alarms())?;
    if alarms.is_empty() {
        findings.push(Finding::ok("alarms", "none is open"));
    }
    findings.extend(alarms.iter().map(|alarm| {
        let remedy = format!(
            "find the cause with `banditd audit`, then `banditd fix {}`; or `banditd dismiss {}`",
            alarm.harness, alarm.id
        );
        Finding::problem("alarms", alarm, remedy)
    }));
    findings.extend(super::outcomes::obstacles(&store)?);
    Ok(findings)
}

/// Checks the judge's key and program, without asking it anything.
pub fn judge(config: &Config, places: &Places, daemon: Option<&Overview>) -> Vec<Finding> {
    let remedy = "`banditd service install --force` from this shell, and the steps that it prints; \
                  keys go in ~/.config/banditd/judge.env";
    // A program that is missing here too has a finding of its own, with another remedy.
    let programs = config.on_alarm.iter().chain(config.judge.iter().filter_map(Settings::program));
    let missing = Vec::from_iter(programs.filter_map(Program::missing));
    let obstacles = daemon.iter().flat_map(|daemon| &daemon.obstacles);
    let obstacles = obstacles.filter(|it| !missing.iter().any(|name| it.contains(name)));
    let mut findings = Vec::from_iter(obstacles.map(|it| Finding::problem("service", it, remedy)));
    let Some(settings) = &config.judge else {
        findings.push(Finding::absent("judge", "none is configured"));
        return findings;
    };
    if let Some(error) = daemon.and_then(|it| it.judge.as_ref()?.last_error.as_ref()) {
        let message = format!("the daemon's last request failed: {error}");
        findings.push(Finding::problem(
            "judge",
            message,
            "see that the judge answers; its next score clears this",
        ));
    }
    if let Err(failure) = Judge::new(settings, &places.store)
        && !has_key_for_service(settings)
    {
        let remedy = match settings.key_variable() {
            Some(name) => format!("set {name}; for the service, in ~/.config/banditd/judge.env"),
            None => "put the key, and nothing else, in that file".to_owned(),
        };
        findings.push(Finding::problem("judge", failure, remedy));
    }
    if let Some(name) = settings.program().and_then(Program::missing) {
        let remedy = "install it, or give its full path in judge.command";
        findings.push(Finding::problem("judge", format!("cannot find the program {name}"), remedy));
    }
    if findings.is_empty() {
        findings.push(Finding::ok("judge", "nothing is missing; it was not asked anything"));
    }
    findings
}

/// Whether the file that the service's drop-in names sets the key's variable.
fn has_key_for_service(settings: &Settings) -> bool {
    let file = config::config_home().map(|folder| folder.join("banditd/judge.env"));
    let text = file.ok().and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default();
    let mut assignments = text.lines().filter_map(|line| line.split_once('='));
    assignments.any(|(name, key)| Some(name.trim()) == settings.key_variable() && !key.is_empty())
}
