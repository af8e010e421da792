//! What a `git` command line sets out to do.

use std::rc::Rc;

use super::args::Args;
use super::commits::Reset;
use super::journal::Preparation;
use super::programs::GIT_GLOBAL_OPTIONS;
use super::reach::{self, Reach};
use super::role::{CommitKind, Committer, Role};
use super::scratch::FolderFact;
use super::{paths, writers};

#[rustfmt::skip]
const VALUED: &[&str] = &[
    "-m", "--message", "-F", "--file", "-C", "--reuse-message", "-c", "--reedit-message",
    "--author", "--date", "-t", "--template", "--fixup", "--squash", "--trailer", "--cleanup", "-X",
    "--strategy-option", "--strategy",
];

/// What a command does besides committing, in the folder where it runs.
#[derive(Default)]
pub struct Command {
    pub role: Role,
    pub files: Vec<String>,
    pub dir: Rc<str>,
    pub folders: Vec<FolderFact>,
    pub staging: Option<Preparation>,
}

pub fn read(words: &[String], stdin: &str, dir: &Rc<str>) -> Command {
    let (global, rest) = Args::leading(words, GIT_GLOBAL_OPTIONS);
    let dir =
        global.values(&["-C"]).fold(Rc::clone(dir), |dir, next| paths::resolve(&dir, next).into());
    let Some((verb, words)) = rest.split_first().filter(|_| !global.has(&["--help", "--version"]))
    else {
        return Command { dir, ..Command::default() };
    };
    let files = match verb.as_str() {
        "apply" => applied(words, stdin),
        "cherry-pick" | "revert" if Args::parse(words, &[]).has(&["-n", "--no-commit"]) => {
            vec![paths::UNKNOWN.into()]
        }
        "merge" if Args::parse(words, &[]).has(&["--squash"]) => vec![paths::UNKNOWN.into()],
        "mv" if !Args::parse(words, &[]).has(&["-n", "--dry-run"]) => {
            writers::copied("mv", words, &|_| false)
        }
        _ => Vec::new(),
    };
    let role = match verb.as_str() {
        "add" | "mv" | "rm" | "apply" | "config" | "init" | "checkout" | "switch" => Role::Utility,
        "push" => Role::Push,
        "rebase" => Role::Rebase,
        "reset" => reset(words).map_or(Role::Utility, Role::Reset),
        "status" if Args::parse(words, &[]).has(&["-s", "--short", "--porcelain"]) => Role::Utility,
        "status" => Role::Status,
        "rev-parse" | "branch" => Role::Utility,
        "log" | "show" => Role::Log,
        _ if verb != "commit" && is_named_for_committing(verb) => Role::Proxy { quiet: false },
        _ if reach::of_git(verb) == Reach::Commits => alias(words),
        _ => committer(verb, words, stdin).map_or(Role::Other, Role::Commit),
    };
    let staging = staging(verb, words, &dir);
    Command { role, files, folders: vec![folder_fact(verb, words, &dir)], staging, dir }
}

/// An alias that is given a message is taken to stand for a commit.
fn alias(words: &[String]) -> Role {
    let args = Args::parse(words, VALUED);
    if args.has(&["-m", "--message"]) && !args.has(&["--amend", "--dry-run"]) {
        Role::Proxy { quiet: args.has(&["-q", "--quiet"]) }
    } else {
        Role::Other
    }
}

/// The paths that a command chooses for the next commit.
fn staging(verb: &str, words: &[String], dir: &str) -> Option<Preparation> {
    let valued = match verb {
        "commit" => VALUED,
        "add" | "rm" | "mv" => &[],
        // These may stage any file.
        "apply" | "cherry-pick" | "merge" | "revert" => {
            return Some(Preparation::Staged(vec![dir.to_owned()]));
        }
        _ => return None,
    };
    let args = Args::parse(words, valued);
    let named: Vec<String> =
        args.operands.iter().filter_map(|path| paths::pattern(dir, path)).collect();
    Some(match verb {
        "commit" if args.has(&["-a", "--all", "-i", "--include"]) => {
            Preparation::Staged(vec![dir.to_owned()])
        }
        "commit" => Preparation::Only(named),
        _ if named.is_empty() => Preparation::Staged(vec![dir.to_owned()]),
        _ => Preparation::Staged(named),
    })
}

