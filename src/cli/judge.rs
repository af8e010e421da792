//! `banditd judge`.

use std::path::Path;

use anyhow::{Context, anyhow, bail};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::output::Output;
use super::remote::{self, Target};
use crate::config::{Config, Places};
use crate::judge::{Judge, Question};
use crate::rpc::methods;
use crate::sessions::{Search, Session, SessionReader};
use crate::store::Store;
use crate::util::bounded::{Fraction, Name};

#[derive(clap::Args)]
pub struct Arguments {
    /// The run's log, or its session id
    #[arg(value_name = "LOG_OR_SESSION")]
    target: Target,
    /// Your own score for it, from 0 to 1 [default: ask the configured judge]
    score: Option<Fraction>,
    /// Whose score it is; each judge is compared only with itself
    #[arg(long, requires = "score")]
    judge: Option<Name>,
    /// Print what the judge would be sent, and send nothing
    #[arg(long, conflicts_with = "score")]
    dry_run: bool,
}

pub fn run(arguments: Arguments, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let Arguments { target, score, judge, dry_run } = arguments;
    let request = match score {
        Some(score) => {
            let Target { log, session } = target;
            methods::Judge { log, session, score, judge, prompt: None, reason: None }
        }
        None if dry_run => return preview(&target, places, out),
        None => ask(target, places)?,
    };
    remote::call(&request, places, out)
}

fn preview(target: &Target, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let config = Config::load(places)?;
    let question = question(target, &config, places)?;
    match config.judge.and_then(|settings| settings.request_body(&question)) {
        Some(body) if out.wants_json => out.json(&body),
        None if out.wants_json => out.json(&serde_json::json!({ "input": question.to_string() })),
        _ => question.to_string().lines().try_for_each(|line| out.line(line)),
    }
}

fn ask(target: Target, places: &Places) -> anyhow::Result<methods::Judge> {
    let config = Config::load(places)?;
    let settings = config.judge.as_ref().with_context(|| {
        format!("give a score, or add a [judge] table to {}", places.config.display())
    })?;
    // A request costs money, so first see that its answer has somewhere to go.
    super::remote::connect(places)?;
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    std::thread::spawn(move || {
        for signal in signals.forever() {
            crate::util::program::stop_all();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
    let question = question(&target, &config, places)?;
    let score = Judge::new(settings, &places.store)
        .and_then(|judge| judge.ask(&question))
        .context("the judge gave no score")?;
    Ok(methods::Judge {
        log: target.log,
        session: target.session,
        score: Fraction(score.score),
        judge: Some(Name(score.judge)),
        prompt: score.prompt.map(Name),
        reason: score.reason,
    })
}

fn question(target: &Target, config: &Config, places: &Places) -> anyhow::Result<Question> {
    let reader = SessionReader::new(&config.sessions);
    let session = match &target.log {
        Some(log) => session_at(log, &reader)?,
        None => session_named(target.session.as_deref().unwrap_or_default(), &reader, places)?,
    };
    Ok(Question::about(&session, &reader, config.judge.as_ref())?)
}

fn session_at(log: &Path, reader: &SessionReader) -> anyhow::Result<Session> {
    let Search { mut sessions, problems } = reader.search(&[log.to_owned()], drop);
    if let Some(problem) = problems.first() {
        bail!("{problem}");
    }
    let only = sessions.pop().filter(|_| sessions.is_empty());
    only.with_context(|| format!("{} must hold exactly one session", log.display()))
}

fn session_named(id: &str, reader: &SessionReader, places: &Places) -> anyhow::Result<Session> {
    let session = Store::open_to_read(&places.store)?.read(|store| {
        let [thread] = &store.threads_named(id)?[..] else { return Ok(None) };
        let key = store.root_of(thread)?;
        anyhow::Ok(
            reader.assemble(store.parts_with_families(std::slice::from_ref(&key))?).take(&key),
        )
    })?;
    session.ok_or_else(|| anyhow!("{id:?} names no single session in the store; give its log"))
}
