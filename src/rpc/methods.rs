//! Each method's parameters and reply. The parameters double as the command's arguments.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use clap::Args;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::record::ListedSession;
pub use super::selecting::*;
use crate::ledger::imports::ImportResult;
use crate::ledger::{self, Alarm, Score};
use crate::policy::{Bandit, Explained, Pick, Posterior};
use crate::queries::arms::ArmSummary;
use crate::queries::status::Overview;
use crate::queries::tasks::ListedTask;
use crate::runs::AttemptLimit;
use crate::util::bounded::{Fraction, Name, NonNegative, Span};

pub trait Method: Serialize + DeserializeOwned {
    const NAME: &str;
    type Reply: Serialize + DeserializeOwned;
}

macro_rules! methods {
    ($($name:literal: $params:ty => $reply:ty,)*) => {
        $(impl Method for $params {
            const NAME: &str = $name;
            type Reply = $reply;
        })*

        #[cfg(any(test, feature = "fuzzing"))]
        pub const PARAMETER_CHECKS: &[fn(&serde_json::Value)] =
            &[$(check_parameters::<$params>),*];
    };
}

/// Parameters that are accepted mean the same when a client sends them on.
#[cfg(any(test, feature = "fuzzing"))]
fn check_parameters<M: Method>(params: &serde_json::Value) {
    let resend =
        |params| super::envelope::parse_params::<M>(params).map(|read| serde_json::json!(read));
    match resend(params.clone()) {
        Ok(sent) => assert_eq!(resend(sent.clone()).ok(), Some(sent), "{}", M::NAME),
        Err(error) => assert_eq!(error.code, -32602, "{}", M::NAME),
    }
}

