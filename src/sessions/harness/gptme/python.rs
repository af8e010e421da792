//! The `ipython` tool: plain Python, shell escapes, and the functions that drive sub-agents.

use super::markdown;
use crate::sessions::event::{Operation, Outcome, Sink};
use crate::sessions::harness::tools::Call;

/// The `ipython` functions that only look in on a sub-agent.
const SUB_AGENT_POLLS: &[&str] = &["_wait", "_status", "_list", "_read_log"];

/// The prefix of the script that is built for each `!` line.
const SUBSHELL: &str = "( ";

/// A cell becomes the shell script that would do the same, so that it is judged as it would be
/// in a harness whose only way to run Python is the shell.
pub fn operation(call: Call<'_>, sink: &mut dyn Sink) -> Option<Operation> {
    let Some(code) = call.arguments.get("code").str() else {
        return Some(call.command(Some("code"), sink));
    };
    if let Some(script) = shell_in_cell(&code) {
        return Some(call.with_script(script));
    }
    // What a sub-agent prints can leak into these cells, and its own log accounts for that.
    if sub_agent_functions(&code).next().is_some() {
        return directs_sub_agent(&code).then(|| call.other());
    }
    Some(call.with_script(format!("python3 - <<'IPYTHON_CELL'\n{code}\nIPYTHON_CELL")))
}

/// Whether a cell does more with a sub-agent than look in on it.
pub fn directs_sub_agent(code: &str) -> bool {
    sub_agent_functions(code).any(|name| !SUB_AGENT_POLLS.iter().any(|poll| name.starts_with(poll)))
}

/// How many sub-agents a cell that runs to its end starts, at the least.
pub fn sub_agents_started(code: &str) -> usize {
    let statements = code.lines().filter(|line| !line.starts_with([' ', '\t', '#']));
    let starts = |call: &str| {
        ["subagent(", "subagent_batch(", "subagent_parallel("]
            .iter()
            .any(|name| call.starts_with(name))
    };
    statements.filter(|line| line.split(" = ").take(2).any(starts)).count()
}

/// What follows `subagent` in the name of each such function that the cell calls.
fn sub_agent_functions(code: &str) -> impl Iterator<Item = &str> {
    code.split("subagent").skip(1).filter_map(|rest| {
        let (name, after) = rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_')?);
        after.starts_with('(').then_some(name)
    })
}

/// A `%%bash` cell's script, or the `!` lines, each of which gets a shell of its own.
fn shell_in_cell(code: &str) -> Option<String> {
    if let Some(("%%bash" | "%%sh", script)) = code.trim_start().split_once('\n') {
        return Some(script.to_owned());
    }
    let escapes = code.lines().filter_map(|line| line.trim_start().strip_prefix('!'));
    let script: String = escapes
        .filter(|line| !line.starts_with('='))
        .map(|line| format!("{SUBSHELL}{line}\n)\n"))
        .collect();
    (!script.is_empty()).then_some(script)
}

/// IPython does not pass on the status of a `!` line.
pub fn outcome(text: &str, operation: &Operation) -> Outcome {
    const FAILURES: [&str; 3] =
        ["Exception during execution on line ", "Exception: ", "Process exited with code "];
    let mut fence = None;
    let failed = text.lines().any(|line| {
        fence = match fence {
            Some(_) => fence.filter(|_| markdown::bare_fence(line) != fence),
            None => markdown::fence(line),
        };
        fence.is_none() && FAILURES.iter().any(|failure| line.starts_with(failure))
    });
    match operation {
        _ if failed => Outcome::Failed,
        Operation::Command { script, .. } if script.starts_with(SUBSHELL) => Outcome::Unknown,
        _ => Outcome::SUCCESS,
    }
}
