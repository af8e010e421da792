//! The commands, and how their results are shown.

mod audit;
mod consolidate;
mod dashboard;
mod demo;
mod discover;
mod doctor;
mod export;
mod grade;
mod health;
mod help;
mod hook;
mod import;
mod init;
mod judge;
mod launch;
mod lessons;
mod lists;
mod manual;
mod metrics;
mod output;
mod progress;
mod query;
mod recent_logs;
mod regrade;
mod remote;
mod report;
mod service;
mod show;
mod verify;
mod views;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::config::{LogFormat, Overrides, Places};
use crate::daemon;
use crate::rpc::{self, methods};
use crate::store::Store;
use crate::util::bounded::Name;
use output::Output;

/// `EX_TEMPFAIL`: no arm is free now.
const TRY_LATER: u8 = 75;

/// Solves more tasks for the money, with the coding agents that you already have.
#[derive(Parser)]
#[command(name = "banditd", version, max_term_width = 100, after_help = include_str!("examples.txt"))]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON instead of text
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    places: Overrides,
}

#[derive(Subcommand)]
enum Command {
    /// Grade logs, with no daemon and no store
    #[command(
        after_help = "Examples:\n  banditd grade --outcomes ~/.claude/projects ~/.codex/sessions\n  banditd grade --explain run.jsonl"
    )]
    Grade(grade::Arguments),
    /// Write a first configuration, from the harnesses found here
    Init(init::Arguments),
    /// Run the daemon in the foreground
    Run(daemon::Options),
    /// Run an agent on a task, and try another arm if the check fails
    #[command(
        after_help = "Examples:\n  while task=$(next-task); do banditd launch --check 'cargo test' \"$task\"; done\n  banditd launch --dry-run 'Fix the build'"
    )]
    Launch(launch::Arguments),
    /// Pick what to run next, and print only the arm
    #[command(
        after_help = "Examples:\n  arm=$(banditd select --arms codex:gpt-5.5,gptme:gpt-5.5 --id-file run.id)\n  banditd select --bandit lessons -k 5"
    )]
    Select(remote::SelectArguments),
    /// Say that a run is over, and grade it now
    #[command(after_help = "Examples:\n  banditd finish run.jsonl --selection \"$(cat run.id)\"")]
    Finish(remote::FinishArguments),
    /// Say that a run whose selection has a lease is still going
    Heartbeat(methods::Heartbeat),
    /// Give an arm one observation of your own
    #[command(after_help = "Examples:\n  banditd reward --bandit prompts terse 0.8 --key run-17")]
    Reward(methods::Reward),
    /// Say how much of a run's work was kept
    #[command(
        after_help = "Examples:\n  banditd outcome 01a2ac71 --kept 0\n  banditd outcome --bandit prompts --key run-17 --kept 1"
    )]
    Outcome {
        /// Its log, its id, or the beginning of its id
        #[arg(value_name = "LOG_OR_SESSION", conflicts_with_all = ["log", "session", "key"], required_unless_present_any = ["log", "session", "key"])]
        target: Option<remote::Target>,
        #[command(flatten)]
        request: methods::Outcome,
    },
    /// Show how good each arm is believed to be
    Arms(methods::Arms),
    /// Keep an arm from being picked
    Disable(methods::Switch),
    /// Let an arm be picked again, and end its cooldown
    Enable(methods::Switch),
    /// List sessions, newest first
    #[command(after_help = "Examples:\n  banditd sessions --status held --since 2h")]
    Sessions(methods::Sessions),
    /// List tasks, newest first
    #[command(after_help = "Examples:\n  banditd tasks --solved false --since 7d")]
    Tasks(methods::Tasks),
    /// Show what is running, and what needs attention
    Status(methods::Status),
    /// Follow grading events
    #[command(visible_alias = "subscribe")]
    Tail,
    /// Wait until every grade and outcome that is due is in
    Sync(methods::Sync),
    /// Say that a harness's grader was fixed, and open a new epoch
    Fix(methods::Fix),
    /// Ask the judge about a session, or hand in a score
    Judge(judge::Arguments),
    /// Accept, grade or exclude one session by hand
    #[command(
        after_help = "Examples:\n  banditd override 01a2ac71-9f44 --accept --note 'the unread call only read a file'"
    )]
    Override {
        /// Its log, its id, or the beginning of its id
        #[arg(value_name = "LOG_OR_SESSION")]
        target: remote::Target,
        #[command(flatten)]
        request: methods::Override,
    },
    /// List the open alarms
    Alarms(methods::Alarms),
    /// Close an alarm as false, and count what it held
    Dismiss(methods::Dismiss),
    /// Show whether the grades can be believed
    Audit(audit::Scope),
    /// Show what was solved, what it cost, and what to do
    Report(report::Arguments),
    /// Show which lessons help
    Lessons(lessons::Arguments),
    /// Write the report and its charts as one HTML page
    Dashboard(dashboard::Arguments),
    /// Print metrics in Prometheus's text format
    Metrics(metrics::Arguments),
    /// Explain one task, session or selection
    Show {
        /// A task's key, a log, a session's id or the beginning of it, or a selection's id
        #[arg(value_name = "WHAT")]
        target: Name,
    },
    /// Compare the stored grades with today's, and change nothing
    Regrade(regrade::Arguments),
    /// Take in the evidence or the session records of gptme-sessions
    Import(methods::Import),
    /// Print a bandit as a state file of gptme-sessions
    Export(export::Arguments),
    /// Merge twin lesson arms in a state file of gptme-sessions
    Consolidate(consolidate::Arguments),
    /// See that the store is whole, and that its totals add up
    Verify,
    /// Copy the store, even while the daemon runs
    Backup {
        /// The copy, which must not exist yet
        file: std::path::PathBuf,
    },
    /// Watch banditd work on generated logs, in a scratch folder
    Demo(demo::Arguments),
    /// See whether the daemon answers
    Ping {
        /// Also fail if it is unhealthy
        #[arg(long)]
        health: bool,
    },
    /// Find problems in the installation, and say how to mend them
    Doctor,
    /// Install or remove the systemd user service
    #[command(subcommand)]
    Service(service::Action),
    /// Say from a harness's hook that a session has ended
    Hook(hook::Arguments),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