methods! {
    "ping": Ping => Pong,
    "select": Select => Selection,
    "finish": Finish => Finished,
    "heartbeat": Heartbeat => Noted,
    "ended": Ended => Noted,
    "reward": Reward => Posterior,
    "outcome": Outcome => OutcomeReply,
    "arms": Arms => Vec<ArmSummary>,
    "disable": Disable => Switched,
    "enable": Enable => Switched,
    "sessions": Sessions => Vec<ListedSession>,
    "tasks": Tasks => Vec<ListedTask>,
    "sync": Sync => Synced,
    "import": Import => Imported,
    "fix": Fix => Fixed,
    "judge": Judge => Score,
    "override": Override => ListedSession,
    "alarms": Alarms => Vec<Alarm>,
    "dismiss": Dismiss => Dismissed,
    "status": Status => Overview,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoParams {}

#[derive(Args, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ping {}

#[derive(Args, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Import {
    /// A bandit-state.json or session-records.jsonl of gptme-sessions
    pub file: PathBuf,
    /// The bandit that takes the evidence [default: harness, for arms spelled harness:model]
    #[arg(long)]
    pub bandit: Option<Bandit>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Imported {
    /// The numbers are the file's, under canonical names.
    Evidence { bandit: Bandit, outcome: ImportResult, arms: usize, observations: i64 },
    History {
        sessions: usize,
        added: usize,
        scores: usize,
        /// Those that are no whole record.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        skipped_lines: Vec<usize>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Pong {
    pub version: String,
    pub store: String,
    #[serde(default)]
    pub health: crate::queries::health::Health,
}

#[derive(Args, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Select {
    /// The bandit to ask
    #[arg(long, default_value_t)]
    #[serde(default)]
    pub bandit: Bandit,
    /// The candidates [default: the configured arms, else those seen]
    #[arg(long, visible_alias = "arm", value_delimiter = ',', num_args = 1.., value_name = "ARM")]
    pub arms: Option<Vec<Name>>,
    /// How many distinct arms to pick
    #[arg(short, long)]
    pub k: Option<NonZeroUsize>,
    /// A label for the kind of work, such as `docs`; arms are learned apart for each
    #[arg(long)]
    pub context: Option<Name>,
    /// The same seed and evidence give the same picks
    #[arg(long)]
    pub seed: Option<u64>,
    /// The chance that each picked lesson is withheld [default: as configured]
    #[arg(long, value_name = "SHARE")]
    pub withhold: Option<Fraction>,
    /// Say why, on standard error
    #[arg(long)]
    #[serde(default)]
    pub explain: bool,
    /// Only say what would be picked, and record nothing
    #[arg(long)]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// Give up the picks' places if no heartbeat comes for this long
    #[arg(long, value_name = "DURATION")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lease: Option<Span>,
    /// The task that this is an attempt at
    #[arg(long, value_name = "KEY")]
    pub task: Option<Name>,
    /// How many of the task's attempts may fail their check [default: as configured, else 3]
    #[arg(long, value_name = "N")]
    pub attempts: Option<AttemptLimit>,
    /// What the task is worth if it is solved [default: as configured, else 50]
    #[arg(long, value_name = "DOLLARS")]
    pub worth: Option<NonNegative>,
    /// The repository under which `report` lists the task
    #[arg(long, value_name = "NAME")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<Name>,
    /// What the agent is to do. It titles a task, and only lessons that fit it are picked
    #[arg(id = "prompt_text", long = "prompt", value_name = "TEXT", allow_hyphen_values = true)]
    pub prompt: Option<String>,
    /// The harness that will run the prompt, for lessons that are meant only for some
    #[arg(long)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harness: Option<Name>,
}

#[derive(Serialize, Deserialize)]
pub struct Selection {
    pub id: u64,
    pub picks: Vec<Pick>,
    /// Lessons that were picked, and then left out at random so that their effect can be measured.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<String>,
    /// One line for each open alarm, and for anything else that the caller should know.
    pub warnings: Vec<String>,
    /// Every candidate, if `explain` was asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub explanation: Vec<Explained>,
    /// It is there if a task was named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt: Option<PlannedAttempt>,
}

#[derive(Serialize, Deserialize)]
pub struct PlannedAttempt {
    /// Counted from 1, among those that may fail their check.
    pub number: usize,
    pub limit: usize,
    /// The pick, and then the arms that are planned if it fails.
    pub chain: Vec<String>,
    /// The chance that the pick passes, once some arm has had a verdict.
    pub chance: Option<f64>,
    /// The pick's usual cost, in dollars.
    pub cost: Option<f64>,
}

#[derive(Args, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Finish {
    /// The run's log
    #[arg(long)]
    pub log: Option<PathBuf>,
    /// The run's session id
    #[arg(long)]
    pub session: Option<Name>,
    /// The selections that led to the run
    #[arg(long, value_delimiter = ',', value_name = "ID")]
    #[serde(default, deserialize_with = "selection_ids")]
    pub selection: Vec<SelectionId>,
    /// How to grade the run: a review category is graded more gently. It replaces the context
    #[arg(long)]
    pub category: Option<Name>,
    /// Lessons that the run was given, besides those that its log shows
    #[arg(long, visible_alias = "lesson", value_delimiter = ',', value_name = "LESSON")]
    #[serde(default)]
    pub lessons: Vec<Name>,
    /// Picked lessons that the run may not have got, which count only if its log shows them
    #[arg(long, value_name = "LESSON")]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unconfirmed: Vec<Name>,
    /// Your own score for the run, from 0 to 1, as a second opinion
    #[arg(long, value_name = "SCORE")]
    pub judge: Option<Fraction>,
    /// The run left no log, for this reason, such as timeout. Its arm cools down, unless it is interrupted or setup
    #[arg(long, requires = "selection", value_name = "REASON")]
    pub failure: Option<Name>,
    /// The harness was not told the effort that was picked, so that effort gets no credit
    #[arg(long)]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub effort_ignored: bool,
    /// What your check said of the run
    #[arg(long, value_name = "BOOL")]
    pub passed: Option<bool>,
    /// The branch that has the run's work
    #[arg(long)]
    pub branch: Option<Name>,
    /// The commit that you made of what the run left uncommitted
    #[arg(long, value_name = "HASH")]
    pub commit: Option<Name>,
}

impl Finish {
    /// `session` is an id, or the absolute path of a log.
    pub fn of(session: &str, selection: Vec<SelectionId>) -> Self {
        let finish = Self { selection, ..Self::default() };
        if session.starts_with('/') {
            Self { log: Some(session.into()), ..finish }
        } else {
            Self { session: Some(Name(session.to_owned())), ..finish }
        }
    }
}

#[derive(Args, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Heartbeat {
    /// The selections that led to the run
    #[arg(long, required = true, value_delimiter = ',', value_name = "ID")]
    #[serde(deserialize_with = "selection_ids")]
    pub selection: Vec<SelectionId>,
    /// The run's session id, or the absolute path of its log
    #[arg(long)]
    pub session: Option<Name>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ended {
    pub log: Option<PathBuf>,
    pub session: Option<Name>,
}

#[derive(Serialize, Deserialize)]
pub struct Noted {}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Judge {
    pub log: Option<PathBuf>,
    pub session: Option<Name>,
    pub score: Fraction,
    pub judge: Option<Name>,
    /// Tells apart versions of one judge's prompt.
    pub prompt: Option<Name>,
    pub reason: Option<String>,
}

