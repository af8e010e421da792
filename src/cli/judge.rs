//! `banditd judge`.

use super::output::Output;
use super::remote::{self, Target};
use crate::bounded::{Fraction, Name};
use crate::config::Places;
use crate::rpc::methods::Judge;

#[derive(clap::Args)]
pub struct Arguments {
    /// The run's log, or its session id
    #[arg(value_name = "LOG_OR_SESSION")]
    target: Target,
    /// Your own score for it, from 0 to 1
    score: Fraction,
    /// Whose score it is; each judge is compared only with itself
    #[arg(long)]
    judge: Option<Name>,
}

pub fn run(arguments: Arguments, places: &Places, out: &mut Output) -> anyhow::Result<()> {
    let Arguments { target: Target { log, session }, score, judge } = arguments;
    remote::call(&Judge { log, session, score, judge, prompt: None, reason: None }, places, out)
}
