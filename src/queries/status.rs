//! The answer to `status`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::health::Health;
use crate::ledger::Alarm;
use crate::ledger::overview::{Counts, JudgeStatus};
use crate::policy::LearnFrom;
use crate::policy::accounts::Period;
use crate::policy::availability::{Cooldown, Disabled};
use crate::sessions::event::QuotaWindow;

#[derive(Serialize, Deserialize)]
pub struct Overview {
    pub version: String,
    /// Null when a command read the store because no daemon is running.
    pub started: Option<Timestamp>,
    pub health: Health,
    pub watchers: Vec<Watched>,
    /// Files and sessions that wait to be read or graded.
    pub backlog: usize,
    pub counts: Counts,
    pub counts_by_harness: BTreeMap<String, Counts>,
    pub epochs: BTreeMap<String, u32>,
    pub alarms: Vec<Alarm>,
    pub cooldowns: Vec<Cooldown>,
    pub disabled: Vec<Disabled>,
    /// A line for each arm that is charged an estimate.
    pub estimates: Vec<String>,
    /// What the daemon lacks for its judge or its `on_alarm` command.
    pub obstacles: Vec<String>,
    /// Null unless a judge is configured.
    pub judge: Option<JudgeStatus>,
    /// Logs in watched folders that no reader recognises.
    pub unrecognised: Vec<String>,
    /// Paths that cannot be read, with the cause.
    pub unreadable: BTreeMap<String, String>,
    pub accounts: BTreeMap<String, AccountStatus>,
    /// The attempts that have not ended, newest first.
    pub running: Vec<RunningAttempt>,
    /// By harness, as its latest log has them.
    pub quotas: BTreeMap<String, Vec<QuotaWindow>>,
    pub learn_from: LearnFrom,
    /// Those that must be fetched, with the number of outcomes that wait for each.
    pub stale_repositories: BTreeMap<String, u64>,
}

#[derive(Serialize, Deserialize)]
pub struct RunningAttempt {
    pub selection: u64,
    pub arm: String,
    pub started: Timestamp,
    /// These are known only if its caller sends a heartbeat, as `launch` does.
    pub session: Option<String>,
    pub lessons: Vec<String>,
    pub cost: Option<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct AccountStatus {
    pub running: usize,
    pub max_running: Option<usize>,
    /// Dollars in the last `period`.
    pub spent: f64,
    pub period: Period,
    pub budget: Option<f64>,
    pub cooldown_until: Option<Timestamp>,
    pub cooldown_reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Watched {
    pub harness: String,
    pub path: String,
    pub state: WatchState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WatchState {
    /// The folder does not exist, and is looked for every second.
    Missing,
    Watching,
    /// File events cannot be had for all of it, so it is scanned more often.
    Polling,
}
