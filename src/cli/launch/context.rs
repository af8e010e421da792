//! What every step of a launch needs.

use super::arguments::Arguments;
use super::waiting::Waiter;
use crate::config::Config;
use crate::launch::Supervisor;

#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub arguments: &'a Arguments,
    pub config: &'a Config,
    pub waiter: &'a Waiter<'a>,
}

impl<'a> Launch<'a> {
    pub fn is_interrupted(self) -> bool {
        self.waiter.signals.has_come()
    }

    /// For the set-up and the check.
    pub fn supervisor(self) -> Supervisor<'a> {
        Supervisor { signals: self.waiter.signals, timeout: self.config.tasks.check_timeout.0 }
    }
}
