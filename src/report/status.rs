//! `banditd status` for a person: what needs attention first, then counts and folders.

use std::collections::BTreeSet;
use std::path::Path;

use anstyle::{AnsiColor, Style};
use jiff::Timestamp;

use super::screen::Screen;
use super::table::Table;
use crate::ledger::Alarm;
use crate::ledger::overview::JudgeStatus;
use crate::outcome::FETCH_COMMAND;
use crate::queries::health::Health;
use crate::queries::status::{Overview, RunningAttempt, WatchState};
use crate::util::text::{count, dollars, relative};

/// More paths than this are only counted; `--json` has them all.
const PATHS_SHOWN: usize = 10;
const ATTEMPTS_SHOWN: usize = 20;

/// Folders below `home` are shown from `~`. `installed` names the harnesses whose program is found.
pub fn overview(overview: &Overview, installed: &[&str], home: Option<&Path>, screen: &mut Screen) {
    screen.line(match overview.started {
        Some(started) => {
            let version = &overview.version;
            let started = relative(started, screen.now);
            format!("banditd {version}, started {started}, backlog {}", overview.backlog)
        }
        None => "The daemon is not running.".to_owned(),
    });
    health(&overview.health, screen);
    alarms(&overview.alarms, screen);
    for note in notes(overview, screen.now) {
        screen.paragraph(0, &note, AnsiColor::Yellow.on_default());
    }
    screen.line("");
    let present = present_harnesses(overview, installed);
    if present.is_empty() {
        screen.line("No harness is installed, and none has written a log.");
    } else {
        counts(overview, &present).show(screen);
    }
    running(&overview.running, screen);
    accounts(overview, screen);
    if overview.watchers.iter().any(|it| present.contains(&*it.harness)) {
        screen.line("");
        folders(overview, &present, home).show(screen);
    }
    if let Some(JudgeStatus { queued, requests_today, last_error }) = &overview.judge {
        let requests = count((*requests_today).into(), "request");
        let error =
            String::from_iter(last_error.iter().map(|error| format!("; last error: {error}")));
        screen.line("");
        screen.paragraph(
            0,
            &format!("judge: {queued} queued, {requests} today{error}"),
            Style::new(),
        );
    }
}

pub fn health(health: &Health, screen: &mut Screen) {
    for cause in health.problems.values() {
        screen.paragraph(0, &format!("UNHEALTHY: {cause}"), AnsiColor::Red.on_default());
    }
}

pub fn alarms(alarms: &[Alarm], screen: &mut Screen) {
    for alarm in alarms {
        let opened = relative(alarm.opened, screen.now);
        screen.paragraph(0, &format!("{alarm} (opened {opened})"), AnsiColor::Red.on_default());
    }
}

fn notes(overview: &Overview, now: Timestamp) -> Vec<String> {
    let cooling = overview.cooldowns.iter().map(|cooldown| {
        let why = cooldown.why.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
        format!("{} is cooling down, and free {}{why}", cooldown.arm, relative(cooldown.until, now))
    });
    let disabled = overview
        .disabled
        .iter()
        .map(|off| format!("{} is disabled in the bandit {}", off.arm, off.bandit));
    let unrecognised =
        overview.unrecognised.iter().map(|log| format!("no reader recognises {log}"));
    let unreadable =
        overview.unreadable.iter().map(|(path, cause)| format!("cannot read {path}: {cause}"));
    let more =
        (overview.unrecognised.len() + overview.unreadable.len()).saturating_sub(PATHS_SHOWN);
    let paths = unrecognised.chain(unreadable).take(PATHS_SHOWN);
    let more = (more > 0).then(|| format!("and {more} more, which --json lists"));
    let stale = overview.stale_repositories.iter().map(|(repository, &waiting)| {
        let waiting = count(waiting, "pending outcome");
        format!("{repository} needs a `{FETCH_COMMAND}`, for {waiting}")
    });
    let estimates = overview.estimates.iter().chain(&overview.obstacles).cloned();
    cooling.chain(disabled).chain(estimates).chain(paths).chain(more).chain(stale).collect()
}