/// Runs the `banditd` command with the process's arguments.
pub fn main() -> ExitCode {
    if crate::launch::guard::is_invoked() {
        return crate::launch::guard::main();
    }
    let matches = help::grouped(Cli::command()).try_get_matches();
    let cli = match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli,
        Err(misuse) if misuse.use_stderr() && hook::is_invoked(Cli::command()) => {
            let _ = misuse.print();
            return ExitCode::SUCCESS;
        }
        Err(misuse) => misuse.exit(),
    };
    let is_hook = matches!(cli.command, Command::Hook(_));
    match run(cli) {
        Ok(code) => code,
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::complain_fatally(&format!("{error:#}"));
            match error.downcast_ref::<rpc::Error>() {
                _ if is_hook => ExitCode::SUCCESS,
                Some(error) if error.code == rpc::Error::UNAVAILABLE => ExitCode::from(TRY_LATER),
                _ if error.is::<launch::CheckoutBusy>() => ExitCode::from(TRY_LATER),
                _ => ExitCode::FAILURE,
            }
        }
    }
}

impl Command {
    fn opens_the_store(&self) -> bool {
        matches!(
            self,
            Self::Audit(_)
                | Self::Backup { .. }
                | Self::Dashboard(_)
                | Self::Export(_)
                | Self::Judge(_)
                | Self::Lessons(_)
                | Self::Outcome { .. }
                | Self::Override { .. }
                | Self::Regrade(_)
                | Self::Report(_)
                | Self::Sessions(_)
                | Self::Show { .. }
                | Self::Tasks(_)
                | Self::Verify
        )
    }
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let mut out = Output::new(cli.json);
    let mut places = Places::resolve(&cli.places)?;
    if !matches!(cli.command, Command::Run(_) | Command::Service(_)) {
        discover::find_socket(&mut places);
    }
    if cli.command.opens_the_store() {
        discover::find_store(&mut places);
    }
    let code = dispatch(cli.command, &places, &mut out)?;
    out.flush()?;
    Ok(code)
}

