//! What a `git` command line sets out to do.

use super::args::{Args, among};
use super::shell::Role;
use super::{patch, paths, writers};

/// A command that can make a commit.
#[derive(Debug)]
pub struct Committer {
    pub kind: Kind,
    pub quiet: bool,
    /// The first line of the message. Parts of it may be unknown.
    pub subject: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Makes exactly one commit if it succeeds.
    Single,
    /// Prints like a commit and adds none.
    Amend,
    /// A cherry-pick or revert: one commit for each that it is given.
    Replay,
    /// `git am`: one commit for each patch.
    Mailbox,
    /// Commits only if the histories have diverged.
    Merge,
    /// `merge --no-ff`: commits unless there is nothing to merge.
    ForcedMerge,
}

const GLOBAL: &str = "-C -c --git-dir --work-tree --namespace --config-env";
const VALUED: &str = "-m --message -F --file -C --reuse-message -c --reedit-message --author \
    --date -t --template --fixup --squash --trailer --cleanup -X --strategy-option --strategy";

/// The command's role, and the files that it writes.
pub fn read(words: &[String], stdin: &str) -> (Role, Vec<String>) {
    let (global, rest) = Args::leading(words, GLOBAL);
    let Some((verb, words)) = rest.split_first().filter(|_| !global.has("--help --version")) else {
        return (Role::Other, Vec::new());
    };
    let files = match verb.as_str() {
        "apply" => applied(words, stdin),
        "mv" if !Args::parse(words, "").has("-n --dry-run") => {
            writers::copied("mv", words, &|_| false)
        }
        _ => Vec::new(),
    };
    let role = match verb.as_str() {
        "add" | "mv" | "rm" | "apply" | "config" | "init" | "checkout" | "switch" => Role::Plain,
        "push" => Role::Push,
        "status" if Args::parse(words, "").has("-s --short --porcelain") => Role::Plain,
        "status" => Role::Status,
        "rev-parse" | "branch" => Role::Plain,
        "log" | "show" => Role::Log,
        "diff" | "grep" => Role::Question,
        _ if verb != "commit" && is_named_for_committing(verb) => Role::Proxy { quiet: false },
        _ => committer(verb, words, stdin).map_or(Role::Other, Role::Commit),
    };
    let dir = global.values("-C").fold(String::new(), |dir, next| paths::resolve(&dir, next));
    (role, files.iter().map(|file| paths::resolve(&dir, file)).collect())
}

/// The role of an unknown program. It may commit if it is handed git's command line, as in
/// `docker exec app git commit`, or is named for it, as in `scripts/safe-commit.sh` or `make commit`.
pub fn through(program: &str, words: &[String]) -> Role {
    if let Some(at) = words.iter().position(|word| paths::name(word) == "git") {
        return match read(&words[at + 1..], "").0 {
            Role::Commit(Committer { kind: Kind::Single, quiet, .. }) => Role::Proxy { quiet },
            _ => Role::Other,
        };
    }
    let target = words.iter().find(|&word| word != "run").map_or("", |word| paths::name(word));
    let is_named = is_named_for_committing(program) || is_named_for_committing(target);
    if is_named && !Args::parse(words, "").has("--amend --dry-run") {
        Role::Proxy { quiet: false }
    } else {
        Role::Other
    }
}

fn is_named_for_committing(name: &str) -> bool {
    let words = || name.split(['-', '_', '.']);
    words().any(|word| word == "commit")
        && !words().any(|word| among(word, "pre test tests spec show log"))
        && !name.contains(char::is_whitespace)
}

fn committer(verb: &str, words: &[String], stdin: &str) -> Option<Committer> {
    let args = Args::parse(words, if verb == "commit" { VALUED } else { "-m -F -X" });
    if args.has("-h --help --dry-run --abort --quit --no-commit") {
        return None;
    }
    let kind = match verb {
        "commit" if args.has("--short --porcelain --long") => return None,
        "commit" if args.has("--amend") => Kind::Amend,
        "commit" => Kind::Single,
        "merge" | "pull" if args.has("--squash --ff-only --rebase -r") => return None,
        "merge" if args.has("--continue") => Kind::Single,
        "merge" if args.has("--no-ff") => Kind::ForcedMerge,
        "merge" | "pull" => Kind::Merge,
        "am" if !args.has("--skip --show-current-patch") => Kind::Mailbox,
        _ if among(verb, "cherry-pick revert") && !args.has("-n") => Kind::Replay,
        _ => return None,
    };
    let piped = (args.value("-F --file") == Some("-")).then_some(stdin);
    let message = args.value("-m --message").or(piped).filter(|_| kind != Kind::Replay);
    let subject = message.and_then(|text| text.trim().lines().next()).map(|s| s.trim().to_owned());
    Some(Committer { kind, quiet: args.has("-q --quiet"), subject })
}

fn applied(words: &[String], diff: &str) -> Vec<String> {
    let args = Args::parse(words, "-p --directory");
    if args.has("--check --stat --numstat --summary --cached") && !args.has("--apply") {
        return Vec::new();
    }
    let dir = args.value("--directory").unwrap_or_default();
    let strip = args.value("-p").and_then(|n| n.parse().ok()).unwrap_or(1);
    patch::written_by_diff(diff, strip).map(|file| paths::resolve(dir, file)).collect()
}

/// Whether a subject that git printed can have come from the message `given`. Hooks add to
/// messages, and git joins the lines of the first paragraph.
pub fn subject_fits(given: &str, printed: &str) -> bool {
    given.split(paths::UNKNOWN).all(|part| printed.contains(part.trim()))
}