fn folder_fact(verb: &str, words: &[String], dir: &str) -> FolderFact {
    #[rustfmt::skip]
    const VALUED: &[&str] = &[
        "-b", "-B", "--branch", "--initial-branch", "--depth", "-o", "--origin", "-c", "--config",
        "--filter", "--object-format", "--template", "--reference",
    ];
    let at = |path: &str| paths::resolve(dir, path);
    let is_remote =
        |url: &str| url.contains('@') || url.contains("://") && !url.starts_with("file:");
    let words = if matches!(verb, "init" | "clone" | "worktree" | "remote") { words } else { &[] };
    match (verb, &Args::parse(words, VALUED).operands[..]) {
        ("init", path) => FolderFact::Created(at(path.first().unwrap_or(&"."))),
        ("clone", [from, to @ ..]) => cloned(from, to.first().copied(), dir),
        ("worktree", ["add", to, ..]) => FolderFact::Cloned { from: dir.to_owned(), to: at(to) },
        ("remote", ["add", _, url]) if is_remote(url) => FolderFact::Published(dir.to_owned()),
        _ => FolderFact::Checkout(dir.to_owned()),
    }
}

pub fn cloned(from: &str, to: Option<&str>, dir: &str) -> FolderFact {
    let to = paths::resolve(dir, to.unwrap_or(paths::name(from).trim_end_matches(".git")));
    let source = if from.contains(':') { "" } else { dir };
    FolderFact::Cloned { from: paths::resolve(source, from.trim_start_matches("file://")), to }
}

/// Returns `None` for a reset that only unstages, or that moves to somebody else's work.
fn reset(words: &[String]) -> Option<Reset> {
    let args = Args::parse(words, &[]);
    let [target] = args.operands[..] else { return None };
    match target.strip_prefix("HEAD").or(target.strip_prefix('@')) {
        Some("~") => Some(Reset::By(1)),
        Some(back) if back.chars().all(|c| c == '^') => Some(Reset::By(back.len())),
        Some(back) => back.strip_prefix('~')?.parse().ok().map(Reset::By),
        None => args.has(&["--soft"]).then(|| Reset::To(target.to_owned())),
    }
}

/// The role of an unknown program. It may commit if it is handed git's command line, as in
/// `docker exec app git commit`, or is named for it, as in `safe-commit.sh` or `make commit`.
pub fn role_of_unknown(program: &str, words: &[String]) -> Role {
    if let Some(at) = words.iter().position(|word| paths::name(word) == "git") {
        return match read(&words[at + 1..], "", &Rc::default()).role {
            Role::Commit(Committer { kind: CommitKind::Single, quiet, .. }) => {
                Role::Proxy { quiet }
            }
            _ => Role::Other,
        };
    }
    let target = words.iter().find(|&word| word != "run").map_or("", |word| paths::name(word));
    let is_named = is_named_for_committing(program) || is_named_for_committing(target);
    if is_named && !Args::parse(words, &[]).has(&["--amend", "--dry-run"]) {
        Role::Proxy { quiet: false }
    } else {
        Role::Other
    }
}

fn is_named_for_committing(name: &str) -> bool {
    let words = || name.split(['-', '_', '.']);
    words().any(|word| word == "commit")
        && !words().any(|word| ["pre", "test", "tests", "spec", "show", "log"].contains(&word))
        && !name.contains(char::is_whitespace)
}

