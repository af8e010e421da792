//! `banditd metrics`, in Prometheus's text format.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;

use super::output::Output;
use super::timeout::within;
use crate::config::{Config, Places};
use crate::files::{self, Backup};
use crate::ledger::audit::AlarmKind;
use crate::policy::{Names, Posterior};
use crate::rpc::{Client, methods};
use crate::sessions::Status;
use crate::store::{self, Ledger, Store};
use crate::text::printable;

/// A daemon that takes longer to answer counts as down.
const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Arguments {
    /// Replace this file in one step, for a textfile collector, instead of printing
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let config = Config::load(places)?;
    let mut gauges = Gauges::default();
    gauges.daemon(backlog(places.socket.clone()));
    if let Some(store) = Store::open_if_present(&places.store)? {
        store.read(|ledger| {
            gauges.sessions(ledger)?;
            gauges.trust(ledger)?;
            gauges.posteriors(ledger, &config.names)
        })?;
    }
    match &arguments.output {
        Some(path) => publish(path, &(gauges.lines.join("\n") + "\n"))
            .with_context(|| format!("cannot write {}", path.display())),
        None => gauges.lines.iter().try_for_each(|line| out.line(line)),
    }
}

/// `None` if no daemon answers.
fn backlog(socket: PathBuf) -> Option<usize> {
    let status = within(TIMEOUT, move || Client::connect(&socket)?.call(&methods::Status {}));
    status.ok().map(|status| status.backlog)
}

/// A collector runs as another user, so anyone may read a new file. An old one keeps its mode.
fn publish(path: &Path, text: &str) -> anyhow::Result<()> {
    let old = files::content(path)?;
    files::replace(path, old.as_deref(), text, Backup::Skip)?;
    if old.is_none() {
        fs::set_permissions(path, Permissions::from_mode(0o644))?;
    }
    Ok(())
}

#[derive(Default)]
struct Gauges {
    lines: Vec<String>,
}

impl Gauges {
    fn daemon(&mut self, backlog: Option<usize>) {
        self.add("up", "Whether the daemon answers.", [], [([], u8::from(backlog.is_some()))]);
        let backlog = backlog.map(|backlog| ([], backlog));
        self.add("backlog", "Files and sessions that wait to be read or graded.", [], backlog);
    }

    fn sessions(&mut self, ledger: &Ledger<'_>) -> store::Result<()> {
        let counts = ledger.counts()?;
        let samples = counts.iter().flat_map(|(harness, counts)| {
            [
                (Status::Live, counts.live),
                (Status::Graded, counts.graded),
                (Status::Held, counts.held),
                (Status::Excluded, counts.excluded),
            ]
            .map(|(status, count)| ([harness.as_str(), status.name()], count))
        });
        self.add("sessions", "Sessions in the store.", ["harness", "status"], samples);
        Ok(())
    }

    fn trust(&mut self, ledger: &Ledger<'_>) -> store::Result<()> {
        let (coverage, epochs, alarms) =
            (ledger.coverage()?, ledger.epochs()?, ledger.open_alarms()?);
        self.add(
            "coverage_ratio",
            "The share of the present epoch's sessions that were read in full.",
            ["harness"],
            coverage.iter().map(|(harness, share)| ([harness.as_str()], share)),
        );
        let open = epochs.keys().flat_map(|harness| {
            AlarmKind::ALL.map(|kind| {
                let open =
                    alarms.iter().any(|alarm| alarm.harness == *harness && alarm.kind == kind);
                ([harness.as_str(), kind.name()], u8::from(open))
            })
        });
        self.add("alarm_open", "Whether an alarm is open.", ["harness", "kind"], open);
        let unrecognised = [([], ledger.unrecognised_logs()?.len())];
        self.add("unrecognised_logs", "Watched logs that no reader recognises.", [], unrecognised);
        let epochs = epochs.iter().map(|(harness, epoch)| ([harness.as_str()], epoch));
        self.add("epoch", "The present epoch, which rises with each fix.", ["harness"], epochs);
        Ok(())
    }

    fn posteriors(&mut self, ledger: &Ledger<'_>, names: &Names) -> store::Result<()> {
        let bandits = ledger.posteriors(names)?;
        let mut add = |name, help, figure: fn(&Posterior) -> f64| {
            let samples = bandits.iter().flat_map(|(bandit, arms)| {
                arms.iter().map(move |arm| ([bandit.as_str(), arm.arm.as_str()], figure(arm)))
            });
            self.add(name, help, ["bandit", "arm"], samples);
        };
        add("posterior_mean", "An arm's expected reward.", |arm| arm.mean);
        add("posterior_low", "The lower end of the mean's 95% interval.", |arm| arm.low);
        add("posterior_high", "The upper end of the mean's 95% interval.", |arm| arm.high);
        add("observations", "The rewards that an arm has had.", |arm| arm.observations as f64);
        Ok(())
    }

    fn add<'a, const N: usize>(
        &mut self,
        name: &str,
        help: &str,
        labels: [&str; N],
        samples: impl IntoIterator<Item = ([&'a str; N], impl std::fmt::Display)>,
    ) {
        self.lines.push(format!("# HELP banditd_{name} {help}"));
        self.lines.push(format!("# TYPE banditd_{name} gauge"));
        for (values, figure) in samples {
            let pairs = labels.iter().zip(values).map(|(label, value)| pair(label, value));
            self.lines.push(match N {
                0 => format!("banditd_{name} {figure}"),
                _ => format!("banditd_{name}{{{}}} {figure}", Vec::from_iter(pairs).join(",")),
            });
        }
    }
}

/// Control characters are spelled out, for a terminal's sake. Backslashes are doubled before that,
/// so that two names never become one series, which would make a collector drop the file.
fn pair(label: &str, value: &str) -> String {
    let spelled = printable(&value.replace('\\', r"\\")).into_owned();
    format!("{label}=\"{}\"", spelled.replace('\\', r"\\").replace('"', "\\\""))
}
