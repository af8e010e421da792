//! What inline Python delivers, where it spells its paths and commands out.
//!
//! Some models edit this way as readily as others use an editing tool, so to pass over it would
//! grade the same edit lower in one harness than in another.

mod commits;
mod tokens;

use std::cell::Cell;
use std::collections::BTreeMap;

use super::args::Args;
use super::paths::{self, UNKNOWN};
use tokens::Token::{self, Name, Punct, Text};
use tokens::{MAX_TOKENS, inside, split};

/// The most paths that one expression or one scope stands for.
const MAX_PATHS: usize = 256;
const MAX_PATH: usize = 4096;
/// The bytes of paths that may be built for each byte of code. Lists and calls multiply them.
const BUDGET: usize = 64;

pub fn is_interpreter(program: &str) -> bool {
    let version = program.strip_prefix("python");
    version.is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'))
}

fn code<'a>(words: &'a [String], stdin: &'a str) -> &'a str {
    let (options, operands) = Args::leading(words, &["-c", "-m", "-W", "-X"]);
    let reads_stdin = !options.has(&["-m"]) && operands.first().is_none_or(|script| script == "-");
    options.value(&["-c"]).or(reads_stdin.then_some(stdin)).unwrap_or_default()
}

/// Whether `python WORDS <<< STDIN` starts `git commit`, other than in a throwaway repository.
pub fn commits(words: &[String], stdin: &str) -> bool {
    let code = code(words, stdin);
    code.contains("commit") && commits::may_last(code)
}

/// The paths that `python WORDS <<< STDIN` writes. One unknown path stands for all computed ones.
pub fn written(words: &[String], stdin: &str) -> Vec<String> {
    let code = code(words, stdin);
    let mut program = Program { budget: Cell::new(BUDGET * code.len()), ..Program::default() };
    for statement in tokens::statements(code) {
        program.follow(statement.indent, &statement.tokens);
    }
    let moves = code.contains("chdir(");
    let mut written = program.top.written;
    let spelled_out = written.len();
    written.retain(|path| !moves || path.starts_with('/'));
    let is_incomplete = program.has_computed_path.get() || written.len() < spelled_out;
    let may_be_scratch =
        paths::may_name_temp(code) || code.contains("tempfile") || code.contains("devnull");
    if is_incomplete && !may_be_scratch {
        written.push(UNKNOWN.into());
    }
    written
}

#[derive(Default)]
struct Program<'a> {
    top: Scope<'a>,
    /// The function that is being defined, with its name and the indent of its `def`.
    open: Option<(&'a str, usize, Scope<'a>)>,
    functions: BTreeMap<&'a str, Scope<'a>>,
    budget: Cell<usize>,
    /// It writes to a path that could not be followed.
    has_computed_path: Cell<bool>,
}

#[derive(Default)]
struct Scope<'a> {
    parameters: Vec<&'a str>,
    /// The paths that each name may stand for. None are known for one with no entry.
    names: BTreeMap<&'a str, Vec<String>>,
    /// In a function these may hold a [`placeholder`].
    written: Vec<String>,
}

/// Stands for an argument until the function is called.
fn placeholder(parameter: &str) -> String {
    format!("{UNKNOWN}{parameter}{UNKNOWN}")
}

impl<'a> Program<'a> {
    fn follow(&mut self, indent: usize, tokens: &[Token<'a>]) {
        if let Some((name, _, scope)) = self.open.take_if(|(_, outer, _)| indent <= *outer) {
            self.functions.insert(name, scope);
        }
        if let ([Name("def"), Name(name), Punct('('), rest @ ..], None) = (tokens, &self.open) {
            let mut scope = Scope::default();
            for argument in split(rest, ',') {
                let [Name(parameter), ..] = argument else { break };
                scope.parameters.push(parameter);
                scope.names.insert(parameter, vec![placeholder(parameter)]);
            }
            self.open = Some((name, indent, scope));
            return;
        }
        for at in 0..tokens.len() {
            let (before, rest) = tokens.split_at(at);
            match rest {
                [Name("for"), Name(name), Name("in"), list @ ..] => {
                    let values = self.paths(split(list, ':').next().unwrap_or_default());
                    self.scope().names.insert(name, values);
                }
                [Name("for" | "as"), ..] => self.forget(rest),
                [Name(function), Punct('('), arguments @ ..] => {
                    let files = self.call(before, function, arguments);
                    let written = &mut self.scope().written;
                    written.extend(files.into_iter().take(MAX_PATHS - written.len()));
                }
                _ => {}
            }
        }
        match tokens {
            [Name(name), Punct('='), value @ ..] => {
                let values = self.paths(value);
                self.scope().names.insert(name, values);
            }
            [Name(_), Punct(',' | '+' | '/' | ':'), ..] => self.forget(tokens),
            _ => {}
        }
    }

    fn scope(&mut self) -> &mut Scope<'a> {
        self.open.as_mut().map_or(&mut self.top, |(.., scope)| scope)
    }

