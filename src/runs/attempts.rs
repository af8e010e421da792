//! The state machine of an attempt. The store keeps attempts as JSON, so a new field needs a
//! default.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::sessions::SessionKey;

/// The reason by which a caller says that the operator stopped a run.
const INTERRUPTED: &str = "interrupted";
/// The reason by which a caller says that the check or the set-up could not be started.
const SETUP: &str = "setup";

/// What one selection led to. Each arm that it picked makes one attempt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Attempts {
    pub all: Vec<Attempt>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempt {
    /// The harness arm, as it was spelled. A selection from another bandit has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arm: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lessons: Vec<String>,
    #[serde(with = "jiff::fmt::serde::timestamp::microsecond::required")]
    pub started: Timestamp,
    /// Its caller promised a heartbeat at least this often.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease: Option<Duration>,
    /// The session id or the log that its heartbeat named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub named_session: Option<String>,
    /// The session that `finish` linked it to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionKey>,
    /// In dollars, so far.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// What its check said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passed: Option<bool>,
    /// Where its work is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// `None` while it is running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// It left a session or a reward, which speaks for itself.
    Finished,
    /// It left nothing to grade, for this reason. Its arm cools down.
    Failed(String),
    /// The operator stopped it, which says nothing of its arm.
    Interrupted,
    /// Its check or its set-up could not be started, which says nothing of its arm.
    SetupFailed,
    /// Its caller's heartbeat stopped, which says nothing of its arm either.
    Abandoned,
    /// Its caller promised no heartbeat, and never said how it ended.
    Expired,
}

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// The caller is still there.
    Heartbeat {
        session: Option<&'a str>,
        lessons: &'a [String],
    },
    /// One run is over, and left this session. `arm` is the pick that it ran, if that is known.
    Finished {
        session: &'a SessionKey,
        arm: Option<&'a str>,
        cost: Option<f64>,
    },
    /// One run is over, and the caller gave its reward.
    Rewarded {
        arm: Option<&'a str>,
        cost: Option<f64>,
    },
    /// The caller says what a lone attempt's check said, and where its work is.
    Checked {
        passed: Option<bool>,
        branch: Option<&'a str>,
    },
    /// One run is over, and the caller says how it ended.
    Stopped(&'a Ending),
    LeaseRanOut,
    /// The clock shows `now`. Attempts that started no later than `overdue` have expired.
    TimeIs {
        now: Timestamp,
        overdue: Timestamp,
    },
}

/// Attempts that started no later than this are overdue at `now`.
pub fn overdue_before(expiry: Duration, now: Timestamp) -> Timestamp {
    now.checked_sub(expiry).unwrap_or(Timestamp::MIN)
}

impl Attempts {
    /// The attempts of the harness arms of one selection.
    pub fn for_arms(arms: Vec<String>, started: Timestamp, lease: Option<Duration>) -> Self {
        let attempt = |arm| Attempt { arm: Some(arm), started, lease, ..Attempt::default() };
        Self { all: arms.into_iter().map(attempt).collect() }
    }

    /// The one attempt of a selection from another bandit, whose picks all go to one run.
    pub fn without_arm(started: Timestamp, lease: Option<Duration>) -> Self {
        Self { all: vec![Attempt { started, lease, ..Attempt::default() }] }
    }

    pub fn is_open(&self) -> bool {
        self.running().next().is_some()
    }

    pub fn running(&self) -> impl Iterator<Item = &Attempt> {
        self.all.iter().filter(|attempt| attempt.ending.is_none())
    }

    /// The first session that it left.
    pub fn session(&self) -> Option<&SessionKey> {
        self.all.iter().find_map(|attempt| attempt.session.as_ref())
    }

    /// The first ending for which a caller gave a reason.
    pub fn failure(&self) -> Option<&Ending> {
        self.endings().find(|ending| {
            matches!(ending, Ending::Failed(_) | Ending::Interrupted | Ending::SetupFailed)
        })
    }

    pub fn has_ending(&self, wanted: &Ending) -> bool {
        self.endings().any(|ending| ending == wanted)
    }

