//! The launcher's rules: an attempt's verdict, and what comes next.

use std::collections::BTreeMap;
use std::fmt;

use super::failure::Failure;
use crate::sessions::work::paths::is_journal;

/// One launch ends when the same arm could not run this often, so that no hand-over is endless.
const MOST_FALSE_STARTS: usize = 3;

/// How the operator's check or set-up ended. The texts are exit statuses, in words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ScriptExit {
    Success,
    Error(String),
    /// The shell could not find or execute a command.
    NotStarted(String),
    TimedOut,
    /// The operator stopped the launch.
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    /// The check ended in this way.
    Failed(ScriptExit),
    /// The check succeeded, but the attempt changed nothing except its journal.
    Idle,
}

/// What the rules need to know of a run that is over.
#[derive(Clone, Copy)]
pub struct Run {
    pub has_check: bool,
    pub has_graded_session: bool,
    /// It is true where that cannot be told.
    pub has_changed_anything: bool,
}

/// What an attempt came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conclusion {
    Passed,
    Failed,
    /// The arm could not do the work, through no lack of skill.
    CouldNotRun,
    /// There is no verdict, and another arm would not help.
    Over,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Retry,
    HandOver,
    Stop { solved: Option<bool> },
}

/// The attempts of one launch so far.
#[derive(Default)]
pub struct Progress {
    failed: usize,
    false_starts: BTreeMap<String, usize>,
}

impl Verdict {
    /// `changed` and `start`, the agent's folder, are paths from the top of the repository.
    pub fn of(check: ScriptExit, changed: &[String], start: &str) -> Self {
        match check {
            ScriptExit::Success if changed.iter().all(|path| is_journal(path, start)) => Self::Idle,
            ScriptExit::Success => Self::Passed,
            failed => Self::Failed(failed),
        }
    }
}

impl Run {
    /// Whether another arm should take over. Under a check each attempt begins anew, so it does
    /// not matter how far a provider let the last one come.
    pub fn could_not_run(self, failure: &Failure) -> bool {
        match failure {
            Failure::NoCommand | Failure::CannotStart => true,
            Failure::ProviderError(_) => self.has_check || !self.has_changed_anything,
            Failure::Refused(_) => self.has_check && !self.has_changed_anything,
            Failure::Exit(_) => !self.has_graded_session && !self.has_changed_anything,
            Failure::Interrupted
            | Failure::Setup(_)
            | Failure::Timeout
            | Failure::NoLog
            | Failure::CutOff => false,
        }
    }

    /// `passed` is what the check said, if it ran.
    pub fn conclusion(self, passed: Option<bool>, failure: Option<&Failure>) -> Conclusion {
        match passed {
            Some(true) => Conclusion::Passed,
            _ if failure.is_some_and(|it| self.could_not_run(it)) => Conclusion::CouldNotRun,
            Some(false) => Conclusion::Failed,
            None => Conclusion::Over,
        }
    }
}

impl Progress {
    /// `limit` is how many of the task's attempts may fail. The daemon knows of those in earlier
    /// launches too, and so may refuse a retry.
    pub fn after(&mut self, arm: &str, conclusion: Conclusion, limit: usize) -> Next {
        match conclusion {
            Conclusion::Passed => Next::Stop { solved: Some(true) },
            Conclusion::Over => Next::Stop { solved: None },
            Conclusion::Failed => {
                self.failed += 1;
                if self.failed < limit { Next::Retry } else { Next::Stop { solved: Some(false) } }
            }
            Conclusion::CouldNotRun => {
                let count = self.false_starts.entry(arm.to_owned()).or_default();
                *count += 1;
                if *count < MOST_FALSE_STARTS {
                    Next::HandOver
                } else {
                    Next::Stop { solved: None }
                }
            }
        }
    }
}

impl fmt::Display for ScriptExit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Success => write!(formatter, "succeeded"),
            Self::Error(status) => write!(formatter, "failed ({status})"),
            Self::NotStarted(status) => write!(formatter, "could not be started ({status})"),
            Self::TimedOut => write!(formatter, "timed out"),
            Self::Interrupted => write!(formatter, "was interrupted"),
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Passed => write!(formatter, "the check passed"),
            Self::Failed(exit) => write!(formatter, "the check {exit}"),
            Self::Idle => write!(formatter, "it changed nothing, or only its journal"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CHECKED: Run =
        Run { has_check: true, has_graded_session: false, has_changed_anything: false };

    #[test]
    fn a_green_check_needs_a_change_outside_the_journal() {
        for (changed, start, expected) in [
            (&[][..], "", Verdict::Idle),
            (&["journal/today.md"], "", Verdict::Idle),
            (&["journal/today.md", "README.md"], "", Verdict::Passed),
            (&["journal/parse.py"], "", Verdict::Passed),
            (&["journal/README.md"], "journal", Verdict::Passed),
        ] {
            let changed = Vec::from_iter(changed.iter().map(|&path| path.to_owned()));
            assert_eq!(Verdict::of(ScriptExit::Success, &changed, start), expected, "{changed:?}");
        }
    }

    #[test]
    fn a_provider_error_after_a_change_hands_over_only_under_a_check() {
        let limited = Failure::ProviderError("429".into());
        let changed = Run { has_changed_anything: true, ..CHECKED };
        assert!(changed.could_not_run(&limited));
        assert!(!Run { has_check: false, ..changed }.could_not_run(&limited));
        assert!(Run { has_check: false, ..CHECKED }.could_not_run(&limited));
    }

    #[test]
    fn a_crash_hands_over_only_if_it_left_nothing() {
        let crash = Failure::Exit("exit status: 1".into());
        assert!(CHECKED.could_not_run(&crash));
        assert!(!Run { has_graded_session: true, ..CHECKED }.could_not_run(&crash));
        assert!(!Run { has_changed_anything: true, ..CHECKED }.could_not_run(&crash));
    }

    #[test]
    fn a_provider_error_voids_a_failed_check_but_not_one_that_passed() {
        let limited = Failure::ProviderError("429".into());
        assert_eq!(CHECKED.conclusion(Some(false), Some(&limited)), Conclusion::CouldNotRun);
        assert_eq!(CHECKED.conclusion(Some(true), Some(&limited)), Conclusion::Passed);
        assert_eq!(CHECKED.conclusion(Some(false), Some(&Failure::Timeout)), Conclusion::Failed);
    }

    #[test]
    fn only_failed_checks_use_up_attempts() {
        let mut progress = Progress::default();
        assert_eq!(progress.after("a", Conclusion::Failed, 2), Next::Retry);
        assert_eq!(progress.after("b", Conclusion::CouldNotRun, 2), Next::HandOver);
        assert_eq!(progress.after("c", Conclusion::Failed, 2), Next::Stop { solved: Some(false) });
    }

    #[test]
    fn handing_over_ends_when_one_arm_keeps_failing_to_run() {
        let mut progress = Progress::default();
        for arm in ["a", "b", "a", "b"] {
            assert_eq!(progress.after(arm, Conclusion::CouldNotRun, 3), Next::HandOver);
        }
        assert_eq!(progress.after("a", Conclusion::CouldNotRun, 3), Next::Stop { solved: None });
    }
}
