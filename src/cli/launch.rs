//! `banditd launch`: one whole turn of an operator loop.

use std::io::Read;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use serde::Serialize;
use serde_json::json;

use super::output::{Output, complain};
use super::remote::{connect, use_named_arms};
use super::views::{View, aside};
use crate::config::{Config, Places};
use crate::launch::{self, CommandLine, End, LONGEST_PROMPT, Run, Signals};
use crate::ledger::Status;
use crate::ledger::availability::INTERRUPTED;
use crate::policy::Bandit;
use crate::rpc::methods::{Finish, Finished, Select, Selection, SelectionId};
use crate::rpc::{self, Client, ListedSession};
use crate::sessions::{Ending, REFUSED};
use crate::util::bounded::{Name, Span};

const BETWEEN_TRIES: Duration = Duration::from_secs(1);
/// How often to try a daemon that has gone, since it may only be restarting.
const RECONNECTS: usize = 30;

#[derive(clap::Args)]
#[command(mut_arg("k", |k| k.visible_alias("lessons").help("How many lessons to add to the prompt [default: as configured]")))]
#[command(mut_arg("dry_run", |flag| flag.help("Print the command, and neither run it nor record a selection")))]
#[command(mut_arg("arms", |arms| arms.num_args(1)))]
#[command(mut_arg("bandit", |bandit| bandit.hide(true)))]
pub struct Arguments {
    /// What the agent is to do, or - for standard input
    #[arg(allow_hyphen_values = true)]
    prompt: String,
    /// The folder to work in
    #[arg(long, default_value = ".")]
    dir: PathBuf,
    /// The kind of work; review categories are graded more gently. It is the context too, unless one is given
    #[arg(long)]
    category: Option<Name>,
    /// End the run after this long [default: as configured, else 1h]
    #[arg(long)]
    timeout: Option<Span>,
    /// While no arm is free, wait instead of exiting with 75
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    select: Select,
}

#[derive(Serialize)]
struct Launched {
    selection: u64,
    arm: String,
    exit_code: Option<i32>,
    failure: Option<String>,
    session: Option<Box<ListedSession>>,
}

/// A launch whose arm has been picked.
struct Turn<'a> {
    arguments: &'a Arguments,
    config: &'a Config,
    places: &'a Places,
    selections: Vec<SelectionId>,
    session: String,
    launched: Launched,
}

