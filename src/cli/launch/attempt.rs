//! Carries out one attempt: picks, runs the harness, and reports. `runs` says what its end means.

use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::{Serialize, Serializer};

use super::arguments::Arguments;
use super::heartbeat::{Heartbeats, LEASE};
use super::waiting::{Waiter, has_code, say, write_or_go_on};
use crate::cli::views::aside;
use crate::config::Config;
use crate::launch::{
    Checkout, CommandLine, HarnessProcess, LONGEST_PROMPT, Placeholders, PrintedSession,
};
use crate::ledger::Status;
use crate::ledger::selections::Mismatch;
use crate::policy::Bandit;
use crate::rpc::methods::{Finish, Finished, Select, SelectionId};
use crate::rpc::{self, ListedSession};
use crate::runs::{Ending, Failure, HarnessExit, SessionEnd, failure_of};
use crate::sessions::{self, REFUSED};
use crate::util::bounded::Name;

/// What `--json` prints.
#[derive(Default, Serialize)]
pub struct Launched {
    selection: u64,
    pub arm: String,
    exit_code: Option<i32>,
    #[serde(serialize_with = "in_words")]
    pub failure: Option<Failure>,
    pub session: Option<Box<ListedSession>>,
    #[serde(skip)]
    pub mismatch: Option<Mismatch>,
}

pub struct Attempt<'a> {
    arguments: &'a Arguments,
    config: &'a Config,
    waiter: &'a Waiter<'a>,
    /// That of the arm, and perhaps that of the lessons.
    selections: Vec<SelectionId>,
    /// The id that the session is to have, if the harness lets us choose.
    session: String,
    launched: Launched,
}

impl<'a> Attempt<'a> {
    pub fn select(
        arguments: &'a Arguments,
        config: &'a Config,
        waiter: &'a Waiter<'a>,
    ) -> anyhow::Result<Self> {
        let request =
            Select { k: None, withhold: None, lease: Some(LEASE), ..arguments.select.clone() };
        let selection = waiter.select_arm(&request)?;
        let arm = selection.picks.first().context("no arm was picked")?.arm.clone();
        let id = selection.id;
        write_or_go_on(move || aside(&selection));
        Ok(Self {
            arguments,
            config,
            waiter,
            selections: vec![SelectionId(id)],
            session: uuid::Builder::from_random_bytes(rand::random()).into_uuid().to_string(),
            launched: Launched { selection: id, arm, ..Launched::default() },
        })
    }

    pub fn arm(&self) -> &str {
        &self.launched.arm
    }

    pub fn into_launched(self) -> Launched {
        self.launched
    }

    /// Whatever goes wrong, the daemon hears how the attempt ended.
    pub fn run(&mut self, checkout: Option<&Checkout>) -> anyhow::Result<()> {
        // A lesson that cannot be given is no fault of the arm's.
        let prompt = self.prompt().inspect_err(|_| self.fail(Failure::Interrupted, false))?;
        let line = self.command(&prompt).inspect_err(|_| self.fail(Failure::NoCommand, false))?;
        let named = line.names_session.then(|| self.session.clone());
        let printed = PrintedSession::default();
        let selections = self.selections.clone();
        let _heartbeats =
            Heartbeats::start(self.waiter.places, selections, named.clone(), printed.clone());

        let process = HarnessProcess::start(&line, &self.arguments.dir, checkout, printed.clone())
            .with_context(|| self.cannot_start(&line))
            .inspect_err(|_| self.fail(Failure::CannotStart, false))?;
        let timeout = self.arguments.timeout.unwrap_or(self.config.launch.timeout).0;
        let (exit, code) =
            process.wait(timeout, self.waiter.signals).context("cannot end the harness")?;
        self.launched.exit_code = code;

        // The daemon must know of an interrupt before it grades the session.
        let is_interrupted = exit == HarnessExit::Interrupted;
        if is_interrupted {
            self.fail(Failure::Interrupted, false);
        }
        for session in named.iter().chain(printed.get()) {
            if self.launched.session.is_none() {
                self.finish(session, line.drops_effort)?;
            }
        }
        let session = self.launched.session.as_deref();
        let is_graded = session.is_some_and(|it| it.record.status != Status::Excluded);
        if let Some(failure) = failure_of(exit, session.map(end_of)).filter(|_| !is_interrupted) {
            self.fail(failure, is_graded);
        }
        Ok(())
    }

