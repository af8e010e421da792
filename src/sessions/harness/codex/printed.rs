//! Finds the results of a script's commands in what the script chose to print.

use super::ids::id_of;
use super::response::{Response, Status, captured, without_notice};
use crate::json::{Json, with_json};
use crate::sessions::event::Outcome;
use crate::sessions::harness::captured::Captured;

/// One response for each of `calls` commands and polls, in order. `None` if a result was printed
/// whole, but in a shape that is not known.
pub fn responses(blocks: &[String], calls: usize) -> Option<Vec<Response>> {
    let mut pieces = Vec::new();
    // An applied patch prints as an empty object.
    for block in blocks.iter().filter(|block| *block != "{}") {
        let results = whole_results(block)?;
        if results.is_empty() {
            pieces.push(Response::ended(Outcome::Unknown, captured(block)));
        }
        pieces.extend(results);
    }
    let has_status = |piece: &&Response| piece.status != Status::Ended(Outcome::Unknown);
    if pieces.iter().filter(has_status).count() == calls {
        return Some(pieces.iter().filter(has_status).cloned().collect());
    }
    if calls == 1 && pieces.len() == 1 {
        return Some(pieces);
    }
    // The output cannot be matched to the calls, so each call may have printed any of it.
    let text: Vec<&str> = pieces.iter().map(|piece| piece.output.text()).collect();
    Some(vec![Response::ended(Outcome::Unknown, Captured::partial(&text.join("\n"))); calls])
}

fn whole_results(block: &str) -> Option<Vec<Response>> {
    let text = without_notice(block);
    if !text.starts_with(['{', '[']) {
        return Some(Vec::new());
    }
    // One such key alone may belong to JSON that a command printed.
    let keys = ["chunk_id", "wall_time_seconds", "exit_code", "output"];
    let is_result =
        |value: &Json<'_>| keys.iter().filter(|key| value.get(key).exists()).count() > 1;
    with_json(text, |json| {
        if !json.exists() {
            return Some(cut_result(text).into_iter().collect());
        }
        let read = |result: Json<'_>| {
            let text = result.get("output").str()?;
            // A patch that was caught on its way to the shell has its status in the text.
            let parsed = status(result).map(|status| Response { status, output: captured(&text) });
            parsed.or_else(|| Response::parse(&text))
        };
        json.descendants().filter(is_result).map(read).collect()
    })
}

/// A result that is no longer JSON, because its output was cut in the middle of an escape.
fn cut_result(text: &str) -> Option<Response> {
    let (head, output) = text.split_once(r#","output":""#)?;
    let status = with_json(&format!("{head}}}"), status)?;
    let output = output.trim_end_matches("\"}").replace("\\r", "\r").replace("\\n", "\n");
    Some(Response { status, output: Captured::partial(&output) })
}

fn status(result: Json<'_>) -> Option<Status> {
    let ended = result.get("exit_code").number().map(|code| Status::Ended(Outcome::Exited(code)));
    ended.or_else(|| id_of(result.get("session_id")).map(Status::Running))
}
