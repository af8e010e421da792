//! The shell's background jobs, and the commands that gptme adds to control them.

use super::message::number_after;
use super::request::{Request, Tool};
use crate::sessions::event::{Clipped, Event, Outcome, Output, Sink};
use crate::sessions::harness::jobs::Jobs;

/// Whether a shell call has the form of one of gptme's own job commands.
pub fn is_control(request: &Request) -> bool {
    if request.tool != Tool::Shell {
        return false;
    }
    request.with_arguments(|arguments| {
        let command = arguments.get("command").text();
        let words: Vec<&str> = command.split_whitespace().take(4).collect();
        match words[..] {
            ["jobs"] => true,
            ["output" | "wait" | "kill", job] | ["output" | "wait", job, _] => {
                job.parse::<u32>().is_ok()
            }
            _ => false,
        }
    })
}

/// The command of a `watch run`, which goes on like a job.
pub fn watched_command(result: &str) -> Option<&str> {
    let (_, command) = result.strip_prefix("Armed watch ")?.split_once(" (run): ")?;
    Some(command.rsplit_once(". You will receive").map_or(command, |(command, _)| command))
}

/// The job or watch that a message is about.
pub fn id(text: &str) -> &str {
    if let Some(rest) = text.strip_prefix("Armed watch ").or(text.strip_prefix("Watch ")) {
        return rest.split(' ').next().unwrap_or_default();
    }
    let rest = text.split_once('#').map_or("", |(_, rest)| rest);
    rest.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default()
}

/// Takes a poll's answer, or the notice of a job's end.
pub fn follow(text: &str, output: &dyn Output, jobs: &mut Jobs, sink: &mut dyn Sink) {
    if text.starts_with("Watch ") {
        let ending = text.split_once(" fired: process exited rc=").map_or("", |(_, rest)| rest);
        let (code, output) = ending.split_once(' ').unwrap_or((ending, ""));
        let outcome = code.parse().map_or(Outcome::Unknown, Outcome::Exited);
        jobs.finish(id(text), outcome, &Clipped(&output), sink);
        return;
    }
    let status = text.split(['\n', '`']).next().unwrap_or_default().to_lowercase();
    let code =
        number_after(&status, "(exit code: ").or_else(|| number_after(&status, "(exit code "));
    let more_may_come = status.contains("still draining") || status.contains("already finished");
    match code {
        Some(code) if !more_may_come => jobs.finish(id(text), Outcome::Exited(code), output, sink),
        None if status.starts_with("terminated") => jobs.end(id(text), Outcome::CutOff),
        None if status.contains("finished") => sink.emit(Event::unread_work("result:job")),
        _ => jobs.observe(id(text), output),
    }
}
