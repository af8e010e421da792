//! Decides what a script delivered, from its structure, its exit status and its output.

mod commits;
mod github;

use super::clues::Clues;
use super::shell::{Fate, Known, Role, Script, Step};
use super::{Commit, gh};
use crate::event::{Outcome, Output};

#[derive(Default)]
pub struct Verdict {
    pub files: Vec<String>,
    /// In the script's order.
    pub deliveries: Vec<Delivery>,
    /// Why something more may have been delivered.
    pub unseen: Option<&'static str>,
}

pub enum Delivery {
    Commit(Commit),
    Gh(gh::Act, Option<gh::Item>),
}

/// Everything that there is to go by.
struct Case<'a> {
    script: &'a Script,
    outcome: Outcome,
    clues: Clues,
}

/// What the output alone says about one step.
#[derive(Default)]
enum Evidence {
    #[default]
    None,
    /// It succeeded, and delivered this.
    Proof(Vec<Delivery>),
    /// If it ran at all, it delivered nothing.
    Denial,
}

pub fn of(script: &Script, outcome: Outcome, output: &dyn Output) -> Verdict {
    let mut verdict = Verdict::default();
    let matters = |step: &Step| step.can_deliver() || step.files().next().is_some();
    if outcome == Outcome::Refused || !script.steps.iter().any(matters) {
        return verdict;
    }
    // A status that no path through the script gives, as when it is killed, tells nothing.
    let Some(by_status) = script.fates(outcome, &[]).or_else(|| script.fates(Outcome::CutOff, &[]))
    else {
        return verdict;
    };
    let steps = || script.steps.iter().zip(&by_status);
    if steps().all(|(step, fate)| !step.can_deliver() && (fate.succeeded() || !matters(step))) {
        verdict.files = script.steps.iter().flat_map(Step::files).cloned().collect();
        return verdict;
    }

    let case = Case { script, outcome, clues: Clues::gather(script, output) };
    let mut evidence: Vec<Evidence> = steps().map(|_| Evidence::None).collect();
    commits::find(&case, &by_status, &mut evidence);
    github::find(&case, &by_status, &mut evidence);
    let known: Vec<Known> =
        script.steps.iter().zip(&evidence).map(|(step, found)| case.known(step, found)).collect();
    let fates = script.fates(outcome, &known).unwrap_or(by_status);
    for ((step, fate), evidence) in script.steps.iter().zip(fates).zip(evidence) {
        verdict.files.extend(case.written(step, fate).cloned());
        match (evidence, &step.role) {
            (Evidence::Proof(deliveries), _) => verdict.deliveries.extend(deliveries),
            (Evidence::None, _) if !fate.may_succeed => {}
            (Evidence::None, Role::Commit(git)) => {
                commits::infer(&case, step, git, fate, &mut verdict)
            }
            (Evidence::None, Role::Gh(request)) => {
                github::infer(&case, step, request, fate, &mut verdict)
            }
            _ => {}
        }
    }
    verdict
}

/// A script that ran well and cannot be read hides work if it names a command that delivers.
pub fn of_unparsed(text: &str, outcome: Outcome) -> Option<&'static str> {
    let has =
        |name: &str| text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|w| w == name);
    let delivers = has("git") && has("commit") || has("gh") || has("apply_patch");
    (delivers && outcome == Outcome::SUCCESS).then_some("unparsed-script")
}

impl Case<'_> {
    /// Whether the script is taken to have reached its end without failing.
    fn ended_well(&self) -> bool {
        matches!(self.outcome, Outcome::SUCCESS | Outcome::Unknown)
    }

    fn known(&self, step: &Step, evidence: &Evidence) -> Known {
        let alone = |same: &dyn Fn(&Step) -> bool| {
            self.script.steps.iter().filter(|s| same(s)).count() == 1
        };
        let echoed = step.echo().filter(|&text| self.clues.echoed.contains(text));
        match step.role {
            _ if matches!(evidence, Evidence::Proof(_)) => Known::Succeeded,
            _ if echoed.is_some() && alone(&|other| other.echo() == echoed) => Known::Succeeded,
            Role::Patch if self.clues.patched && alone(&|s| matches!(s.role, Role::Patch)) => {
                Known::Succeeded
            }
            Role::Push if self.clues.pushed && alone(&|s| matches!(s.role, Role::Push)) => {
                Known::Ran
            }
            Role::Plain | Role::Echo(_) | Role::Status | Role::Log
                if !step.stderr_lost && !self.complains_of(step) =>
            {
                Known::DidNotFail
            }
            _ => Known::Nothing,
        }
    }

    fn complains_of(&self, step: &Step) -> bool {
        let clues = &self.clues;
        let by_name = match step.program.as_str() {
            "git" => !clues.pushed && (clues.blames("fatal") || clues.blames("error")),
            program => clues.blames(program),
        };
        by_name || step.writes().any(|write| clues.blames(&write.spelling))
    }

    fn written<'a>(&'a self, step: &'a Step, fate: Fate) -> impl Iterator<Item = &'a String> {
        let ran = fate.ran() && fate.may_succeed;
        let own = match step.role {
            Role::Patch => fate.succeeded() || ran && self.ended_well() && !self.clues.trouble,
            _ => fate.succeeded() || ran && !self.complains_of(step),
        };
        let edits = step.edits.iter().filter(move |_| own);
        let redirects = step
            .redirects
            .iter()
            .filter(move |write| fate.succeeded() || ran && !self.clues.blames(&write.spelling));
        edits.chain(redirects).map(|write| &write.file)
    }
}
