//! Waits for a checkout, a free arm and the daemon, and says so.

use std::cell::Cell;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};

use crate::cli::output::complain;
use crate::cli::remote::connect_unless;
use crate::config::Places;
use crate::launch::{Checkout, Signals, quote_end};
use crate::rpc::methods::{Method, Select, Selection};
use crate::rpc::{self, Disconnected};
use crate::runs::Failure;

const BETWEEN_TRIES: Duration = Duration::from_millis(250);
/// A daemon that never answered may be restarting, but more likely there is none.
const FIRST_CONTACT: Duration = Duration::from_secs(30);
/// How long a run that is over waits for the daemon at the least, and at the most after a signal.
const SHORTEST_REPORT: Duration = Duration::from_secs(30);
const REPORT_AFTER_SIGNAL: Duration = Duration::from_secs(3);
/// After a signal, a daemon that is slower than this to answer a ping counts as away.
const ANSWER_AFTER_SIGNAL: Duration = Duration::from_secs(1);
/// A hand-over waits for a cooldown that has no more than this left.
const SHORT_COOLDOWN: Duration = Duration::from_secs(60);
/// How many bytes of a script's output are shown.
const SHOWN_OUTPUT: usize = 2000;
/// How long a message waits for a reader.
const LONGEST_SAYING: Duration = Duration::from_millis(200);

#[derive(Debug, thiserror::Error)]
#[error("another launch is working in {}", .0.display())]
pub struct CheckoutBusy(PathBuf);

pub struct Waiter<'a> {
    pub places: &'a Places,
    pub signals: &'a Signals,
    began: Cell<Instant>,
    /// `None` is no limit.
    longest: Option<Duration>,
    has_met_daemon: Cell<bool>,
}

impl<'a> Waiter<'a> {
    pub fn new(places: &'a Places, signals: &'a Signals, longest: Option<Duration>) -> Self {
        let began = Cell::new(Instant::now());
        Self { places, signals, began, longest, has_met_daemon: Cell::new(false) }
    }

    /// Each attempt may wait for as long as the first.
    pub fn begin_again(&self) {
        self.began.set(Instant::now());
    }

    /// `None` if there is no checkout to keep others out of.
    pub fn lock_checkout(&self, dir: &Path) -> anyhow::Result<Option<Checkout>> {
        let checkout =
            Checkout::around(dir).with_context(|| format!("cannot open {}", dir.display()))?;
        let Some(checkout) = checkout else { return Ok(None) };
        let lock = || match checkout.try_lock() {
            Ok(true) => Ok(()),
            Ok(false) => Err(CheckoutBusy(checkout.root.clone()).into()),
            Err(error) => {
                // Some network file systems cannot lock a folder, which is no reason to run nothing.
                say(format!(
                    "cannot keep other launches out of {}: {error}",
                    checkout.root.display()
                ));
                Ok(())
            }
        };
        self.before_run(lock, |_| true)?;
        Ok(Some(checkout))
    }

    pub fn select_arm(&self, request: &Select) -> anyhow::Result<Selection> {
        let is_retryable = |error: &anyhow::Error| {
            has_code(error, rpc::Error::UNAVAILABLE) || self.may_be_restarting(error)
        };
        self.before_run(|| self.call(request), is_retryable)
    }

    /// Picks an arm to take over from one that could not run. That one may be the only arm, and
    /// cool down for hours, so only `--wait` makes this wait out a long cooldown.
    pub fn select_successor(&self, request: &Select) -> anyhow::Result<Selection> {
        if self.longest.is_some() {
            return self.select_arm(request);
        }
        let is_retryable =
            |error: &anyhow::Error| ends_soon(error) || self.may_be_restarting(error);
        match self.before_run(|| self.call(request), is_retryable) {
            Err(error) if has_code(&error, rpc::Error::UNAVAILABLE) => {
                Err(anyhow!("no arm can take over: {error}"))
            }
            result => result,
        }
    }

