//! What each of gptme's tools sets out to do.

use super::message::MessageKind;
use super::request::{Request, Tool};
use super::{edits, jobs, python};
use crate::sessions::event::{Event, Operation, Sink};
use crate::sessions::harness::tools::{Call, ToolMap};

const EDIT_KEYS: &[&str] = &["path", "content", "patch", "patches", "edit"];

/// The operation of a call, or `None` if it is no action. `result` is empty if it never came.
pub fn read(
    request: &Request,
    result: &str,
    dir: Option<&str>,
    tools: &ToolMap,
    sink: &mut dyn Sink,
) -> Option<Operation> {
    request.with_arguments(|arguments| {
        let call = Call { tool: &request.name, arguments, dir };
        match request.tool {
            Tool::Shell => Some(shell(call, sink)),
            Tool::Tmux => Some(call.command(Some("command"), sink)),
            Tool::Edit | Tool::PatchMany => Some(edit(request, call, result, sink)),
            Tool::Python => python::operation(call, sink),
            Tool::Gh => Some(gh(call, result, sink)),
            Tool::Plain if call.tool == "convert" && result.starts_with("Converted ") => {
                Some(converted(call, result, sink))
            }
            Tool::Plain => Some(call.other()),
            Tool::Bookkeeping => {
                jobs::watched_command(result).map(|script| call.with_script(script.to_owned()))
            }
            Tool::Foreign => tools.read(call, sink),
        }
    })
}

/// Up to version 0.33, `bg` at the start of a line sends it to the background.
fn shell(call: Call<'_>, sink: &mut dyn Sink) -> Operation {
    match call.arguments.get("command").str() {
        Some(script) => {
            let lines = script.split_inclusive('\n');
            call.with_script(lines.map(|line| line.strip_prefix("bg ").unwrap_or(line)).collect())
        }
        None => call.command(Some("command"), sink),
    }
}

fn edit(request: &Request, call: Call<'_>, result: &str, sink: &mut dyn Sink) -> Operation {
    let mut paths: Vec<String> = call.arguments.get("path").string().into_iter().collect();
    edits::with_patches(call.arguments, |patches| {
        paths.extend(patches.items().filter_map(|patch| patch.get("path").string()))
    });
    paths.retain(|path| !path.is_empty());
    if paths.is_empty() {
        paths.extend(reported_path(result));
    }
    if paths.is_empty() {
        // A model may forget the path, but an unknown key may be the path under a new name.
        let has_new_key = call.arguments.entries().any(|(key, _)| !EDIT_KEYS.contains(&&*key));
        if has_new_key || MessageKind::of(result) == MessageKind::Wrote {
            sink.emit(Event::unread_work(&format!("field:{}.path", call.tool)));
        }
        return call.other();
    }
    let edits =
        if sink.wants_edits() { edits::of(request, call.arguments, &paths) } else { Vec::new() };
    Operation::Write { edits, paths, dir: call.dir.map(str::to_owned) }
}

fn converted(call: Call<'_>, result: &str, sink: &mut dyn Sink) -> Operation {
    match result.lines().next().and_then(|line| line.rsplit_once(" → ")) {
        Some((_, path)) => Operation::write(path.to_owned(), call.dir.map(str::to_owned)),
        None => call.write(Some("output_path"), sink),
    }
}

/// `hashline_edit` can name its file in the body alone.
fn reported_path(result: &str) -> Option<String> {
    Some(result.strip_prefix("hashline_edit applied to `")?.split_once('`')?.0.to_owned())
}

/// The tool splits its input into words and runs `gh` on them, with no shell.
fn gh(call: Call<'_>, result: &str, sink: &mut dyn Sink) -> Operation {
    let Some(input) = call.arguments.get("command").str() else {
        return call.command(Some("command"), sink);
    };
    let mut words = shlex::split(input.strip_prefix("gh ").unwrap_or(&input)).unwrap_or_default();
    // Its `run view` fetches the logs of failed jobs unasked.
    if result.starts_with("## Run ") && result.contains("\n### Failed Job Logs\n") {
        words.push("--log-failed".to_owned());
    }
    let words = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
    call.with_script(format!("gh {words}"))
}
