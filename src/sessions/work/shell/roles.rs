//! Finds the role of a command from its program and its arguments.

use crate::sessions::work::role::Role;
use crate::sessions::work::{gh, git, patch, paths, programs, python};

const SEARCHES: &[&str] = &[
    "grep", "egrep", "fgrep", "rg", "ag", "find", "diff", "cmp", "test", "[", "which", "command",
    "pgrep",
];

/// The role of any program but git.
pub fn of(program: &str, words: &[String], stdin: &str) -> Role {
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
        _ if SEARCHES.contains(&program) => Role::Other,
        _ if programs::is_file_utility(program) => Role::Utility,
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
            request.map_or_else(|| git::role_of_unknown(program, words), Role::Gh)
        }
    }
}