    pub fn select_lessons(&self, request: &Select) -> anyhow::Result<Selection> {
        self.before_run(|| self.call(request), |error| self.may_be_restarting(error))
    }

    /// Tells the daemon of a run that is over, even if it is away or its store is locked for now.
    pub fn report<M: Method>(&self, request: &M) -> anyhow::Result<M::Reply> {
        let began = Instant::now();
        let mut has_said = false;
        loop {
            let error = match self.call(request) {
                Err(error)
                    if error.is::<Disconnected>() || has_code(&error, rpc::Error::INTERNAL) =>
                {
                    error
                }
                result => return result,
            };
            let longest = if self.signals.has_come() {
                Some(REPORT_AFTER_SIGNAL)
            } else {
                self.longest.map(|longest| longest.max(SHORTEST_REPORT))
            };
            if longest.is_some_and(|longest| began.elapsed() >= longest) {
                return Err(error);
            }
            if !std::mem::replace(&mut has_said, true) {
                say(format!("waiting to report the run: {error:#}"));
            }
            std::thread::sleep(BETWEEN_TRIES);
        }
    }

    fn call<M: Method>(&self, request: &M) -> anyhow::Result<M::Reply> {
        let gives_up = |waited| waited >= ANSWER_AFTER_SIGNAL && self.signals.has_come();
        let mut daemon = connect_unless(self.places, gives_up)?;
        self.has_met_daemon.set(true);
        daemon.call(request)
    }

    fn may_be_restarting(&self, error: &anyhow::Error) -> bool {
        error.is::<Disconnected>()
            && (self.has_met_daemon.get() || self.began.get().elapsed() < FIRST_CONTACT)
    }

    /// Tries until it works, the wait is over or a signal comes. Each kind of cause is said once.
    fn before_run<T>(
        &self,
        mut attempt: impl FnMut() -> anyhow::Result<T>,
        is_retryable: impl Fn(&anyhow::Error) -> bool,
    ) -> anyhow::Result<T> {
        let mut said = None;
        loop {
            let is_over =
                || self.longest.is_some_and(|longest| self.began.get().elapsed() >= longest);
            let error = match attempt() {
                Err(error) if is_retryable(&error) && !is_over() => error,
                result => return result,
            };
            let is_daemon_away = error.is::<Disconnected>();
            if said.replace(is_daemon_away) != Some(is_daemon_away) {
                say(format!("waiting: {error:#}"));
            }
            if self.signals.wait(BETWEEN_TRIES) {
                return Err(anyhow!("{}", Failure::Interrupted));
            }
        }
    }
}

pub fn has_code(error: &anyhow::Error, code: i32) -> bool {
    error.downcast_ref::<rpc::Error>().is_some_and(|error| error.code == code)
}

/// Whether the candidates only lack a place in an account, or one is about to be free.
fn ends_soon(error: &anyhow::Error) -> bool {
    let refusal = error.downcast_ref::<rpc::Error>();
    let refusal = refusal.filter(|refusal| refusal.code == rpc::Error::UNAVAILABLE);
    refusal.and_then(|refusal| refusal.data.as_ref()).is_some_and(|data| {
        let wait = data["retry_after"].as_u64().map(Duration::from_secs);
        data["account"].is_string() || wait.is_some_and(|wait| wait <= SHORT_COOLDOWN)
    })
}

/// Shows the end of a script's output.
pub fn say_quoted(output: &str) {
    let quote = quote_end(output, SHOWN_OUTPUT);
    if !quote.is_empty() {
        write_or_go_on(move || {
            // With standard error gone there is nobody left to tell.
            let _ = writeln!(std::io::stderr(), "{}", quote.trim_start());
        });
    }
}

/// Writes to standard error, but goes on if nobody reads that.
pub fn say(message: String) {
    write_or_go_on(move || complain(&message));
}

pub fn write_or_go_on(write: impl FnOnce() + Send + 'static) {
    let (sender, written) = mpsc::channel();
    std::thread::spawn(move || {
        write();
        sender.send(())
    });
    let _ = written.recv_timeout(LONGEST_SAYING);
}