fn committer(verb: &str, words: &[String], stdin: &str) -> Option<Committer> {
    let args = Args::parse(words, if verb == "commit" { VALUED } else { &["-m", "-F", "-X"] });
    if args.has(&["-h", "--help", "--dry-run", "--abort", "--quit", "--no-commit"]) {
        return None;
    }
    let kind = match verb {
        "commit" if args.has(&["--short", "--porcelain", "--long"]) => return None,
        "commit" if args.has(&["--amend"]) => CommitKind::Amend,
        "commit" => CommitKind::Single,
        "merge" | "pull" if args.has(&["--squash", "--ff-only", "--rebase", "-r"]) => return None,
        "merge" if args.has(&["--continue"]) => CommitKind::Single,
        "merge" if args.has(&["--no-ff"]) => CommitKind::ForcedMerge,
        "merge" => CommitKind::Merge,
        "pull" => CommitKind::Pull,
        "am" if !args.has(&["--skip", "--show-current-patch"]) => CommitKind::Mailbox,
        "cherry-pick" | "revert" if args.has(&["-n"]) => return None,
        "cherry-pick" | "revert" if args.has(&["--skip", "--ff"]) => CommitKind::PartialReplay,
        "cherry-pick" | "revert" => CommitKind::Replay,
        _ => return None,
    };
    let piped = (args.value(&["-F", "--file"]) == Some("-")).then_some(stdin);
    let message = args
        .value(&["-m", "--message"])
        .or(piped)
        .filter(|_| !matches!(verb, "cherry-pick" | "revert"));
    let quiet = args.has(&["-q", "--quiet"]);
    let allows_empty = args.has(&["--allow-empty"]);
    Some(Committer { kind, quiet, allows_empty, subject: subject(message) })
}

fn subject(message: Option<&str>) -> Option<String> {
    // It is compared with subjects that are masked.
    Some(crate::util::secrets::mask(message?.trim().lines().next()?.trim()))
}

pub fn jj(words: &[String]) -> Option<Committer> {
    let args =
        Args::parse(words, &["-m", "--message", "-R", "--repository", "-r", "--config", "--color"]);
    let kind = match args.operands[..] {
        _ if args.has(&["-h", "--help"]) => return None,
        ["commit" | "ci" | "split", ..] | ["new"] => CommitKind::Finish,
        ["describe" | "desc"] | ["describe" | "desc", "@"] => CommitKind::Describe,
        _ => return None,
    };
    // The message of `jj new` is that of the next commit.
    let message = args.value(&["-m", "--message"]).filter(|_| args.operands[0] != "new");
    Some(Committer {
        kind,
        quiet: args.has(&["--quiet"]),
        allows_empty: false,
        subject: subject(message),
    })
}

/// Reads a command of Graphite's `gt`.
pub fn graphite(words: &[String]) -> Option<Committer> {
    let args = Args::parse(words, &["-m", "--message", "--cwd", "--into"]);
    let (kind, quiet) = match args.operands[..] {
        _ if args.has(&["-h", "--help"]) => return None,
        // It prints only the end of git's summary.
        ["create" | "c", ..] if args.has(&["-m", "--message", "--ai"]) => {
            (CommitKind::Single, true)
        }
        ["modify" | "m", ..] if args.has(&["-c", "--commit"]) => (CommitKind::Single, false),
        ["modify" | "m", ..] => (CommitKind::Amend, false),
        _ => return None,
    };
    Some(Committer {
        kind,
        quiet,
        allows_empty: false,
        subject: subject(args.value(&["-m", "--message"])),
    })
}

fn applied(words: &[String], diff: &str) -> Vec<String> {
    let args = Args::parse(words, &["-p", "--directory"]);
    if args.has(&["--check", "--stat", "--numstat", "--summary", "--cached"])
        && !args.has(&["--apply"])
    {
        return Vec::new();
    }
    let dir = args.value(&["--directory"]).unwrap_or_default();
    let strip = args.value(&["-p"]).and_then(|n| n.parse().ok()).unwrap_or(1);
    writers::written_by_diff(diff, strip, dir)
}

/// Whether a subject that git printed can have come from the message `given`. Hooks add to
/// messages, and git joins the lines of the first paragraph.
pub fn subject_fits(given: &str, printed: &str) -> bool {
    given.split(paths::UNKNOWN).all(|part| printed.contains(part.trim()))
}
