//! `banditd status` for a person: what needs attention first, then counts and folders.

use anstyle::{AnsiColor, Style};
use jiff::Timestamp;

use super::output::Output;
use super::table::Table;
use super::views::{View, show_alarms};
use crate::rpc::methods::{Overview, WatchState};
use crate::text::{count, relative};

/// More paths than this are only counted; `--json` has them all.
const PATHS_SHOWN: usize = 10;

impl View for Overview {
    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        let now = Timestamp::now();
        out.line(match self.started {
            Some(started) => format!(
                "banditd {}, started {}, backlog {}",
                self.version,
                relative(started, now),
                self.backlog
            ),
            None => "The daemon is not running.".to_owned(),
        })?;
        show_alarms(&self.alarms, out)?;
        for note in notes(self, now) {
            out.paragraph(0, &note, AnsiColor::Yellow.on_default())?;
        }
        out.line("")?;
        counts(self).print(out)?;
        if !self.watchers.is_empty() {
            out.line("")?;
            folders(self).print(out)?;
        }
        if let Some(judge) = &self.judge {
            let requests = count(judge.requests_today.into(), "request");
            let error = judge.last_error.iter().map(|error| format!("; last error: {error}"));
            out.line("")?;
            out.paragraph(
                0,
                &format!(
                    "judge: {} queued, {requests} today{}",
                    judge.queued,
                    String::from_iter(error)
                ),
                Style::new(),
            )?;
        }
        Ok(())
    }
}

fn notes(overview: &Overview, now: Timestamp) -> Vec<String> {
    let cooling = overview.cooldowns.iter().map(|cooldown| {
        format!("{} is cooling down, and free {}", cooldown.arm, relative(cooldown.until, now))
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
    cooling.chain(disabled).chain(paths).chain(more).collect()
}

fn counts(overview: &Overview) -> Table {
    let mut table =
        Table::new(&["HARNESS", ">EPOCH", ">LIVE", ">GRADED", ">COUNTED", ">HELD", ">EXCLUDED"]);
    for (harness, &epoch) in &overview.epochs {
        let of = overview.counts_by_harness.get(harness).copied().unwrap_or_default();
        let numbers = [epoch.into(), of.live, of.graded, of.counted, of.held, of.excluded];
        table.row(std::iter::once(harness.clone()).chain(numbers.map(|number| number.to_string())));
    }
    table
}

fn folders(overview: &Overview) -> Table {
    let home = std::env::home_dir().map(|home| format!("{}/", home.display()));
    let mut table = Table::new(&["HARNESS", "STATE", "+FOLDER"]);
    for watched in &overview.watchers {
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
