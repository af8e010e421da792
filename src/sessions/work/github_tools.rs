//! GitHub's MCP server and Codex's GitHub app, whose tools count as `gh` does.

use super::commits::LoggedCommit;
use super::gh::{Act, Item};
use super::journal::Contents;
use super::paths;
use super::refusals::Refusal;
use super::retries::Attempt;
use super::suspicion::field;
use super::verdict::{Delivery, UNSEEN_GH, Verdict};
use crate::json::Json;
use crate::sessions::event::{Change, Edit, Outcome, Output, Text};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Act(Act),
    /// Commits files straight to a branch on GitHub.
    Commit,
    /// Reads, or changes what earns nothing, such as a label.
    Nothing,
}

const READING: &[&str] = &["fetch", "get_", "list_", "search", "check_", "compare_", "download_"];
/// The prefixes of tools that change things and deliver nothing.
const HOUSEKEEPING: &[&str] = &[
    "update_",
    "label_",
    "assign_",
    "request_",
    "mark_",
    "resolve_",
    "unresolve_",
    "dismiss_",
    "remove_",
    "convert_",
    "enable_auto_merge",
    "rerun_",
    "actions_",
    "lock_",
    "unlock_",
    "fork_",
    "star_",
    "sub_issue_",
    "add_sub_issue",
    "add_issue_labels",
    "add_issue_assignees",
    "add_reaction",
    "add_comment_to_pending_review",
    "add_pull_request_review_comment",
    "delete_pending_",
    "create_pending_",
    "create_branch",
    "create_blob",
    "create_tree",
    "issue_write",
    "pull_request_review_write",
];
/// The prefixes of results that are errors, though the harness reports success.
const ERRORS: &[&str] =
    &["failed to ", "Error", "error", "GitHub API error", "missing required", "{\"error"];
const MAX_RESULT: usize = 64 << 10;

pub fn is_known(tool: &str, arguments: Json<'_>) -> bool {
    purpose(tool, arguments).is_some()
}

fn purpose(tool: &str, arguments: Json<'_>) -> Option<Purpose> {
    let tool = tool.to_ascii_lowercase();
    let is_addressed = arguments.get("owner").exists() && arguments.get("repo").exists();
    let (server, own) =
        tool.rsplit_once("__").or_else(|| tool.rsplit_once('.')).unwrap_or(("", &tool));
    let name = match own.split_once("github") {
        Some((_, name)) => name.trim_start_matches("-mcp-server"),
        None if server.contains("github") || is_addressed && !server.is_empty() => own,
        None => return None,
    };
    let name = name.trim_start_matches(['_', '-', '.']);
    let method = arguments.get("method").text();
    let closes = arguments.get("state").is("closed");
    Some(Purpose::Act(match (name, &*method) {
        ("create_pull_request", _) => Act::OpenPr,
        ("merge_pull_request", _) => Act::MergePr,
        ("create_issue", _) | ("issue_write", "create") => Act::OpenIssue,
        ("update_issue" | "update_issue_state" | "issue_write", _) if closes => Act::CloseIssue,
        (
            "add_issue_comment"
            | "add_comment_to_issue"
            | "add_reply_to_pull_request_comment"
            | "reply_to_review_comment",
            _,
        )
        | ("discussion_comment_write", "add" | "reply") => Act::Comment,
        (
            "add_review_to_pr"
            | "submit_pending_pull_request_review"
            | "create_and_submit_pull_request_review",
            _,
        )
        | ("pull_request_review_write", "submit_pending") => Act::Review,
        // Without an event, the review stays pending.
        ("create_pull_request_review" | "pull_request_review_write", _)
            if arguments.get("event").exists() =>
        {
            Act::Review
        }
        ("create_pull_request_review", _) => return Some(Purpose::Nothing),
        ("get_job_logs", _) if arguments.get("failed_only").is_true() => Act::ReadFailedLog,
        ("get_job_logs" | "fetch_workflow_job_logs", _) => Act::ReadLog,
        (
            "create_or_update_file"
            | "create_file"
            | "update_file"
            | "delete_file"
            | "push_files"
            | "create_commit",
            _,
        ) => {
            return Some(Purpose::Commit);
        }
        _ => {
            let is_idle = READING.iter().any(|prefix| name.starts_with(prefix))
                || name.ends_with("_read")
                || HOUSEKEEPING.iter().any(|prefix| name.starts_with(prefix))
                || name.ends_with("_reaction");
            return is_idle.then_some(Purpose::Nothing);
        }
    }))
}

