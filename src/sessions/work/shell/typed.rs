//! Reads keystrokes sent to a running process, if that is a shell.

use super::lower::Lowering;
use super::script::Script;
use super::{parse, words, wrappers};
use crate::sessions::work::args::Args;
use crate::sessions::work::{paths, programs};

/// How many chunks an unfinished command, such as a here-document, may span.
const MAX_CHUNKS: usize = 256;
const INTERPRETERS: &[&str] =
    &["python", "python3", "ipython", "node", "irb", "psql", "sqlite3", "mysql"];
/// What is typed to leave an interpreter.
const EXITS: &[&str] = &["exit", "exit()", "quit", "quit()", ".exit", ".quit", r"\q"];
const CTRL_C: char = '\x03';
const CTRL_D: char = '\x04';
const CTRL_U: char = '\x15';

/// The commands that `text` completes, in the shell that `earlier` left behind.
pub fn read_typed(into: &str, earlier: &[String], text: &str, dir: &str) -> Option<Script> {
    let into = wrappers::unwrapped(into);
    if !starts_shell(&into) {
        return Some(Script::default());
    }
    let mut lowering = Lowering::new(dir);
    lowering.source(&into);
    let mut terminal = Terminal::default();
    for lines in earlier.iter().filter_map(|chunk| terminal.enter(chunk)) {
        if lines.contains('=') || ["cd", "pushd", "popd", "()"].iter().any(|w| lines.contains(w)) {
            lowering = lowering.continued();
            lowering.source(&lines);
        }
    }
    let lines = terminal.enter(text).unwrap_or_default();
    lowering = lowering.continued();
    lowering.source(&lines);
    let typed = lines.lines().map(|line| line.trim().to_owned()).filter(|line| !line.is_empty());
    Some(Script { typed: typed.take(MAX_CHUNKS).collect(), ..lowering.finish()? })
}

/// Whether the command ends by starting a shell that reads what is typed.
fn starts_shell(command: &str) -> bool {
    let last = command.rsplit([';', '&', '\n']).next().unwrap_or(command);
    let words: Vec<String> = last.split_whitespace().map(str::to_owned).collect();
    let assignments = words.iter().take_while(|w| words::assignment(w).is_some()).count();
    let (command, _) = wrappers::without_wrappers(&words[assignments..]);
    let Some((program, arguments)) = command.split_first() else { return false };
    let name = paths::name(program);
    if matches!(name, "docker" | "podman" | "kubectl" | "ssh") {
        return arguments.last().is_some_and(|last| programs::is_shell(paths::name(last)));
    }
    let args = Args::parse(arguments, &["-o", "-O", "--rcfile", "--init-file"]);
    (programs::is_shell(name) || program.contains("$SHELL")) && args.operands.is_empty()
}

#[derive(Default)]
struct Terminal {
    /// Typed, and not yet a whole command.
    pending: String,
    chunks: usize,
    /// The shell has started another interpreter, which now gets the keystrokes.
    in_interpreter: bool,
}

impl Terminal {
    /// Takes keystrokes, and returns the commands that the shell runs on them.
    fn enter(&mut self, keys: &str) -> Option<String> {
        if self.in_interpreter {
            let leaves = |line: &str| EXITS.contains(&line.trim());
            self.in_interpreter = !keys.contains(CTRL_D) && !keys.lines().any(leaves);
            return None;
        }
        if keys.contains([CTRL_C, CTRL_U]) || self.chunks >= MAX_CHUNKS {
            *self = Self::default();
        }
        let keys = keys.rsplit([CTRL_C, CTRL_U]).next().unwrap_or(keys);
        self.pending.push_str(&keys.replace("\r\n", "\n").replace('\r', "\n").replace(CTRL_D, ""));
        self.chunks += 1;
        let end = self.pending.rfind('\n')?;
        let lines = &self.pending[..end];
        if lines.ends_with('\\')
            || matches!(parse::program(lines), Err(parse::ParseFailure::Unfinished))
        {
            return None;
        }
        let last = lines.lines().last().unwrap_or_default().trim();
        self.in_interpreter = INTERPRETERS.contains(&last);
        self.chunks = 0;
        Some(self.pending.drain(..=end).collect())
    }
}
