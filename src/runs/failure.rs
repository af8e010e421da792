//! Whether a launched attempt failed, given how its process and its session ended.

use std::fmt;

use super::attempts::Ending;

/// How the harness's process ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HarnessExit {
    Success,
    /// With this exit status or signal, in words.
    Error(String),
    TimedOut,
    /// The operator stopped the launch.
    Interrupted,
}

/// What the session's record says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SessionEnd {
    Completed,
    CutOff,
    /// Each of these two has the record's reason.
    ProviderError(String),
    Refused(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    Interrupted,
    Timeout,
    ProviderError(String),
    Refused(String),
    Exit(String),
    NoLog,
    CutOff,
    NoCommand,
    CannotStart,
    /// The worktree, the set-up or the check failed in this way, which is no fault of the arm's.
    Setup(String),
}

/// `session` is `None` if the harness left no log.
pub fn failure_of(exit: HarnessExit, session: Option<SessionEnd>) -> Option<Failure> {
    match (exit, session) {
        (HarnessExit::Interrupted, _) => Some(Failure::Interrupted),
        (HarnessExit::TimedOut, _) => Some(Failure::Timeout),
        (_, Some(SessionEnd::ProviderError(reason))) => Some(Failure::ProviderError(reason)),
        (_, Some(SessionEnd::Refused(reason))) => Some(Failure::Refused(reason)),
        (HarnessExit::Error(status), _) => Some(Failure::Exit(status)),
        (HarnessExit::Success, None) => Some(Failure::NoLog),
        (HarnessExit::Success, Some(SessionEnd::CutOff)) => Some(Failure::CutOff),
        (HarnessExit::Success, Some(SessionEnd::Completed)) => None,
    }
}

/// How the reason begins if a harness said by its exit code that it declined to start.
pub const DECLINED: &str = "it declined to start: ";

impl Failure {
    /// Whether a failure in these words means that the arm's program does not get going at all.
    pub fn is_unable_to_start(reason: &str) -> bool {
        reason.starts_with(DECLINED)
            || [Self::NoCommand, Self::CannotStart].iter().any(|it| it.to_string() == reason)
    }

    /// The ending to report, unless the session says all that there is to say. An arm that is
    /// neither graded nor cooled down would be picked again and again.
    pub fn ending(&self, has_graded_session: bool) -> Option<Ending> {
        match self {
            Self::Interrupted => Some(Ending::Interrupted),
            Self::Setup(_) => Some(Ending::SetupFailed),
            // The session's error cools the arm down by itself.
            Self::ProviderError(_) => None,
            _ if has_graded_session => None,
            _ => Some(Ending::Failed(self.to_string())),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Interrupted => return Ending::Interrupted.fmt(formatter),
            Self::Timeout => "timeout",
            Self::ProviderError(text)
            | Self::Refused(text)
            | Self::Exit(text)
            | Self::Setup(text) => text,
            Self::NoLog => "no log",
            Self::CutOff => "it stopped before its turn was over",
            Self::NoCommand => "no command",
            Self::CannotStart => "cannot start",
        })
    }
}