pub fn verdict(
    tool: &str,
    arguments: Json<'_>,
    outcome: Outcome,
    output: &dyn Output,
    dir: &str,
) -> Verdict {
    let mut text = String::new();
    output.each_line(&mut |line| {
        let room = MAX_RESULT.saturating_sub(text.len());
        text.push_str(&line[..line.floor_char_boundary(room)]);
        text.push('\n');
    });
    let purpose = purpose(tool, arguments).unwrap_or(Purpose::Nothing);
    let was_not_merged = purpose == Purpose::Act(Act::MergePr)
        && text.replace([' ', '\\'], "").contains(r#""merged":false"#);
    let has_failed = outcome == Outcome::SUCCESS
        && (ERRORS.iter().any(|prefix| text.starts_with(prefix)) || was_not_merged);
    let mut verdict = Verdict::new(if has_failed { Attempt::Failed } else { outcome.into() });
    match (purpose, verdict.attempt) {
        (Purpose::Act(Act::ReadLog), _) if !text.contains("##[error]") => {}
        (Purpose::Act(act), Attempt::Succeeded) => {
            let url = text
                .split(['"', '\\', ' ', '\n'])
                .find(|word| word.contains("/pull/") && Item::at(word).is_some());
            let url = url.filter(|_| act == Act::OpenPr);
            verdict.pull_requests.extend(url.map(str::to_owned));
            verdict
                .deliveries
                .push(Delivery::Gh(act, url.and_then(Item::at).or_else(|| item(arguments))));
        }
        (Purpose::Commit, Attempt::Succeeded) => add_commit(arguments, dir, &mut verdict),
        (Purpose::Nothing | Purpose::Act(Act::ReadLog | Act::ReadFailedLog), _) => {}
        _ if outcome == Outcome::Refused => verdict.refusals.push(Refusal::Other),
        _ if matches!(outcome, Outcome::Unknown | Outcome::Lost) => {
            verdict.unseen = Some(UNSEEN_GH)
        }
        _ => {}
    }
    verdict
}

/// Adds the commit that a tool made on GitHub, and the files in it.
fn add_commit(arguments: Json<'_>, dir: &str, verdict: &mut Verdict) {
    for file in arguments.get("files").items().chain([arguments]) {
        let Some(path) = paths::file(dir, &file.get("path").text()) else { continue };
        let change = Text::of(file.get("content")).map_or(Change::Delete, Change::Whole);
        verdict.edits.push(Edit { path: path.clone(), change });
        verdict.files.push(path);
    }
    let mut contents = Contents::default();
    contents.count = Some(verdict.files.len());
    for file in &verdict.files {
        contents.list(paths::relative(file, dir));
    }
    let contents = contents.is_only_notes().then(|| Box::new(contents));
    let message = arguments.get("message").text();
    let commit = LoggedCommit { contents, ..LoggedCommit::new(None, message.lines().next()) };
    verdict.deliveries.push(Delivery::Commit(commit));
}

fn item(arguments: Json<'_>) -> Option<Item> {
    let (_, number) = field(arguments, &["prnumber", "pullnumber", "issuenumber"])?;
    let repo = match field(arguments, &["repositoryfullname", "repofullname"]) {
        Some((_, name)) => name.text().into_owned(),
        None => format!("{}/{}", arguments.get("owner").text(), arguments.get("repo").text()),
    };
    Item::new(&repo, number.raw().trim_matches('"'))
}
