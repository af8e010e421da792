//! The loop that keeps the ledger in step with the logs: look, read, grade what is due, wait.

mod exports;
mod finish;
mod grading;
mod hooks;
mod intake;
mod known;
mod locate;
mod schedule;
mod watch;

use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::job_queue::JobResult;
use super::jobs::reflog;
use super::messages::{Answer, Message};
use super::options::Options;
use super::state::State;
use crate::config::Places;
use crate::rpc::Error;
use crate::rpc::methods::Synced;
use crate::sessions::SessionKey;
use crate::store;
use exports::Exports;
use grading::{Grading, Occasion};
use intake::{BATCH, Intake};

/// How often missing folders and live logs are looked at without a hint.
const TICK: Duration = Duration::from_secs(1);
/// Hints that come this close together are handled as one.
const DEBOUNCE: Duration = Duration::from_millis(25);

pub struct Ingest {
    state: Arc<State>,
    grading: Grading,
    exports: Exports,
    messages: mpsc::Receiver<Message>,
    places: Places,
    options: Options,
    syncs: Vec<Answer<Synced>>,
    next_pass: Instant,
    revisiting: bool,
    reloading: bool,
    stopping: Option<anyhow::Result<()>>,
}

impl Ingest {
    pub fn new(
        state: Arc<State>,
        messages: mpsc::Receiver<Message>,
        places: Places,
        options: Options,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            grading: Grading::new(state.clone())?,
            exports: Exports::new(places.store.clone()),
            state,
            messages,
            places,
            options,
            syncs: Vec::new(),
            next_pass: Instant::now(),
            revisiting: false,
            reloading: false,
            stopping: None,
        })
    }

    pub fn run(mut self) -> anyhow::Result<()> {
        self.grading.intake.load()?;
        let mut last_failure = None;
        self.exports.refresh_if_stale(&self.state);
        while self.stopping.is_none() {
            if std::mem::take(&mut self.reloading) {
                self.reload();
            }
            let syncs = std::mem::take(&mut self.syncs);
            if !syncs.is_empty() {
                self.grading.intake.watcher.scan_soon();
                // Lesson files may have come or gone, which changes how an export spells them.
                self.state.exports_stale.store(true, Ordering::SeqCst);
                self.state.lessons.refresh(&self.state.config());
            }
            self.state.lessons.refresh_if_due(&self.state.config());
            self.next_pass = Instant::now() + TICK;
            let result = self.pass();
            self.exports.refresh_if_stale(&self.state);
            let failure = result.as_ref().err().map(ToString::to_string);
            match (&failure, &last_failure) {
                (Some(cause), None) => {
                    tracing::error!("the store failed, and grading waits for it: {cause}")
                }
                (None, Some(_)) => tracing::info!("the store works again"),
                _ => {}
            }
            self.state.progress.lock().failure.clone_from(&failure);
            let result = result.map_err(Error::from);
            let waiting = self.grading.schedule.len();
            for answer in syncs.into_iter().filter(|_| self.stopping.is_none()) {
                reply(answer, result.clone().map(|()| Synced { waiting }));
            }
            if let (Some(due), None) = (self.grading.schedule.next_due(), &failure) {
                self.next_pass = self.next_pass.min(due);
            }
            last_failure = failure;
            self.wait();
        }
        self.exports.refresh_if_stale(&self.state);
        self.stopping.unwrap_or(Ok(()))
    }

    fn wait(&mut self) {
        while let Some(left) = self.next_pass.checked_duration_since(Instant::now())
            && self.stopping.is_none()
        {
            if let Ok(message) = self.messages.recv_timeout(self.state.watchdog.allows(left)) {
                self.handle(message);
            }
            self.state.watchdog.feed();
        }
    }

    fn handle(&mut self, message: Message) {
        let state = &*self.state;
        let grading = &mut self.grading;
        let mut delay = Duration::ZERO;
        match message {
            Message::Hint => delay = DEBOUNCE,
            Message::Sync(answer) => self.syncs.push(answer),
            Message::Finish(request, answer) => {
                reply(answer, finish::finish(state, grading, request));
                return;
            }
            Message::Judge(request, answer) => {
                reply(answer, finish::judge(state, grading, request));
                return;
            }
            Message::Override(request, answer) => {
                reply(answer, finish::overrule(state, grading, request));
                return;
            }
            Message::Outcome(request, answer) => {
                reply(answer, finish::outcome(state, grading, request));
                return;
            }
            Message::Ended(request) => grading.endings.note(request),
            Message::Revisit => self.revisiting = true,
            Message::Reload => self.reloading = true,
            Message::Stop(result) => self.stopping = Some(result),
        }
        self.next_pass = self.next_pass.min(Instant::now() + delay);
    }

    /// Handles the waiting messages between two batches, so that a backlog delays no request.
    /// Returns whether to go on.
    fn attend(&mut self, backlog: usize) -> bool {
        self.state.watchdog.feed();
        self.handle_waiting(backlog)
    }

    /// As [`Self::attend`], for when this thread has made no progress to tell the watchdog of.
    fn handle_waiting(&mut self, backlog: usize) -> bool {
        self.state.progress.lock().backlog = backlog;
        while let Ok(message) = self.messages.try_recv() {
            self.handle(message);
        }
        self.stopping.is_none()
    }

    fn pass(&mut self) -> JobResult {
        // Only sessions that were due before we looked are known to have stayed quiet.
        let began = Instant::now();
        if std::mem::take(&mut self.revisiting) {
            self.grading.intake.touch_pending();
        }
        self.grading.intake.look(self.grading.schedule.files())?;
        self.grading.intake.put_off_databases();
        while self.grading.intake.scan_on() && self.attend(self.grading.intake.backlog()) {
            while self.grading.intake.is_full() && self.attend(self.grading.intake.backlog()) {
                self.grading.intake.read_on()?;
            }
        }
        // Every changed file is read before anything is graded, so that sessions are graded whole.
        while let backlog @ 1.. = self.grading.intake.backlog()
            && self.attend(backlog)
        {
            self.grading.intake.read_on()?;
        }
        if self.stopping.is_some() {
            return Ok(());
        }
        self.grading.follow_endings()?;
        self.review_touched()?;
        for sessions in self.grading.schedule.due(began).chunks(BATCH) {
            self.grading.review(sessions, &Occasion::Due)?;
        }
        self.review_touched()?;
        if self.stopping.is_none() {
            reflog::compare(&self.state.clone(), |queued| self.handle_waiting(queued))?;
        }
        let unreadable = self.grading.intake.known.unreadable.iter();
        let mut progress = self.state.progress.lock();
        progress.backlog = 0;
        progress.unreadable =
            unreadable.map(|(path, cause)| (path.display().to_string(), cause.clone())).collect();
        Ok(())
    }

    /// Reviews the touched threads, oldest first, and then the forks that this touches in turn.
    fn review_touched(&mut self) -> store::Result<()> {
        while self.grading.intake.touch_more()? {
            let mut touched = Vec::from_iter(&self.grading.intake.touched);
            touched.sort_by_key(|&(thread, at)| (at, thread));
            let touched: Vec<SessionKey> = touched.into_iter().map(|(it, _)| it.clone()).collect();
            for (at, threads) in touched.chunks(BATCH).enumerate() {
                if !self.attend(touched.len() - at * BATCH) {
                    return Ok(());
                }
                self.grading.review(threads, &Occasion::Changed)?;
            }
        }
        Ok(())
    }

    fn reload(&mut self) {
        let reloaded = self.try_reload();
        let refusal = reloaded.as_ref().err().map(|error| {
            format!("the configuration was refused, and the old one stays: {error:#}")
        });
        self.state.progress.lock().bad_config = refusal;
        match reloaded {
            Ok(()) => tracing::info!("reloaded the configuration"),
            Err(error) => {
                // The log file is reopened regardless, since SIGHUP may mean that it was rotated.
                if let Err(error) = self.state.log.reopen(&self.state.config().log) {
                    tracing::error!("{error:#}");
                }
                tracing::error!("keeping the old configuration: {error:#}");
            }
        }
    }

    fn try_reload(&mut self) -> anyhow::Result<()> {
        let config = self.options.load_config(&self.places)?;
        config.sessions.roots()?;
        self.state.log.reopen(&config.log)?;
        self.state.adopt(config)?;
        self.grading.intake = Intake::new(self.state.clone())?;
        Ok(self.grading.intake.load()?)
    }
}

fn reply<T>(answer: Answer<T>, result: Result<T, Error>) {
    // The caller may have stopped waiting.
    let _ = answer.send(result);
}
