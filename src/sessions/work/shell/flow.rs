//! Works out which steps ran and succeeded.
//!
//! A script's control flow is a list of operations with forward jumps, and the shell's state is
//! one bit: whether the last command succeeded. A pass in each direction leaves just the paths
//! that lead from the start to the recorded exit status.

use crate::sessions::event::Outcome;

#[derive(Clone, Copy, Debug)]
pub enum Op {
    /// Runs the next step.
    Run,
    /// Sets the status: true for success.
    Set(bool),
    Not,
    Jump {
        when: When,
        to: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Succeeded,
    Failed,
    Always,
    /// On a condition that cannot be followed.
    Perhaps,
}

/// What the output tells of a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Known {
    #[default]
    Nothing,
    Ran,
    Succeeded,
    /// It succeeded or never ran.
    DidNotFail,
    /// It failed or never ran.
    DidNotSucceed,
    Skipped,
}

impl Known {
    fn ran(self) -> bool {
        matches!(self, Self::Ran | Self::Succeeded)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct StepResult {
    pub may_succeed: bool,
    pub may_fail: bool,
    may_be_skipped: bool,
}

impl StepResult {
    pub fn ran(self) -> bool {
        !self.may_be_skipped
    }

    pub fn succeeded(self) -> bool {
        self.ran() && !self.may_fail
    }
}

/// A place in the flow, and whether the last command succeeded.
type Position = (usize, bool);

pub fn results(flow: &[Op], outcome: Outcome, known: &[Known]) -> Option<Vec<StepResult>> {
    // A timeout or a signal can end a script at any step.
    let stopped = matches!(
        outcome,
        Outcome::CutOff | Outcome::Lost | Outcome::Exited(124 | 130 | 137 | 143 | ..0)
    );
    let end = flow.len();
    let edges = edges(flow, known);
    let slot = |(at, succeeded): Position| at * 2 + usize::from(succeeded);

    let mut reached = vec![false; (end + 1) * 2];
    let mut reaches_end = reached.clone();
    reached[slot((0, true))] = true;
    reaches_end[slot((end, true))] =
        stopped || matches!(outcome, Outcome::SUCCESS | Outcome::Unknown);
    reaches_end[slot((end, false))] = outcome != Outcome::SUCCESS;
    for &(from, to) in &edges {
        reached[slot(to)] |= reached[slot(from)];
    }
    for &(from, to) in edges.iter().rev() {
        reaches_end[slot(from)] |= reaches_end[slot(to)];
    }

    let mut results =
        vec![StepResult { may_succeed: false, may_fail: false, may_be_skipped: true }; end];
    let mut furthest = 0;
    let live = edges.iter().filter(|&&(from, to)| reached[slot(from)] && reaches_end[slot(to)]);
    for &((at, _), (to, succeeded)) in live {
        if to == at + 1 {
            results[at].may_be_skipped &= furthest > at;
            results[at].may_succeed |= succeeded;
            results[at].may_fail |= !succeeded;
        }
        furthest = furthest.max(to);
    }
    let steps = results.into_iter().zip(flow).filter(|(_, op)| matches!(op, Op::Run));
    let mut results: Vec<StepResult> = steps.map(|(result, _)| result).collect();
    if stopped {
        let proven = known.iter().rposition(|known| known.ran()).map_or(0, |last| last + 1);
        for result in results.iter_mut().skip(proven) {
            result.may_be_skipped = true;
        }
    }
    reaches_end[slot((0, true))].then_some(results)
}

/// Every move between positions that agrees with what is known, in the order of the flow.
fn edges(flow: &[Op], known: &[Known]) -> Vec<(Position, Position)> {
    let mut known = known.iter().copied();
    let facts: Vec<Known> = flow
        .iter()
        .map(|op| match op {
            Op::Run => known.next().unwrap_or_default(),
            _ => Known::Nothing,
        })
        .collect();
    let mut required = (0..flow.len()).filter(|&at| facts[at].ran()).peekable();

    let mut edges = Vec::with_capacity(flow.len() * 4);
    for (at, op) in flow.iter().enumerate() {
        required.next_if_eq(&at);
        let limit = required.peek().copied().unwrap_or(flow.len());
        for status in [false, true] {
            let next = |status| Some((at + 1, status));
            let moves = match *op {
                Op::Run if matches!(facts[at], Known::Succeeded | Known::DidNotFail) => {
                    [next(true), None]
                }
                Op::Run if facts[at] == Known::DidNotSucceed => [next(false), None],
                Op::Run if facts[at] == Known::Skipped => [None, None],
                Op::Run => [next(true), next(false)],
                Op::Set(status) => [next(status), None],
                Op::Not => [next(!status), None],
                Op::Jump { when: When::Perhaps, to } => [next(status), Some((to, status))],
                Op::Jump { when: When::Succeeded, .. } if !status => [next(status), None],
                Op::Jump { when: When::Failed, .. } if status => [next(status), None],
                Op::Jump { to, .. } => [Some((to, status)), None],
            };
            for to in moves.into_iter().flatten() {
                // No jump may pass over a step that is known to have run.
                if to.0 <= limit {
                    edges.push(((at, status), to));
                }
            }
        }
    }
    edges
}
