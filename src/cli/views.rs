//! How each method's reply is shown to a person.

use super::explain;
use super::output::{Output, complain};
use super::table::{Table, interval_bar};
use crate::ledger::audit::Alarm;
use crate::policy::Posterior;
use crate::rpc::methods::{
    ArmReport, Dismissed, Finished, Fixed, Pong, Selection, Switched, Synced,
};
use crate::sessions::{Record, Status};
use crate::store::{Entry, Score};
use crate::text::{count, percent, relative};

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

fn row(entry: &Entry) -> (&Record, bool) {
    (&entry.record, entry.record.status == Status::Graded && !entry.counted)
}

impl View for Vec<Entry> {
    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        if self.is_empty() {
            out.line("no sessions")
        } else {
            explain::table(self.iter().map(row), out)
        }
    }
}

impl View for Finished {
    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        self.mismatch.iter().for_each(|mismatch| complain(&mismatch.to_string()));
        explain::table([row(&self.entry)], out)
    }
}

const BAR_HEADING: &str = "0   95% INTERVAL   1";

fn posterior_cells(arm: &Posterior) -> [String; 3] {
    [
        arm.arm.clone(),
        format!("{:.2}", arm.mean),
        interval_bar(arm.low, arm.mean, arm.high, BAR_HEADING.len()),
    ]
}

impl View for Posterior {
    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        let mut table = Table::new(&["ARM", ">MEAN", BAR_HEADING, ">SEEN"]);
        table.row(posterior_cells(self).into_iter().chain([self.observations.to_string()]));
        table.print(out)
    }
}

impl View for Vec<ArmReport> {
    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        if self.is_empty() {
            return out.line("no arms yet: no session has counted");
        }
        let mut table = Table::new(&[
            "ARM",
            ">MEAN",
            BAR_HEADING,
            ">BEST",
            ">SEEN",
            ">PICKS",
            "?>EXPIRED",
            "?>ALPHA",
            "?>BETA",
            "+STATE",
        ]);
        for ArmReport { posterior, best, counts, standing } in self {
            let state = match standing.cooldown_until {
                Some(until) if !standing.disabled => {
                    format!("cooling down, free {}", relative(until, jiff::Timestamp::now()))
                }
                _ if standing.is_free() => String::new(),
                _ => standing.to_string(),
            };
            table.row(posterior_cells(posterior).into_iter().chain([
                percent(*best),
                posterior.observations.to_string(),
                counts.picks.to_string(),
                counts.expired.to_string(),
                format!("{:.1}", posterior.alpha),
                format!("{:.1}", posterior.beta),
                state,
            ]));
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
        show_alarms(self, out)
    }
}

pub fn show_alarms(alarms: &[Alarm], out: &mut Output) -> anyhow::Result<()> {
    alarms.iter().try_for_each(|alarm| {
        let opened = relative(alarm.opened, jiff::Timestamp::now());
        out.paragraph(
            0,
            &format!("{alarm} (opened {opened})"),
            anstyle::AnsiColor::Red.on_default(),
        )
    })
}

impl View for Dismissed {
    fn show(&self, out: &mut Output) -> anyhow::Result<()> {
        out.line(format!("dismissed; {} released", count(self.counted as u64, "held session")))
    }
}
