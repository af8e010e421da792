//! Finds the commits that inline Python makes, apart from those in a throwaway repository.

use std::collections::BTreeSet;

use super::tokens::Token::{self, Name, Punct, Text};
use super::tokens::{self, inside, split};

const SPAWNERS: &[&str] = &["run", "call", "check_call", "check_output", "Popen", "system"];
const FOLDER_MAKERS: &[&str] = &["mkdtemp", "TemporaryDirectory"];
/// These tie a temporary folder to a repository that outlasts it.
const LINKING_VERBS: &[&str] = &["clone", "worktree", "push"];

/// Whether the code starts `git commit` in a repository that may last.
pub fn may_last(code: &str) -> bool {
    let mut folders = TemporaryFolders::default();
    let (mut has_created, mut is_linked, mut has_committed) = (false, false, false);
    for statement in tokens::statements(code) {
        let tokens = &statement.tokens[..];
        for at in 0..tokens.len() {
            folders.follow(tokens, at);
            let [Name(function), Punct('('), arguments @ ..] = &tokens[at..] else { continue };
            if !SPAWNERS.contains(function) || !has_word(arguments, "git") {
                continue;
            }
            let has = |word: &str| has_word(arguments, word);
            has_created |= has("init");
            is_linked |= LINKING_VERBS.iter().copied().any(has);
            if has("commit") && !has("--amend") {
                if !has_created || !folders.hold_process(arguments) {
                    return true;
                }
                has_committed = true;
            }
        }
        folders.assign(tokens);
    }
    has_committed && is_linked
}

fn has_word(arguments: &[Token<'_>], wanted: &str) -> bool {
    inside(arguments).iter().any(|token| match token {
        Text(text) => text.split_whitespace().any(|word| word == wanted),
        _ => false,
    })
}

/// The folders that the code has made with `tempfile`, and those inside them.
#[derive(Default)]
struct TemporaryFolders<'a> {
    names: BTreeSet<&'a str>,
    /// The code has moved into one.
    is_current: bool,
}

impl<'a> TemporaryFolders<'a> {
    /// Follows a `chdir`, an `as` or a `for` at this place in a statement.
    fn follow(&mut self, tokens: &[Token<'a>], at: usize) {
        match tokens.split_at(at) {
            (_, [Name("chdir"), Punct('('), path @ ..]) => {
                self.is_current = self.hold(inside(path))
            }
            ([Name("with"), value @ ..], [Name("as"), Name(name), ..]) => {
                self.bind(name, split(value, ',').last().unwrap_or_default());
            }
            (_, [Name("for"), Name(name), ..]) => self.bind(name, &[]),
            _ => {}
        }
    }

    fn assign(&mut self, statement: &[Token<'a>]) {
        if let [Name(name), Punct('='), value @ ..] = statement {
            self.bind(name, value);
        }
    }

    fn bind(&mut self, name: &'a str, value: &[Token<'a>]) {
        if self.hold(value) {
            self.names.insert(name);
        } else {
            self.names.remove(name);
        }
    }

    /// Whether a path begins with one of the folders.
    fn hold(&self, path: &[Token<'a>]) -> bool {
        let is_wrapping = |token: &&Token<'_>| {
            matches!(
                token,
                Punct('.' | '(')
                    | Name("os" | "path" | "join" | "pathlib" | "Path" | "str" | "tempfile")
            ) && !matches!(token, Name(name) if self.names.contains(name))
        };
        match path.iter().find(|token| !is_wrapping(token)) {
            Some(Name(name)) => FOLDER_MAKERS.contains(name) || self.names.contains(name),
            Some(Text(text)) => self.hold_field(text),
            _ => false,
        }
    }

    /// Whether a formatted string begins with one of the folders, as `{box}/repo` does.
    fn hold_field(&self, text: &str) -> bool {
        let field = text.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        field.is_some_and(|(name, _)| self.names.contains(name))
    }

    /// Whether the process that these arguments start works in one of the folders.
    fn hold_process(&self, arguments: &[Token<'a>]) -> bool {
        let arguments = inside(arguments);
        let (mut named, mut cwd) = (Vec::new(), None);
        for at in 0..arguments.len() {
            match &arguments[at..] {
                [Name("cwd"), Punct('='), path @ ..] => cwd = Some(self.hold(path)),
                [Text("-C"), Punct(','), path @ ..] => named.push(self.hold(path)),
                [Text(script), ..] => {
                    let words = Vec::from_iter(script.split_whitespace());
                    let moves = words.windows(2).filter(|pair| matches!(pair[0], "cd" | "-C"));
                    named.extend(
                        moves.map(|pair| self.hold_field(pair[1].trim_matches(['"', '\'']))),
                    );
                }
                _ => {}
            }
        }
        if named.is_empty() { cwd.unwrap_or(self.is_current) } else { !named.contains(&false) }
    }
}