    /// Any event may come at any time, and more than once.
    pub fn apply(&mut self, event: Event<'_>) {
        match event {
            Event::Finished { session, arm, cost } => {
                if let Some(attempt) = self.attempt_for(session, arm) {
                    attempt.finish(session, cost);
                }
            }
            Event::Rewarded { arm, cost } => {
                let likeliest = |it: &&mut Attempt| (it.arm.as_deref() != arm, it.ending.is_some());
                if let Some(attempt) = self.all.iter_mut().min_by_key(likeliest) {
                    attempt.cost = cost;
                    attempt.ending = Some(Ending::Finished);
                }
            }
            Event::Checked { passed, branch } => {
                if let [attempt] = &mut self.all[..] {
                    attempt.passed = passed.or(attempt.passed);
                    attempt.branch = branch.map(str::to_owned).or(attempt.branch.take());
                }
            }
            Event::Stopped(ending) => {
                if let Some(attempt) = self.attempt_to_stop() {
                    attempt.ending = Some(ending.clone());
                }
            }
            Event::Heartbeat { session, lessons } => {
                for attempt in &mut self.all {
                    attempt.hear_from_caller(session, lessons);
                }
            }
            Event::LeaseRanOut => {
                for attempt in self.all.iter_mut().filter(|it| it.lease.is_some()) {
                    attempt.ending.get_or_insert(Ending::Abandoned);
                }
            }
            Event::TimeIs { now, overdue } => {
                for attempt in &mut self.all {
                    attempt.follow_clock(now, overdue);
                }
            }
        }
    }

    fn endings(&self) -> impl Iterator<Item = &Ending> {
        self.all.iter().filter_map(|attempt| attempt.ending.as_ref())
    }

    /// The attempt that has the session already, else that of its arm, else any without a session.
    fn attempt_for(&mut self, session: &SessionKey, arm: Option<&str>) -> Option<&mut Attempt> {
        let fitting =
            |attempt: &&mut Attempt| attempt.session.as_ref().is_none_or(|it| it == session);
        self.all.iter_mut().filter(fitting).min_by_key(|attempt| {
            (attempt.session.is_none(), attempt.arm.as_deref() != arm, attempt.ending.is_some())
        })
    }

    /// The first of which nothing was heard. A lone attempt may also turn out to have failed after
    /// it was finished, since its session may be of no use.
    fn attempt_to_stop(&mut self) -> Option<&mut Attempt> {
        let is_alone = self.all.len() == 1;
        self.all.iter_mut().find(|attempt| match attempt.ending {
            None | Some(Ending::Abandoned | Ending::Expired) => true,
            Some(Ending::Finished) => is_alone,
            Some(Ending::Failed(_) | Ending::Interrupted | Ending::SetupFailed) => false,
        })
    }
}

impl Attempt {
    pub(super) fn has_left_nothing(&self) -> bool {
        self.passed.is_none() && self.cost.is_none() && self.branch.is_none()
    }

    /// An attempt with a lease lasts for as long as that is renewed.
    pub fn is_overdue(&self, overdue: Timestamp) -> bool {
        self.lease.is_none() && self.started <= overdue
    }

    /// An abandoned attempt stays so, because the daemon itself finishes the session that it left.
    fn finish(&mut self, session: &SessionKey, cost: Option<f64>) {
        self.session = Some(session.clone());
        self.cost = cost;
        if matches!(self.ending, None | Some(Ending::Expired)) {
            self.ending = Some(Ending::Finished);
        }
    }

    fn hear_from_caller(&mut self, session: Option<&str>, lessons: &[String]) {
        // The caller was only suspended, or could not reach the daemon.
        self.ending.take_if(|ending| *ending == Ending::Abandoned);
        if self.ending.is_none() && self.arm.is_some() {
            self.named_session = session.map(str::to_owned).or(self.named_session.take());
            self.lessons = lessons.to_vec();
        }
    }

    /// A clock that is set back undoes what it did while it was ahead.
    fn follow_clock(&mut self, now: Timestamp, overdue: Timestamp) {
        self.started = self.started.min(now);
        if matches!(self.ending, None | Some(Ending::Expired)) {
            self.ending = self.is_overdue(overdue).then_some(Ending::Expired);
        }
    }
}

impl Ending {
    /// The ending that a caller's `failure` stands for.
    pub fn of_reason(reason: &str) -> Self {
        match reason {
            INTERRUPTED => Self::Interrupted,
            SETUP => Self::SetupFailed,
            _ => Self::Failed(reason.to_owned()),
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Finished => "finished",
            Self::Failed(reason) => reason,
            Self::Interrupted => INTERRUPTED,
            Self::SetupFailed => SETUP,
            Self::Abandoned => "abandoned",
            Self::Expired => "expired",
        })
    }
}
