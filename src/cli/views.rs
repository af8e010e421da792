//! How each method's reply is shown to a person.

use super::explain;
use super::output::{Output, complain};
use super::table::Table;
use crate::audit::Alarm;
use crate::bandit::Posterior;
use crate::rpc::methods::{
    ArmReport, Dismissed, Finished, Fixed, Overview, Pong, Selection, Switched, Synced,
};
use crate::store::{Entry, Score};
use crate::text::{clock, count};

pub trait View {
    fn show(&self, out: &mut Output) -> anyhow::Result<()>;
}

impl View for Pong {
    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        out.line(format!("banditd {}", self.version))
    }
}

/// Only the arms, for `$(banditd select)`.
impl View for Selection {
    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        self.warnings.iter().for_each(|warning| complain(warning));
        if !self.explanation.is_empty() {
            explain::selection(&self.explanation, &mut Output::standard_error())?;
        }
        self.picks.iter().try_for_each(|pick| out.line(&pick.arm))
    }
}

impl View for Entry {
    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        explain::table([&self.record], out)?;
        if self.record.reason.is_none() && !self.counted {
            complain("not counted: the session ended before the store was created");
        }
        Ok(())
    }
}

impl View for Vec<Entry> {
    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        explain::table(self.iter().map(|entry| &entry.record), out)
    }
}

impl View for Finished {
    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        self.mismatch.iter().for_each(|mismatch| complain(&mismatch.to_string()));
        self.entry.show(out)
    }
}

const POSTERIOR_COLUMNS: [&str; 6] =
    ["ARM", ">MEAN", "95% INTERVAL", ">ALPHA", ">BETA", ">OBSERVED"];

fn posterior_cells(arm: &Posterior) -> [String; 6] {
    [
        arm.arm.clone(),
        format!("{:.3}", arm.mean),
        format!("{:.2} to {:.2}", arm.low, arm.high),
        format!("{:.2}", arm.alpha),
        format!("{:.2}", arm.beta),
        arm.observations.to_string(),
    ]
}

impl View for Posterior {
    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        let mut table = Table::new(&POSTERIOR_COLUMNS);
        table.row(posterior_cells(self));
        table.print(out)
    }
}

impl View for Vec<ArmReport> {
    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        let columns = [&POSTERIOR_COLUMNS[..], &[">PICKS", ">EXPIRED", "STATE"]].concat();
        let mut table = Table::new(&columns);
        for ArmReport { posterior, counts, standing } in self {
            let rest = [counts.picks.to_string(), counts.expired.to_string(), standing.to_string()];
            table.row(posterior_cells(posterior).into_iter().chain(rest));
        }
        table.print(out)
    }
}

impl View for Switched {
    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        out.line(format!("{} is {}", self.arm, self.standing))
    }
}

impl View for Synced {
    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        out.line(format!("up to date; {} not yet due", count(self.waiting as u64, "session")))
    }
}

impl View for Fixed {
    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        out.line(format!("opened epoch {}", self.epoch))
    }
}

impl View for Overview {
    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        out.line(format!(
            "banditd {}, running since {}, backlog {}",
            self.version,
            clock(self.started),
            self.backlog
        ))?;
        out.line("")?;
        let mut table = Table::new(&[
            "HARNESS",
            ">EPOCH",
            ">LIVE",
            ">GRADED",
            ">COUNTED",
            ">HELD",
            ">EXCLUDED",
        ]);
        for (harness, &epoch) in &self.epochs {
            let counts = self.counts_by_harness.get(harness).copied().unwrap_or_default();
            let numbers = [
                epoch.into(),
                counts.live,
                counts.graded,
                counts.counted,
                counts.held,
                counts.excluded,
            ];
            table.row(
                std::iter::once(harness.clone()).chain(numbers.map(|number| number.to_string())),
            );
        }
        table.print(out)?;
        out.line("")?;
        let mut table = Table::new(&["HARNESS", "STATE", "FOLDER"]);
        for watched in &self.watchers {
            let state = format!("{:?}", watched.state).to_lowercase();
            table.row([watched.harness.clone(), state, watched.path.clone()]);
        }
        table.print(out)?;
        self.alarms.iter().try_for_each(|alarm| out.line(alarm.to_string()))?;
        self.cooldowns.iter().try_for_each(|cooldown| out.line(cooldown.to_string()))?;
        for disabled in &self.disabled {
            out.line(format!("{} is disabled in the bandit {}", disabled.arm, disabled.bandit))?;
        }
        if let Some(judge) = &self.judge {
            let requests = count(judge.requests_today.into(), "request");
            let error = judge.last_error.as_ref().map(|error| format!("; last error: {error}"));
            out.line(format!(
                "judge: {} queued, {requests} today{}",
                judge.queued,
                error.unwrap_or_default()
            ))?;
        }
        self.unrecognised
            .iter()
            .try_for_each(|log| out.line(format!("no reader recognises {log}")))?;
        self.unreadable
            .iter()
            .try_for_each(|(path, cause)| out.line(format!("cannot read {path}: {cause}")))
    }
}

impl View for Score {
    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        let reason = self.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        out.line(format!("{:.2} from {}{reason}", self.score, self.judge))
    }
}

impl View for Vec<Alarm> {
    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        if self.is_empty() {
            complain("no alarm is open");
        }
        self.iter().try_for_each(|alarm| out.line(alarm.to_string()))
    }
}

impl View for Dismissed {
    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        out.line(format!("dismissed; {} released", count(self.counted as u64, "held session")))
    }
}