#[derive(Args, Serialize, Deserialize)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("action").required(true))]
#[serde(deny_unknown_fields)]
pub struct Override {
    #[arg(skip)]
    pub log: Option<PathBuf>,
    #[arg(skip)]
    pub session: Option<Name>,
    /// Count a held session with the grade of what was read
    #[arg(long, group = "action")]
    #[serde(default)]
    pub accept: bool,
    /// Count it with this grade, from 0 to 1
    #[arg(long, group = "action")]
    pub grade: Option<Fraction>,
    /// Keep it from counting
    #[arg(long, group = "action")]
    #[serde(default)]
    pub exclude: bool,
    /// Why
    #[arg(long)]
    pub note: Name,
}

#[derive(Args, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Alarms {}

#[derive(Args, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dismiss {
    /// The alarm's number
    pub id: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Dismissed {
    /// How many held sessions count now.
    pub counted: usize,
}

#[derive(Args, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reward {
    /// The bandit to teach; it is created on first use
    #[arg(long, default_value_t)]
    #[serde(default)]
    pub bandit: Bandit,
    pub arm: Name,
    /// From 0 to 1
    #[arg(allow_negative_numbers = true)]
    pub reward: Fraction,
    /// A label for the kind of work, such as `docs`; arms are learned apart for each
    #[arg(long)]
    pub context: Option<Name>,
    /// A later reward with the same key replaces this one
    #[arg(long)]
    pub key: Option<Name>,
    /// The selection that led to the run, which this finishes
    #[arg(long, value_name = "ID")]
    pub selection: Option<SelectionId>,
    /// What your check said of the run
    #[arg(long, value_name = "BOOL")]
    pub passed: Option<bool>,
    /// What the run cost
    #[arg(long, value_name = "DOLLARS")]
    pub cost: Option<NonNegative>,
}

#[derive(Args, Serialize, Deserialize)]
#[group(skip)]
#[serde(deny_unknown_fields)]
pub struct Outcome {
    /// The run's log
    #[arg(long)]
    pub log: Option<PathBuf>,
    /// The run's session id
    #[arg(long)]
    pub session: Option<Name>,
    /// The key that a reward was given with
    #[arg(long)]
    pub key: Option<Name>,
    /// The share of its work that was kept, from 0 to 1
    #[arg(long, allow_negative_numbers = true)]
    pub kept: Fraction,
    /// The bandit of that reward
    #[arg(long, default_value_t)]
    #[serde(default)]
    pub bandit: Bandit,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum OutcomeReply {
    Session(Box<ListedSession>),
    Reward(Posterior),
}

#[derive(Args, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arms {
    /// The bandit to show
    #[arg(long, default_value_t)]
    #[serde(default)]
    pub bandit: Bandit,
    /// Only the evidence from this kind of work
    #[arg(long)]
    pub context: Option<Name>,
    /// Only the evidence since a time, a date, or a while ago such as 2h or 7d
    #[arg(long)]
    pub since: Option<Since>,
}

#[derive(Args, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sessions {
    /// Only this harness's sessions
    #[arg(long)]
    pub harness: Option<Name>,
    /// Only this arm's sessions
    #[arg(long)]
    pub arm: Option<Name>,
    /// Only sessions with this status
    #[arg(long)]
    pub status: Option<ledger::Status>,
    /// Only sessions active since a time, a date, or a while ago such as 2h or 7d
    #[arg(long)]
    pub since: Option<Since>,
    /// At most this many
    #[arg(long)]
    pub limit: Option<u32>,
}

#[derive(Args, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tasks {
    /// Only tasks begun since a time, a date, or a while ago such as 2h or 7d
    #[arg(long)]
    pub since: Option<Since>,
    /// Only those that were solved, or with false, those that were given up
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    pub solved: Option<bool>,
    /// At most this many
    #[arg(long)]
    pub limit: Option<u32>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Since(pub Timestamp);

impl FromStr for Since {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let local = || {
            let time: jiff::civil::DateTime = text.parse().ok()?;
            jiff::tz::TimeZone::system().to_timestamp(time).ok()
        };
        let ago = || Timestamp::now().checked_sub(text.parse::<Span>().ok()?.0).ok();
        let error =
            || format!("{text:?} is not a time, a date, or a while such as \"2h\" or \"7d\"");
        text.parse().ok().or_else(local).or_else(ago).map(Self).ok_or_else(error)
    }
}

impl TryFrom<String> for Since {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[derive(Args, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sync {}

#[derive(Serialize, Deserialize)]
pub struct Synced {
    /// Sessions that have changed and are not yet due.
    pub waiting: usize,
}

#[derive(Args, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fix {
    pub harness: Name,
    /// What was fixed
    #[arg(long)]
    pub note: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Fixed {
    pub epoch: u32,
}

#[derive(Args, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Status {}