fn dispatch(command: Command, places: &Places, out: &mut Output) -> anyhow::Result<ExitCode> {
    match command {
        Command::Grade(arguments) => return grade::run(&arguments, places, out),
        Command::Verify => return verify::run(places, out),
        Command::Run(mut options) => {
            options.log_format = options.log_format.or(out.wants_json.then_some(LogFormat::Json));
            daemon::run(places, options)
        }
        Command::Launch(arguments) => return launch::run(arguments, places, out),
        Command::Init(arguments) => init::run(&arguments, places, out),
        Command::Report(arguments) => report::run(&arguments, places, out),
        Command::Select(arguments) => arguments.run(places, out),
        Command::Finish(arguments) => remote::call(&arguments.into_request(), places, out),
        Command::Heartbeat(request) => remote::call(&request, places, out),
        Command::Reward(request) => remote::call(&request, places, out),
        Command::Outcome { target, request } => {
            let given = remote::Target {
                log: request.log.as_deref().map(crate::util::files::absolute),
                session: request.session.clone(),
            };
            let remote::Target { log, session } =
                target.map_or(given, |target| show::completed(target, places));
            remote::call(&methods::Outcome { log, session, ..request }, places, out)
        }
        Command::Arms(request) => query::run(&request, places, out),
        Command::Disable(arm) => remote::call(&methods::Disable(arm), places, out),
        Command::Enable(arm) => remote::call(&methods::Enable(arm), places, out),
        Command::Sessions(request) => lists::run(request, places, out),
        Command::Tasks(request) => lists::run(request, places, out),
        Command::Status(_) => query::status(places, out),
        Command::Sync(request) => {
            progress::during("waiting for the daemon", || remote::call(&request, places, out))
        }
        Command::Fix(request) => remote::call(&request, places, out),
        Command::Ping { health } => return health::ping(health, places, out),
        Command::Judge(arguments) => judge::run(arguments, places, out),
        Command::Override { target, request } => {
            let remote::Target { log, session } = show::completed(target, places);
            remote::call(&methods::Override { log, session, ..request }, places, out)
        }
        Command::Alarms(request) => query::run(&request, places, out),
        Command::Dismiss(request) => remote::call(&request, places, out),
        Command::Audit(scope) => return audit::run(&scope, places, out),
        Command::Lessons(arguments) => lessons::run(&arguments, places, out),
        Command::Dashboard(arguments) => dashboard::run(&arguments, places, out),
        Command::Metrics(arguments) => metrics::run(&arguments, places.clone(), out),
        Command::Show { target } => show::run(&target, places, out),
        Command::Regrade(arguments) => regrade::run(&arguments, places, out),
        Command::Import(request) => import::run(request, places, out),
        Command::Export(arguments) => export::run(&arguments, places, out),
        Command::Consolidate(arguments) => consolidate::run(&arguments, places, out),
        Command::Backup { file } => Store::copy(&places.store, &file),
        Command::Demo(arguments) => demo::run(&arguments, out),
        Command::Doctor => return doctor::run(places.clone(), out),
        Command::Service(action) => service::run(&action, places, out),
        Command::Hook(arguments) => hook::run(arguments, places),
        Command::Completions { shell } => manual::completions(Cli::command(), shell, out),
        Command::Man => manual::man(Cli::command(), out),
        Command::Tail => remote::tail(places, out),
    }?;
    Ok(ExitCode::SUCCESS)
}