pub fn run(
    mut arguments: Arguments,
    places: &Places,
    out: &mut Output,
) -> anyhow::Result<ExitCode> {
    arguments.check(places)?;
    let (config, signals) = (Config::load(places)?, Signals::catch()?);
    let selection = arguments.select_arm(places, &signals)?;
    let arm = selection.picks.first().context("no arm was picked")?.arm.clone();
    let launched =
        Launched { selection: selection.id, arm, exit_code: None, failure: None, session: None };
    let session = uuid::Builder::from_random_bytes(rand::random()).into_uuid().to_string();
    let mut turn = Turn {
        arguments: &arguments,
        config: &config,
        places,
        selections: vec![SelectionId(selection.id)],
        session,
        launched,
    };
    if arguments.select.dry_run {
        let prompt = turn.prompt()?;
        return show_command(&turn.launched.arm, &turn.command(&prompt)?, out)
            .map(|()| ExitCode::SUCCESS);
    }
    let played = turn.play(&signals);
    let launched = turn.launched;
    launched
        .failure
        .iter()
        .filter(|_| played.is_ok())
        .for_each(|failure| complain(&format!("{}: {failure}", launched.arm)));
    out.present(&launched, |launched, screen| {
        launched.session.iter().for_each(|session| session.show(screen))
    })?;
    played.map(|()| if launched.failure.is_none() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Arguments {
    fn check(&mut self, places: &Places) -> anyhow::Result<()> {
        if self.prompt == "-" {
            let input = std::io::stdin().take(LONGEST_PROMPT as u64 + 1);
            self.prompt = std::io::read_to_string(input).context("cannot read the prompt")?;
        }
        ensure!(!self.prompt.trim().is_empty(), "the prompt is empty");
        ensure!(
            self.prompt.len() <= LONGEST_PROMPT,
            "a prompt may have at most {LONGEST_PROMPT} bytes"
        );
        ensure!(!self.prompt.contains('\0'), "the prompt has a NUL character");
        ensure!(
            self.select.bandit == Bandit::Harness,
            "only the harness bandit's arms can be launched"
        );
        ensure!(self.dir.is_dir(), "--dir {} is not a folder", self.dir.display());
        self.dir = crate::util::files::absolute(&self.dir);
        self.select.context = self.select.context.take().or(self.category.clone());
        use_named_arms(&mut self.select, places)
    }

    fn select_arm(&self, places: &Places, signals: &Signals) -> anyhow::Result<Selection> {
        let (request, mut has_said) =
            (Select { k: None, withhold: None, ..self.select.clone() }, false);
        loop {
            match connect(places)?.call(&request) {
                Err(error) if self.wait && has_code(&error, rpc::Error::UNAVAILABLE) => {
                    if !std::mem::replace(&mut has_said, true) {
                        complain(&format!("waiting: {error}"));
                    }
                    ensure!(!signals.wait(BETWEEN_TRIES), INTERRUPTED);
                }
                selection => return selection.inspect(aside),
            }
        }
    }
}

impl Turn<'_> {
    /// Whatever goes wrong, the selections are closed.
    fn play(&mut self, signals: &Signals) -> anyhow::Result<()> {
        let prompt = self.prompt().inspect_err(|_| self.give_up(INTERRUPTED, signals))?;
        let line = self.command(&prompt).inspect_err(|_| self.give_up("no command", signals))?;
        let timeout = self.arguments.timeout.unwrap_or(self.config.launch.timeout).0;
        let ran = launch::run(&line, &self.arguments.dir, timeout, signals)
            .inspect_err(|_| self.give_up("cannot start", signals));
        let ran = ran.with_context(|| format!("cannot start the program {:?} for {}; install it, or set `commands` under [launch]", line.words[0], self.launched.arm))?;
        self.launched.exit_code = ran.status.code();
        let ids =
            line.names_session.then(|| self.session.clone()).into_iter().chain(ran.printed_session);
        let session =
            ids.map(|id| self.finish(id, signals)).find_map(Result::transpose).transpose()?;
        let record = session.as_ref().map(|session| &session.record);
        let failure = match (ran.end, record) {
            (End::Interrupted, _) => Some(INTERRUPTED.to_owned()),
            (End::TimedOut, _) => Some("timeout".to_owned()),
            (_, Some(record)) if record.ending == Ending::ProviderError => record.reason.clone(),
            (_, Some(record))
                if record.reason.as_ref().is_some_and(|it| it.starts_with(REFUSED)) =>
            {
                record.reason.clone()
            }
            _ if !ran.status.success() => Some(ran.status.to_string()),
            (_, None) => Some("no log".to_owned()),
            (_, Some(record)) => (record.ending != Ending::Completed)
                .then(|| "it stopped before its turn was over".to_owned()),
        };
        // An arm that is neither graded nor cooled down would be picked again and again.
        let is_unseen = record
            .is_none_or(|it| it.status == Status::Excluded && it.ending != Ending::ProviderError);
        failure.iter().filter(|_| is_unseen).for_each(|failure| self.give_up(failure, signals));
        (self.launched.failure, self.launched.session) = (failure, session);
        Ok(())
    }

    /// With the lessons that are picked for it.
    fn prompt(&mut self) -> anyhow::Result<String> {
        let Arguments { prompt, select, .. } = self.arguments;
        let usual = NonZeroUsize::new(self.config.launch.lessons).filter(|_| {
            self.config.lesson_catalog().is_some_and(|it| it.in_use().next().is_some())
        });
        let Some(k) = select.k.or(usual) else { return Ok(prompt.clone()) };
        let request = Select { bandit: Bandit::Lessons, arms: None, k: Some(k), ..select.clone() };
        let selection = match connect(self.places)?.call(&request) {
            Err(error) if has_code(&error, rpc::Error::UNAVAILABLE) => return Ok(prompt.clone()),
            selection => selection.context("cannot pick lessons")?,
        };
        self.selections.push(SelectionId(selection.id));
        let mut prompt = prompt.clone();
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

    fn command(&self, prompt: &str) -> anyhow::Result<CommandLine> {
        let arm = &self.launched.arm;
        let line = self.config.launch.command(&Run { arm, prompt, session: &self.session })?;
        if line.drops_effort {
            complain(&format!(
                "the command for {arm} has no {{effort}}, so the harness is not told it"
            ));
        }
        Ok(line)
    }

    /// `None` if no log has this id.
    fn finish(&self, id: String, signals: &Signals) -> anyhow::Result<Option<Box<ListedSession>>> {
        let (log, session) =
            if id.starts_with('/') { (Some(id.into()), None) } else { (None, Some(Name(id))) };
        let request = Finish {
            log,
            session,
            selection: self.selections.clone(),
            category: self.arguments.category.clone(),
            ..Finish::default()
        };
        match self.daemon(signals)?.call(&request) {
            Ok(Finished::Graded { session, mismatch }) => {
                mismatch.iter().for_each(|mismatch| complain(&mismatch.to_string()));
                Ok(Some(session))
            }
            Err(error) if !has_code(&error, rpc::Error::PARAMETER) => Err(error),
            _ => Ok(None),
        }
    }

    fn give_up(&mut self, failure: &str, signals: &Signals) {
        self.launched.failure = Some(failure.to_owned());
        let request = Finish {
            selection: self.selections.clone(),
            failure: Some(Name(failure.to_owned())),
            ..Finish::default()
        };
        if let Err(error) = self.daemon(signals).and_then(|mut daemon| daemon.call(&request)) {
            complain(&format!("cannot close the selection: {error:#}"));
        }
    }

    fn daemon(&self, signals: &Signals) -> anyhow::Result<Client> {
        let mut tries = 0;
        loop {
            match connect(self.places) {
                Err(_) if tries < RECONNECTS && !signals.wait(BETWEEN_TRIES) => tries += 1,
                client => return client,
            }
        }
    }
}

fn has_code(error: &anyhow::Error, code: i32) -> bool {
    error.downcast_ref::<rpc::Error>().is_some_and(|error| error.code == code)
}

fn show_command(arm: &str, line: &CommandLine, out: &mut Output) -> anyhow::Result<()> {
    let environment = serde_json::Map::from_iter(
        line.variables.iter().map(|(name, value)| (name.clone(), json!(value))),
    );
    let shown = json!({ "arm": arm, "command": line.words, "environment": environment, "input": line.input });
    let variables = line.variables.iter().map(|(name, value)| format!("{name}={value} "));
    let text =
        String::from_iter(variables) + &shlex::try_join(line.words.iter().map(String::as_str))?;
    out.present(&shown, |_, screen| screen.line(text))
}