    /// Forgets the names that an assignment or a loop binds in a way that is not followed.
    fn forget(&mut self, tokens: &[Token<'a>]) {
        let is_target = |token: &&Token<'_>| !matches!(token, Name("in") | Punct('=' | ':'));
        for token in tokens.iter().take(MAX_TOKENS).take_while(is_target) {
            if let Name(name) = token {
                self.scope().names.insert(name, Vec::new());
            }
        }
    }

    /// The files that a call writes. `before` is the statement up to the function's name.
    fn call(&self, before: &[Token<'a>], function: &str, arguments: &[Token<'a>]) -> Vec<String> {
        let argument = |at| split(arguments, ',').nth(at).unwrap_or_default();
        let writes = |at| match argument(at) {
            [Text(mode)] | [Name("mode"), Punct('='), Text(mode)] => {
                mode.len() <= 3 && mode.contains(['w', 'a', 'x', '+'])
            }
            _ => false,
        };
        match (before, function) {
            ([owner @ .., Punct('.')], "write_text" | "write_bytes") => {
                self.targets(receiver(owner))
            }
            ([owner @ .., Punct('.')], "open") if writes(0) => self.targets(receiver(owner)),
            (_, "open") if writes(1) => self.targets(argument(0)),
            ([.., Punct('.')], _) => Vec::new(),
            _ => match self.functions.get(function) {
                Some(called) => self.written_by(called, arguments),
                None => Vec::new(),
            },
        }
    }

    /// The files that a function of the script's own writes when it is given these arguments.
    fn written_by(&self, function: &Scope<'a>, arguments: &[Token<'a>]) -> Vec<String> {
        let mut files = self.charge(function.written.iter().cloned());
        for (parameter, argument) in function.parameters.iter().zip(split(arguments, ',')) {
            let hole = placeholder(parameter);
            let open: Vec<String> = files.extract_if(.., |file| file.contains(&hole)).collect();
            if !open.is_empty() {
                let values = self.targets(argument);
                files.extend(self.pairs(&open, &values, |file, value| file.replace(&hole, value)));
            }
        }
        files
    }

    /// The paths of an expression that is written to.
    fn targets(&self, expression: &[Token<'a>]) -> Vec<String> {
        let paths = self.paths(expression);
        if paths.is_empty() {
            self.has_computed_path.set(true);
        }
        paths
    }

    /// The paths that an expression may stand for.
    fn paths(&self, expression: &[Token<'a>]) -> Vec<String> {
        if expression.len() > MAX_TOKENS {
            return Vec::new();
        }
        let parts = split(expression, '/').map(|part| match part {
            // An escape, or a field that Python or the shell fills in.
            [Text(text)] if text.contains(['\\', '{', '$', '\n']) => Vec::new(),
            [Text(text)] => vec![(*text).to_owned()],
            [Name(name)] => {
                let own = self.open.as_ref().and_then(|(.., scope)| scope.names.get(name));
                self.charge(own.or(self.top.names.get(name)).into_iter().flatten().cloned())
            }
            [Name("pathlib"), Punct('.'), rest @ ..] => self.paths(rest),
            [Name("Path" | "str"), Punct('('), inner @ .., Punct(')')]
                if inside(inner).len() == inner.len() && split(inner, ',').count() == 1 =>
            {
                self.paths(inner)
            }
            [Punct('(' | '['), inner @ .., Punct(')' | ']')]
                if inside(inner).len() == inner.len() =>
            {
                split(inner, ',').flat_map(|item| self.paths(item)).take(MAX_PATHS).collect()
            }
            _ => Vec::new(),
        });
        let join = |folder: &str, name: &str| {
            if paths::is_known(name) {
                paths::resolve(folder, name)
            } else {
                format!("{folder}/{name}")
            }
        };
        parts.reduce(|folders, names| self.pairs(&folders, &names, join)).unwrap_or_default()
    }

    fn pairs(
        &self,
        left: &[String],
        right: &[String],
        join: impl Fn(&str, &str) -> String,
    ) -> Vec<String> {
        let all = left.iter().flat_map(|left| right.iter().map(move |right| (left, right)));
        let short = all.take(MAX_PATHS).filter(|(left, right)| left.len() + right.len() < MAX_PATH);
        self.charge(short.map(|(left, right)| join(left, right)))
    }

    /// As many of the paths as the budget allows.
    fn charge(&self, paths: impl Iterator<Item = String>) -> Vec<String> {
        let pay = |path: &String| {
            self.budget.set(self.budget.get().saturating_sub(path.len() + size_of::<String>()));
            self.budget.get() > 0
        };
        paths.take_while(pay).collect()
    }
}

/// The name, call or bracket that `tokens` end in. An attribute such as `self.path` gives nothing.
fn receiver<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let mut depth = 0;
    let is_balanced = |token: &Token<'_>| {
        depth += token.nesting();
        depth == 0
    };
    let Some(length) = tokens.iter().rev().take(MAX_TOKENS).position(is_balanced) else {
        return &[];
    };
    let start = tokens.len() - 1 - length;
    match tokens.split_at(start) {
        ([.., Name("Path")], [Punct('('), ..]) => &tokens[start - 1..],
        ([.., Punct('.')], _) | ([.., Name(_)], [Punct(_), ..]) => &[],
        (_, own) => own,
    }
}
