//! The steps that every attempt takes, wherever it runs. `runs` says what its end means.

use anyhow::{Context, bail};

use super::context::Launch;
use super::heartbeat::Heartbeats;
use super::launched::Attempted;
use super::lessons::Lessons;
use super::reporter::Reporter;
use super::waiting::say;
use crate::launch::{
    CommandLine, Feedback, HarnessProcess, Placeholders, PrintedSession, Workplace,
};
use crate::ledger::Status;
use crate::rpc::ListedSession;
use crate::rpc::methods::{Selection, SelectionId};
use crate::runs::{Conclusion, DECLINED, Failure, HarnessExit, Run, SessionEnd, failure_of};
use crate::sessions::{self, REFUSED};

/// It ends with [`Self::conclude`] or [`Self::abort`], so that the daemon always hears of that.
pub struct Attempt<'a> {
    pub launch: Launch<'a>,
    pub attempted: Attempted,
    pub reporter: Reporter<'a>,
    /// For the next attempt, if this one fails its check.
    pub feedback: Option<Feedback>,
    /// The id that the session is to have, if the harness lets us choose.
    named: Option<String>,
    printed: PrintedSession,
    lessons: Lessons,
    has_started: bool,
}

impl<'a> Attempt<'a> {
    pub fn new(launch: Launch<'a>, selection: &Selection) -> anyhow::Result<Self> {
        let arm = selection.picks.first().context("no arm was picked")?.arm.clone();
        Ok(Self {
            launch,
            attempted: Attempted { selection: selection.id, arm, ..Attempted::default() },
            reporter: Reporter::new(launch, SelectionId(selection.id)),
            feedback: None,
            named: None,
            printed: PrintedSession::default(),
            lessons: Lessons::default(),
            has_started: false,
        })
    }

    /// Picks the lessons, and fills in the harness's command. `feedback` is an earlier attempt's.
    pub fn command(&mut self, feedback: Option<&Feedback>) -> anyhow::Result<CommandLine> {
        let mut prompt = self.launch.arguments.prompt.clone();
        if let Some(feedback) = feedback {
            feedback.add_to(&mut prompt);
        }
        let arm = &self.attempted.arm;
        let session = uuid::Builder::from_random_bytes(rand::random()).into_uuid().to_string();
        self.lessons = Lessons::pick(self.launch, arm)?;
        self.reporter.selections.extend(self.lessons.selection);
        let settings = &self.launch.config.launch;
        let line = self.lessons.command(self.launch, &prompt, |prompt| {
            let given = Placeholders { arm, prompt, session: &session };
            settings.command(&given).context(Failure::NoCommand)
        })?;
        self.reporter.unconfirmed.clone_from(&self.lessons.unconfirmed);
        if line.drops_effort {
            say(format!("the command for {arm} has no {{effort}}, so the harness is not told it"));
        }
        self.reporter.effort_ignored = line.drops_effort;
        self.named = line.names_session.then_some(session);
        Ok(line)
    }

    pub fn start_heartbeats(&self) -> Heartbeats {
        let places = self.launch.waiter.places;
        let selections = self.reporter.selections.clone();
        Heartbeats::start(places, selections, self.named.clone(), self.printed.clone())
    }

    pub fn run_harness(
        &mut self,
        line: &CommandLine,
        place: Workplace<'_>,
    ) -> anyhow::Result<HarnessExit> {
        if self.launch.is_interrupted() {
            bail!(Failure::Interrupted);
        }
        let program = line.words.first().map_or("", String::as_str);
        let process = HarnessProcess::start(line, place, self.printed.clone())
            .with_context(|| format!("install {program:?}, or set `commands` under [launch]"))
            .context(Failure::CannotStart)?;
        self.has_started = true;
        let Launch { arguments, config, waiter } = self.launch;
        let timeout = arguments.timeout.unwrap_or(config.launch.timeout).0;
        let (exit, code) =
            process.wait(timeout, waiter.signals).context("cannot end the harness")?;
        self.attempted.exit_code = code;
        if exit == HarnessExit::Interrupted {
            bail!(Failure::Interrupted);
        }
        let refusal = code.and_then(|code| line.refusal(code));
        Ok(refusal.map_or(exit, |remedy| HarnessExit::Error(format!("{DECLINED}{remedy}"))))
    }