    /// The operator's prompt, with the lessons that are picked for it.
    pub fn prompt(&mut self) -> anyhow::Result<String> {
        let mut prompt = self.arguments.prompt.clone();
        let select = &self.arguments.select;
        let has_lessons =
            || self.config.lesson_catalog().is_some_and(|it| it.in_use().next().is_some());
        let usual = || NonZeroUsize::new(self.config.launch.lessons).filter(|_| has_lessons());
        let Some(k) = select.k.or_else(usual) else { return Ok(prompt) };
        let request = Select {
            bandit: Bandit::Lessons,
            arms: None,
            k: Some(k),
            lease: Some(LEASE),
            ..select.clone()
        };
        let selection = match self.waiter.select_lessons(&request) {
            Err(error) if has_code(&error, rpc::Error::UNAVAILABLE) => return Ok(prompt),
            selection => selection.context("cannot pick lessons")?,
        };
        self.selections.push(SelectionId(selection.id));
        for pick in &selection.picks {
            let body = crate::lessons::text::body(Path::new(&pick.arm))
                .with_context(|| format!("cannot read {}", pick.arm))?;
            prompt += &format!("\n\n<lesson>\n{body}\n</lesson>");
        }
        ensure!(
            prompt.len() <= LONGEST_PROMPT,
            "with its lessons the prompt has more than {LONGEST_PROMPT} bytes"
        );
        Ok(prompt)
    }

    pub fn command(&self, prompt: &str) -> anyhow::Result<CommandLine> {
        let arm = self.arm();
        let line =
            self.config.launch.command(&Placeholders { arm, prompt, session: &self.session })?;
        if line.drops_effort {
            say(format!("the command for {arm} has no {{effort}}, so the harness is not told it"));
        }
        Ok(line)
    }

    fn cannot_start(&self, line: &CommandLine) -> String {
        let program = line.words.first().map_or("", String::as_str);
        format!(
            "cannot start the program {program:?} for {}; install it, or set `commands` under [launch]",
            self.arm()
        )
    }

    /// Has the session graded, if a log has this id.
    fn finish(&mut self, session: &str, effort_ignored: bool) -> anyhow::Result<()> {
        let category = self.arguments.category.clone();
        let mut request =
            Finish { category, effort_ignored, ..Finish::of(session, self.selections.clone()) };
        let mut reply = self.waiter.report(&request);
        if reply.as_ref().is_err_and(is_about_selection) {
            // A daemon that crashed while its store was failing has lost the selection.
            request.selection.clear();
            reply = self.waiter.report(&request);
        }
        match reply {
            Ok(Finished::Graded { session, mismatch }) => {
                self.launched.session = Some(session);
                self.launched.mismatch = mismatch;
                Ok(())
            }
            Err(error) if !has_code(&error, rpc::Error::PARAMETER) => Err(error),
            Ok(Finished::Failed { .. }) | Err(_) => Ok(()),
        }
    }

    fn fail(&mut self, failure: Failure, has_graded_session: bool) {
        if let Some(ending) = failure.ending(has_graded_session) {
            self.report_ending(&ending);
        }
        self.launched.failure = Some(failure);
    }

    fn report_ending(&self, ending: &Ending) {
        let failure = Some(Name(ending.to_string()));
        let request = Finish { selection: self.selections.clone(), failure, ..Finish::default() };
        if let Err(error) = self.waiter.report(&request) {
            say(format!("cannot close the selection: {error:#}"));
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

fn is_about_selection(error: &anyhow::Error) -> bool {
    error.downcast_ref::<rpc::Error>().is_some_and(|error| error.is_about("selection"))
}

fn in_words<S: Serializer>(failure: &Option<Failure>, serializer: S) -> Result<S::Ok, S::Error> {
    failure.as_ref().map(Failure::to_string).serialize(serializer)
}
