//! Takes off what stands around the real command: an argument vector, `bash -lc`, `env` and such.

use std::borrow::Cow;

use super::words::assignment;
use super::{parse, powershell};
use crate::json::Json;
use crate::sessions::work::args::Args;
use crate::sessions::work::paths;
use crate::sessions::work::programs::is_shell;

/// A script given as text or as an argument vector.
pub fn script_of(command: Json<'_>) -> Option<String> {
    if !command.is_array() {
        return command.string();
    }
    let quote = |word: Json<'_>| Some(format!("'{}'", word.str()?.replace('\'', r"'\''")));
    Some(command.items().map(quote).collect::<Option<Vec<_>>>()?.join(" "))
}

/// The script without a `bash -lc` around it, which some harnesses add and others do not.
pub fn unwrapped(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    match inner_script(text) {
        Some(script) => script.into(),
        None => text.into(),
    }
}

/// The script that `text` hands to a shell, if it does nothing else.
fn inner_script(text: &str) -> Option<String> {
    let first_word = text.split(' ').next().unwrap_or_default();
    let head = &text[..text.floor_char_boundary(80)];
    let names_powershell = head.contains("pwsh") || head.contains("powershell");
    if !is_shell(paths::name(first_word)) && !names_powershell {
        return None;
    }
    let words = parse::sole_command(text)?;
    let (program, arguments) = words.split_first()?;
    let program = paths::program(program);
    let is_usual_flag = |flag: &String| matches!(flag.as_str(), "-c" | "-l" | "-lc" | "--login");
    match arguments {
        [flags @ .., script]
            if is_shell(program) && !flags.is_empty() && flags.iter().all(is_usual_flag) =>
        {
            Some(script.trim().to_owned())
        }
        _ => powershell::script(program, arguments),
    }
}

/// The command that wrappers such as `env` and `timeout` run, and the folder that they run it in.
pub fn without_wrappers(mut words: &[String]) -> (&[String], Option<&str>) {
    let mut dir = None;
    while let Some((program, arguments)) = words.split_first() {
        let program = paths::name(program);
        let is_python_runner = matches!(program, "uv" | "poetry" | "pipenv" | "pdm" | "hatch");
        let arguments = match arguments.split_first() {
            Some((verb, rest)) if is_python_runner && verb == "run" => rest,
            _ if is_python_runner => break,
            Some((verb, _)) if program == "rtk" && matches!(verb.as_str(), "test" | "lint") => {
                break;
            }
            Some((verb, rest))
                if program == "rtk" && matches!(verb.as_str(), "proxy" | "err" | "summary") =>
            {
                rest
            }
            _ => arguments,
        };
        let (valued, operands): (&[&str], usize) = match program {
            "env" => (&["-u", "--unset", "-C", "--chdir"], 0),
            "sudo" | "doas" => (&["-u", "--user", "-g", "--group", "-p", "-D", "--chdir"], 0),
            "timeout" => (&["-s", "--signal", "-k", "--kill-after"], 1),
            "nice" | "ionice" => (&["-n", "--adjustment", "-c"], 0),
            "time" | "stdbuf" => (&["-f", "--format", "-o", "-e", "-i"], 0),
            "flock" => (&["-w", "--wait", "--timeout", "-E", "--conflict-exit-code"], 1),
            _ if is_python_runner => (
                &[
                    "--with",
                    "--python",
                    "-p",
                    "--project",
                    "--package",
                    "--extra",
                    "--group",
                    "--directory",
                ],
                0,
            ),
            "command" | "builtin" | "exec" | "nohup" | "setsid" | "rtk" => (&[], 0),
            _ => break,
        };
        let (options, rest) = Args::leading(arguments, valued);
        if program == "command" && options.has(&["-v", "-V"]) {
            break;
        }
        dir = options.value(&["-C", "-D", "--chdir", "--directory"]).or(dir);
        let assignments = rest.iter().take_while(|word| assignment(word).is_some()).count();
        words = rest.get(assignments + operands..).unwrap_or_default();
    }
    (words, dir)
}
