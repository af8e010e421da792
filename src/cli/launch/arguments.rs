//! What `launch` is asked to do.

use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};

use crate::cli::remote::use_named_arms;
use crate::config::Places;
use crate::launch::LONGEST_PROMPT;
use crate::policy::Bandit;
use crate::rpc::methods::Select;
use crate::util::bounded::{Name, Span};

#[derive(clap::Args)]
#[command(mut_arg("k", |k| k.help("The same as --lessons")))]
#[command(mut_arg("dry_run", |flag| {
    flag.help("Print the command, and neither run it nor record a selection")
}))]
#[command(mut_arg("arms", |arms| arms.num_args(1)))]
#[command(mut_arg("bandit", |bandit| bandit.hide(true)))]
#[command(mut_arg("prompt_text", |prompt| prompt.hide(true)))]
#[command(mut_arg("harness", |harness| harness.hide(true)))]
#[command(mut_arg("lease", |lease| lease.hide(true)))]
pub struct Arguments {
    /// What the agent is to do, or - for standard input
    #[arg(allow_hyphen_values = true)]
    pub(super) prompt: String,
    /// The folder to work in
    #[arg(long, default_value = ".")]
    pub(super) dir: PathBuf,
    /// Run in a new worktree and on a new branch, and leave the checkout as it is
    #[arg(long)]
    pub(super) worktree: bool,
    /// The commit that each worktree starts from; implies --worktree [default: HEAD]
    #[arg(long, value_name = "REVISION")]
    pub(super) base: Option<String>,
    /// Shell text that exits 0 if an attempt did the task. After a failure another attempt is
    /// made; implies --worktree
    #[arg(long, value_name = "COMMAND")]
    pub(super) check: Option<String>,
    /// How to grade the run: a review category is graded more gently. It is the context too, unless
    /// one is given
    #[arg(long)]
    pub(super) category: Option<Name>,
    /// Give at most this many of the lessons that fit [default: as configured, else 3]
    #[arg(long, value_name = "N", conflicts_with = "k")]
    pub(super) lessons: Option<usize>,
    /// End the run after this long [default: as configured, else 1h]
    #[arg(long)]
    pub(super) timeout: Option<Span>,
    /// Wait at most this long for a free arm and checkout, and then exit with 75 [default: no limit]
    #[arg(long, value_name = "DURATION", require_equals = true)]
    wait: Option<Option<Span>>,
    #[command(flatten)]
    pub(super) select: Select,
}

impl Arguments {
    /// Checks the arguments, and fills in what follows from them.
    pub(super) fn complete(&mut self, places: &Places) -> anyhow::Result<()> {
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
        ensure!(self.select.lease.is_none(), "`launch` takes a lease of its own");
        ensure!(self.select.prompt.is_none(), "`launch` takes its prompt without --prompt");
        ensure!(self.select.harness.is_none(), "`launch` picks the harness; narrow it with --arms");
        ensure!(self.dir.is_dir(), "--dir {} is not a folder", self.dir.display());
        self.dir = crate::util::files::absolute(&self.dir);
        self.select.context = self.select.context.take().or(self.category.clone());
        self.complete_task()?;
        use_named_arms(&mut self.select, places)
    }

    fn complete_task(&mut self) -> anyhow::Result<()> {
        self.worktree |= self.check.is_some() || self.base.is_some();
        if let Some(check) = &self.check {
            ensure!(!check.trim().is_empty(), "the check is empty");
            let new_key = || Name(format!("t-{:010x}", rand::random_range(0..1_u64 << 40)));
            self.select.task.get_or_insert_with(new_key);
        }
        if self.select.task.is_some() && self.select.repository.is_none() {
            let root = crate::repository::worktree_root(&self.dir);
            self.select.repository = root.and_then(|root| root.to_string_lossy().parse().ok());
        }
        let has_terms = self.select.attempts.is_some() || self.select.worth.is_some();
        ensure!(
            self.select.task.is_some() || !has_terms,
            "--attempts and --worth are for a task; give --check"
        );
        Ok(())
    }

    /// `None` is no limit. A dry run only looks, so it waits only if it is told to.
    pub(super) fn longest_wait(&self) -> Option<Duration> {
        match self.wait {
            Some(limit) => limit.map(|limit| limit.0),
            None => self.select.dry_run.then_some(Duration::ZERO),
        }
    }
}
