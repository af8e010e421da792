//! What is known of programs by name.

use super::Role;
use super::words::is_name_char;
use crate::sessions::work::args::{Args, among};
use crate::sessions::work::{gh, git, patch, paths, python};

pub fn is_shell(program: &str) -> bool {
    matches!(program, "bash" | "sh" | "zsh" | "dash" | "ksh" | "ash")
}

/// Whether the program prints `name: reason` whenever it fails.
pub fn is_plain(program: &str) -> bool {
    among(
        program,
        "cat cd pushd popd chmod cp dd echo printf install ln ls mkdir mv pwd rm sed tee touch head tail",
    )
}

/// The command that wrappers such as `env` and `timeout` run, and the folder that they run it in.
pub fn without_wrappers(mut words: &[String]) -> (&[String], Option<&str>) {
    let mut dir = None;
    while let Some((program, arguments)) = words.split_first() {
        let program = paths::name(program);
        let runs = among(program, "uv poetry pipenv pdm hatch");
        let arguments = match arguments.split_first() {
            Some((verb, rest)) if runs && verb == "run" => rest,
            _ if runs => break,
            Some((verb, _)) if program == "rtk" && among(verb, "test lint") => break,
            Some((verb, rest)) if program == "rtk" && among(verb, "proxy err summary") => rest,
            _ => arguments,
        };
        let (valued, operands) = match program {
            "env" => ("-u --unset -C --chdir", 0),
            "sudo" | "doas" => ("-u --user -g --group -p -D --chdir", 0),
            "timeout" => ("-s --signal -k --kill-after", 1),
            "nice" | "ionice" => ("-n --adjustment -c", 0),
            "time" | "stdbuf" => ("-f --format -o -e -i", 0),
            "flock" => ("-w --wait --timeout -E --conflict-exit-code", 1),
            _ if runs => ("--with --python -p --project --package --extra --group --directory", 0),
            "command" | "builtin" | "exec" | "nohup" | "setsid" | "rtk" => ("", 0),
            _ => break,
        };
        let (options, rest) = Args::leading(arguments, valued);
        if program == "command" && options.has("-v -V") {
            break;
        }
        dir = options.value("-C -D --chdir --directory").or(dir);
        let assignments = rest.iter().take_while(|word| assignment(word).is_some()).count();
        words = rest.get(assignments + operands..).unwrap_or_default();
    }
    (words, dir)
}

/// Splits `name=value`.
pub fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| !name.is_empty() && name.chars().all(is_name_char))
}

/// What `printf` prints, for the two forms in which it writes whole lines.
pub fn printed_by_printf(words: &[String]) -> Option<String> {
    let text = match words {
        [form, lines @ ..] if among(form, r"%s %s\n") => lines.join("\n"),
        [text] if !text.contains('%') => text.replace(r"\n", "\n").replace(r"\t", "\t"),
        _ => return None,
    };
    paths::is_known(&text).then_some(text)
}

/// The role of any program but git.
pub fn role(program: &str, words: &[String], stdin: &str) -> Role {
    match program {
        "gh" if gh::commits(words, stdin) => Role::Proxy { quiet: true },
        "gh" => gh::read(words, stdin).map_or(Role::Other, Role::Gh),
        "apply_patch" | "applypatch"
            if !patch::names_a_file(words.first().map_or(stdin, String::as_str)) =>
        {
            Role::UnseenPatch
        }
        "apply_patch" | "applypatch" | "patch" => Role::Patch,
        "echo" if !words.is_empty() && words.iter().all(|word| paths::is_known(word)) => {
            Role::Echo(words.join(" ").trim().to_owned())
        }
        "glab" => gh::read_glab(words).map_or(Role::Other, Role::Gh),
        "jj" => git::jj(words).map_or(Role::Other, Role::Commit),
        "gt" => (git::graphite(words).map(Role::Commit))
            .or_else(|| gh::read_graphite(words).map(Role::Gh))
            .unwrap_or_default(),
        // What it searches for may read like a command.
        _ if among(program, "grep egrep fgrep rg ag find diff cmp test [ which command pgrep") => {
            Role::Other
        }
        _ if is_plain(program) => Role::Plain,
        // It may keep git's answer to itself.
        _ if python::is_interpreter(program) && python::commits(words, stdin) => {
            Role::Proxy { quiet: true }
        }
        _ if words.first().map_or(stdin, String::as_str).starts_with("*** Begin Patch") => {
            Role::UnseenPatch
        }
        _ => {
            let handed = words.iter().position(|word| word == "gh");
            let request = handed.and_then(|at| gh::read(&words[at + 1..], stdin));
            request.map_or_else(|| git::through(program, words), Role::Gh)
        }
    }
}
