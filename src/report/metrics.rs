//! Metrics in Prometheus's text format.

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::ledger::{AlarmKind, Status};
use crate::queries::arms::ArmSummary;
use crate::queries::health::{Health, Part};
use crate::queries::metrics::StoredFigures;
use crate::util::text::printable;

/// `backlog` is `None` if no daemon answers, and `stored` where there is no store.
pub fn gauges(backlog: Option<usize>, health: &Health, stored: Option<&StoredFigures>) -> Gauges {
    let mut gauges = Gauges::default();
    gauges.daemon(backlog, health);
    if let Some(stored) = stored {
        gauges.sessions(stored);
        gauges.tasks(stored);
        gauges.trust(stored);
        gauges.posteriors(stored);
    }
    gauges
}

#[derive(Default)]
pub struct Gauges {
    lines: Vec<String>,
    /// The same, as `{name, labels, value}`.
    pub samples: Vec<Value>,
}

impl Gauges {
    pub fn text(&self) -> String {
        self.lines.join("\n") + "\n"
    }

    fn daemon(&mut self, backlog: Option<usize>, health: &Health) {
        self.add(
            "healthy",
            "Whether it keeps what it is told, and the fleet is working.",
            [],
            [([], u8::from(health.ok))],
        );
        let failing =
            Part::ALL.map(|part| ([part.name()], u8::from(health.problems.contains_key(&part))));
        self.add("failing", "Whether this part makes it unhealthy.", ["part"], failing);
        self.add("up", "Whether the daemon answers.", [], [([], u8::from(backlog.is_some()))]);
        let backlog = backlog.map(|backlog| ([], backlog));
        self.add("backlog", "Files and sessions that wait to be read or graded.", [], backlog);
    }

    fn sessions(&mut self, stored: &StoredFigures) {
        let counts = &stored.counts;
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
    }

    fn tasks(&mut self, stored: &StoredFigures) {
        let by_state = || stored.tasks.iter().map(|(state, totals)| ([state.name()], totals));
        let tasks = by_state().map(|(state, totals)| (state, totals.tasks));
        self.add("tasks", "Tasks in the store.", ["state"], tasks);
        let attempts = by_state().map(|(state, totals)| (state, totals.attempts));
        self.add("task_attempts", "The attempts of those tasks.", ["state"], attempts);
        // Adding and taking away leaves rounding errors, which could show as a negative cost.
        let dollars = by_state().map(|(state, it)| (state, (it.dollars.abs() * 1e6).round() / 1e6));
        self.add("task_dollars", "What those attempts cost.", ["state"], dollars);
    }

    fn trust(&mut self, stored: &StoredFigures) {
        let StoredFigures { coverage, epochs, alarms, .. } = stored;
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
        let unrecognised = [([], stored.unrecognised)];
        self.add("unrecognised_logs", "Watched logs that no reader recognises.", [], unrecognised);
        self.add(
            "stale_repositories",
            "Repositories that outcomes wait for a fetch of.",
            [],
            [([], stored.stale_repositories)],
        );
        let epochs = epochs.iter().map(|(harness, epoch)| ([harness.as_str()], epoch.number));
        self.add("epoch", "The present epoch, which rises with each fix.", ["harness"], epochs);
    }

    fn posteriors(&mut self, stored: &StoredFigures) {
        let bandits = &stored.posteriors;
        let mut add = |name, help, figure: fn(&ArmSummary) -> Option<f64>| {
            let samples = bandits.iter().flat_map(|(bandit, arms)| {
                arms.iter().filter_map(move |arm| {
                    Some(([bandit.as_str(), arm.posterior.arm.as_str()], figure(arm)?))
                })
            });
            self.add(name, help, ["bandit", "arm"], samples);
        };
        add("posterior_mean", "An arm's expected reward.", |arm| Some(arm.posterior.mean));
        add("posterior_low", "The lower end of the mean's 95% interval.", |arm| {
            Some(arm.posterior.low)
        });
        add("posterior_high", "The upper end of the mean's 95% interval.", |arm| {
            Some(arm.posterior.high)
        });
        add("observations", "The rewards that an arm has had.", |arm| {
            Some(arm.posterior.observations as f64)
        });
        add("outcomes", "The known outcomes that an arm has had.", |arm| {
            Some(arm.posterior.outcomes as f64)
        });
        add("kept_ratio", "The mean share of an arm's work that was kept.", |arm| {
            arm.posterior.kept
        });
        add("value", "The estimate that select maximises.", |arm| Some(arm.value));
    }

    fn add<'a, const N: usize>(
        &mut self,
        name: &str,
        help: &str,
        labels: [&str; N],
        samples: impl IntoIterator<Item = ([&'a str; N], impl std::fmt::Display + Serialize)>,
    ) {
        self.lines.push(format!("# HELP banditd_{name} {help}"));
        self.lines.push(format!("# TYPE banditd_{name} gauge"));
        for (values, figure) in samples {
            let named = Map::from_iter(
                labels.iter().zip(values).map(|(label, value)| ((*label).to_owned(), value.into())),
            );
            self.samples.push(
                json!({ "name": format!("banditd_{name}"), "labels": named, "value": figure }),
            );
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