/// A harness is here if its program, its folder or a session of it is.
fn present_harnesses<'a>(overview: &'a Overview, installed: &[&'a str]) -> BTreeSet<&'a str> {
    let folders = overview.watchers.iter().filter(|it| !matches!(it.state, WatchState::Missing));
    let with_sessions = overview.counts_by_harness.iter().filter(|(_, it)| it.all() > 0);
    let seen = folders.map(|it| &it.harness).chain(with_sessions.map(|(harness, _)| harness));
    seen.map(String::as_str).chain(installed.iter().copied()).collect()
}

fn counts(overview: &Overview, present: &BTreeSet<&str>) -> Table {
    let mut table =
        Table::new(&["HARNESS", ">EPOCH", ">LIVE", ">GRADED", ">COUNTED", ">HELD", ">EXCLUDED"]);
    for (harness, &epoch) in overview.epochs.iter().filter(|(it, _)| present.contains(it.as_str()))
    {
        let of = overview.counts_by_harness.get(harness).copied().unwrap_or_default();
        let numbers = [epoch.into(), of.live, of.graded, of.counted, of.held, of.excluded];
        table.row(std::iter::once(harness.clone()).chain(numbers.map(|number| number.to_string())));
    }
    table
}

fn running(attempts: &[RunningAttempt], screen: &mut Screen) {
    if attempts.is_empty() {
        return;
    }
    let mut table = Table::new(&["SELECTION", "+RUNNING", "?>STARTED", "~>COST", "~SESSION"]);
    for attempt in attempts.iter().take(ATTEMPTS_SHOWN) {
        table.row([
            attempt.selection.to_string(),
            attempt.arm.clone(),
            relative(attempt.started, screen.now),
            attempt.cost.map(dollars).unwrap_or_default(),
            attempt.session.clone().unwrap_or_default(),
        ]);
    }
    screen.line("");
    table.show(screen);
    if attempts.len() > ATTEMPTS_SHOWN {
        screen.line("and more, which --json lists");
    }
}

fn accounts(overview: &Overview, screen: &mut Screen) {
    let of = |limit: Option<String>| limit.map(|limit| format!(" of {limit}")).unwrap_or_default();
    let mut table = Table::new(&["ACCOUNT", ">RUNNING", ">SPENT", "IN", "+STATE"]);
    for (name, it) in &overview.accounts {
        let state = it.cooldown_until.map(|until| {
            format!(
                "free {}: {}",
                relative(until, screen.now),
                it.cooldown_reason.as_deref().unwrap_or_default()
            )
        });
        table.row([
            name.clone(),
            it.running.to_string() + &of(it.max_running.map(|most| most.to_string())),
            dollars(it.spent) + &of(it.budget.map(dollars)),
            count(it.period.days(), "day"),
            state.unwrap_or_default(),
        ]);
    }
    if !overview.accounts.is_empty() {
        screen.line("");
        table.show(screen);
    }
    for (harness, windows) in &overview.quotas {
        for window in windows {
            let resets = window.resets.map(|at| {
                format!(
                    "; it {} {}",
                    if at > screen.now { "resets" } else { "was reset" },
                    relative(at, screen.now)
                )
            });
            screen.line(format!("{harness} has used {window}{}", resets.unwrap_or_default()));
        }
    }
}

fn folders(overview: &Overview, present: &BTreeSet<&str>, home: Option<&Path>) -> Table {
    let home = home.map(|home| format!("{}/", home.display()));
    let mut table = Table::new(&["HARNESS", "STATE", "+FOLDER"]);
    for watched in overview.watchers.iter().filter(|it| present.contains(&*it.harness)) {
        let state = match watched.state {
            WatchState::Missing => "missing",
            WatchState::Watching => "watching",
            WatchState::Polling => "polling",
        };
        let below_home = home.as_ref().and_then(|home| watched.path.strip_prefix(home));
        let folder = below_home.map_or(watched.path.clone(), |below| format!("~/{below}"));
        table.row([watched.harness.clone(), state.to_owned(), folder]);
    }
    table
}