    /// Has the session graded, with the verdict if there is one by now.
    pub fn finish(&mut self) {
        for id in self.named.iter().chain(self.printed.get()) {
            if let Some(session) = self.reporter.finish(id, &self.attempted) {
                self.attempted.session = Some(session);
                return;
            }
        }
    }

    /// Whether the session shows work that was sent elsewhere, or that cannot be read.
    pub fn may_have_delivered(&self) -> bool {
        self.attempted.session.as_ref().is_some_and(|session| {
            let signals = &session.record.signals;
            signals.prs_opened + signals.prs_merged + signals.issues_closed + signals.comments > 0
                || !signals.commits.is_empty()
                || !session.record.unread.is_empty()
        })
    }

    /// Whether a finished run that changed nothing should be handed over.
    pub fn could_not_run(&self, exit: &HarnessExit) -> bool {
        self.failure(exit).is_some_and(|failure| self.run(false).could_not_run(&failure))
    }

    /// Ends an attempt whose session, if it has one, is finished.
    pub fn conclude(&mut self, exit: &HarnessExit, has_changed_anything: bool) -> Conclusion {
        let run = self.run(has_changed_anything);
        if self.reporter.error.is_some() {
            return run.conclusion(self.attempted.passed, None);
        }
        let failure = self.failure(exit);
        let conclusion = run.conclusion(self.attempted.passed, failure.as_ref());
        let hands_over = conclusion == Conclusion::CouldNotRun;
        if hands_over {
            self.attempted.passed = None;
        }
        if let Some(failure) = failure {
            say(format!("{}: {failure}", self.attempted.arm));
            // An arm that hands over must cool down, or it could be picked to take over.
            self.fail(failure, run.has_graded_session && !hands_over);
        }
        conclusion
    }

    /// Ends an attempt that cannot go on. An error that holds no [`Failure`] is no fault of the arm's.
    pub fn abort(&mut self, error: &anyhow::Error) -> Conclusion {
        say(format!("{}: {error:#}", self.attempted.arm));
        let failure = match error.downcast_ref::<Failure>() {
            _ if self.launch.is_interrupted() => Failure::Interrupted,
            Some(failure) => failure.clone(),
            None => Failure::Setup(format!("{error:#}")),
        };
        let conclusion = self.run(false).conclusion(None, Some(&failure));
        // The daemon must know of this before it grades the session.
        self.fail(failure, false);
        if self.has_started {
            self.finish();
        }
        conclusion
    }

    fn fail(&mut self, failure: Failure, has_graded_session: bool) {
        if let Some(ending) = failure.ending(has_graded_session) {
            self.reporter.end(&ending, &self.attempted);
        }
        self.attempted.failure = Some(failure);
    }

    fn failure(&self, exit: &HarnessExit) -> Option<Failure> {
        failure_of(exit.clone(), self.attempted.session.as_deref().map(end_of))
    }

    fn run(&self, has_changed_anything: bool) -> Run {
        let session = self.attempted.session.as_ref();
        Run {
            has_check: self.launch.arguments.check.is_some(),
            has_graded_session: session.is_some_and(|it| it.record.status != Status::Excluded),
            has_changed_anything,
        }
    }
}

fn end_of(session: &ListedSession) -> SessionEnd {
    let reason = session.record.reason.clone().unwrap_or_default();
    match session.record.ending {
        sessions::Ending::ProviderError => SessionEnd::ProviderError(reason),
        _ if reason.starts_with(REFUSED) => SessionEnd::Refused(reason),
        sessions::Ending::Interrupted => SessionEnd::CutOff,
        sessions::Ending::Completed => SessionEnd::Completed,
    }
}
