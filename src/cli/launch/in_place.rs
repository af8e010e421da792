//! An attempt in the operator's own folder.

use super::attempt::Attempt;
use crate::launch::{Checkout, CommandLine, Fingerprint, Workplace};
use crate::runs::Conclusion;

/// `checkout` is `None` outside a repository.
pub fn run(
    attempt: &mut Attempt<'_>,
    line: &CommandLine,
    checkout: Option<&Checkout>,
) -> Conclusion {
    let before = checkout.and_then(Fingerprint::of);
    let place = Workplace { dir: &attempt.launch.arguments.dir, checkout, is_worktree: false };
    let exit = match attempt.run_harness(line, place) {
        Ok(exit) => exit,
        Err(error) => return attempt.abort(&error),
    };
    attempt.finish();
    // Looking at a large checkout takes time, and matters only for a hand-over.
    let has_changed = !attempt.could_not_run(&exit)
        || attempt.may_have_delivered()
        || has_changed_files(attempt, checkout, before);
    attempt.conclude(&exit, has_changed)
}

fn has_changed_files(
    attempt: &Attempt<'_>,
    checkout: Option<&Checkout>,
    before: Option<Fingerprint>,
) -> bool {
    match before {
        Some(before) => checkout.and_then(Fingerprint::of) != Some(before),
        // Without git, any action may have changed a file.
        None => attempt.attempted.session.as_ref().is_none_or(|it| it.record.signals.actions > 0),
    }
}
