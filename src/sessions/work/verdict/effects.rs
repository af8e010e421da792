//! What one action wrote, delivered and was refused.

use std::sync::Arc;

use crate::sessions::event::Edit;
use crate::sessions::work::commits::{LoggedCommit, Reset};
use crate::sessions::work::gh;
use crate::sessions::work::journal::Preparation;
use crate::sessions::work::reach::Reach;
use crate::sessions::work::refusals::Refusal;
use crate::sessions::work::retries::Attempt;
use crate::sessions::work::role::Role;
use crate::sessions::work::scratch::FolderFact;
use crate::sessions::work::shell::{Step, StepResult, Write};

pub const UNSEEN_GH: &str = "gh-without-verdict";

pub struct Verdict {
    pub attempt: Attempt,
    pub folders: Vec<FolderFact>,
    pub edits: Vec<Edit>,
    /// The addresses of the pull requests that it opened.
    pub pull_requests: Vec<String>,
    pub files: Vec<String>,
    /// Files and patterns that it may have written.
    pub doubtful_files: Vec<String>,
    pub refusals: Vec<Refusal>,
    /// In the script's order.
    pub deliveries: Vec<Delivery>,
    /// Why something more may have been delivered.
    pub unseen: Option<&'static str>,
}

pub enum Delivery {
    Commit(LoggedCommit),
    /// A commit that was allowed to be empty, and did not show whether it was.
    PossiblyEmptyCommit(LoggedCommit),
    Amend(LoggedCommit),
    Preparation(Preparation),
    Reset(Arc<str>, Reset),
    Gh(gh::Act, Option<gh::Item>),
}

impl Verdict {
    pub fn new(attempt: Attempt) -> Self {
        Self {
            attempt,
            folders: Vec::new(),
            edits: Vec::new(),
            pull_requests: Vec::new(),
            files: Vec::new(),
            doubtful_files: Vec::new(),
            refusals: Vec::new(),
            deliveries: Vec::new(),
            unseen: None,
        }
    }

    pub(super) fn add_write(&mut self, write: &Write, is_sure: bool) {
        let file = write.file.clone();
        if is_sure && !write.is_doubtful {
            self.prepare(Preparation::Wrote(file.clone()));
            self.files.push(file);
        } else {
            self.prepare(Preparation::MayHaveWritten(file.clone()));
            self.doubtful_files.push(file);
        }
    }

    fn prepare(&mut self, preparation: Preparation) {
        self.deliveries.push(Delivery::Preparation(preparation));
    }

    /// Adds the effects of a step that need no proof in the output.
    pub(super) fn add_side_effects(&mut self, step: &Step, result: StepResult) {
        let was_written = |file| {
            self.files.iter().rev().take(step.files().count()).any(|written| written == file)
        };
        if !step.changes.is_empty()
            && result.ran()
            && result.may_succeed
            && step.files().all(was_written)
        {
            self.edits.extend(step.changes.iter().cloned());
        }
        if result.may_succeed {
            self.folders.extend(step.folders.iter().cloned());
        }
        if step.reach != Reach::Nothing && (result.may_succeed || result.may_fail) {
            self.prepare(Preparation::UnseenChange);
        }
        if let Some(staging) = step.staging.as_ref().filter(|_| result.may_succeed) {
            self.prepare(staging.clone());
        }
        if let Role::Reset(reset) = &step.role
            && result.ran()
            && result.may_succeed
        {
            self.prepare(Preparation::Staged(vec![step.dir.to_string()]));
            self.deliveries.push(Delivery::Reset((*step.dir).into(), reset.clone()));
        }
    }
}
