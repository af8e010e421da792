//! What a `gh`, `glab` or `gt` command line sets out to do, and which pull request or issue it is
//! about.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::args::Args;
use super::paths;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    OpenPr,
    /// `gt submit`: opens one for each branch that has none.
    OpenPrs,
    MergePr,
    /// `--auto`: merges at once only if nothing is pending.
    AutoMergePr,
    OpenIssue,
    CloseIssue,
    Comment,
    Review,
    ReadFailedLog,
    /// A CI log that may or may not be of a failed run.
    ReadLog,
}

#[derive(Debug)]
pub struct Request {
    pub act: Act,
    pub item: Option<Item>,
    /// Away from a terminal gh prints the address of what it creates, and is otherwise silent.
    pub prints_address: bool,
}

impl Request {
    fn new(act: Act, args: &Args<'_>) -> Self {
        let repo = args.value(&["-R", "--repo"]).unwrap_or_default();
        let named = args.operands.get(2).filter(|_| !matches!(act, Act::OpenPr | Act::OpenIssue));
        let item = named.and_then(|id| Item::at(id).or_else(|| Item::new(repo, id)));
        let prints_address = matches!(act, Act::OpenPr | Act::OpenIssue | Act::Comment);
        Self { act, item, prints_address }
    }
}

/// A pull request or an issue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// `owner/name`, or empty for the repository at hand.
    repo: String,
    /// A number or a branch.
    id: String,
}

impl Item {
    pub fn new(repo: &str, id: &str) -> Option<Self> {
        let repo = if paths::is_known(repo) && !repo.contains('{') { repo } else { "" };
        let id = id.trim_start_matches(['#', '!']).to_owned();
        paths::is_known(&id).then(|| Self { repo: repo.to_lowercase(), id })
    }

    /// Reads `https://host/owner/name/pull/42` and the like.
    pub fn at(url: &str) -> Option<Self> {
        let path = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"))?;
        match path.split(['/', '#']).collect::<Vec<_>>()[..] {
            [_, owner, name, "pull" | "issues", id, ..]
            | [_, "github", "pr", owner, name, id, ..]
            | [.., owner, name, "-", "merge_requests" | "issues" | "work_items", id]
            | [.., owner, name, "-", "merge_requests" | "issues" | "work_items", id, _]
                if id.parse::<u64>().is_ok() =>
            {
                Self::new(&format!("{owner}/{name}"), id)
            }
            _ => None,
        }
    }

    /// Whether a message may speak of this item. One given by branch may have any number.
    pub fn may_be_in(&self, message: &str) -> bool {
        self.id.parse::<u64>().is_err()
            || !message.contains(|c: char| c.is_ascii_digit())
            || message.split(|c: char| !c.is_ascii_digit()).any(|number| number == self.id)
    }
}

/// Distinct pull requests or issues.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Items {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    repos_by_id: BTreeMap<String, BTreeSet<String>>,
    unnamed: u64,
}

impl Items {
    /// Items beyond this many are counted without being told apart.
    const MAX_NAMED: usize = 4096;

    pub fn add(&mut self, item: Option<Item>) {
        match item.filter(|_| self.repos_by_id.len() < Self::MAX_NAMED) {
            Some(Item { repo, id }) => {
                let repos = self.repos_by_id.entry(id).or_default();
                if !repo.is_empty() {
                    repos.insert(repo);
                }
            }
            None => self.unnamed += 1,
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (id, repos) in &other.repos_by_id {
            self.repos_by_id.entry(id.clone()).or_default().extend(repos.iter().cloned());
        }
        self.unnamed += other.unnamed;
    }

    pub fn count(&self) -> u64 {
        self.unnamed + self.repos_by_id.values().map(|r| r.len().max(1) as u64).sum::<u64>()
    }
}

#[rustfmt::skip]
const VALUED: &[&str] = &[
    "-R", "--repo", "-b", "--body", "-F", "--body-file", "-t", "--title", "--subject", "-B",
    "--base", "-H", "--head", "-l", "--label", "--assignee", "--reviewer", "--milestone", "-A",
    "--author-email", "--match-head-commit", "--reason", "-j", "--job",
];
#[rustfmt::skip]
const API_VALUED: &[&str] = &[
    "-X", "--method", "-f", "--raw-field", "-F", "--field", "-H", "--header", "--input", "-q",
    "--jq", "-t", "--template", "--hostname", "--cache", "-p", "--preview",
];

/// Whether a script has any word that gh needs to make a request or a repository.
pub fn may_act(script: &str) -> bool {
    let words = || script.split(|c: char| !c.is_ascii_alphanumeric());
    let is_verb = |word| {
        matches!(word, "create" | "new" | "merge" | "review" | "comment" | "close" | "log" | "logs")
    };
    let sends = |option: &str| {
        let name = option.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
        name.contains(['X', 'f', 'F']) || matches!(name, "method" | "input")
    };
    words().any(is_verb)
        || script.contains("mutation")
        || script.contains("repos/") && script.split('-').skip(1).any(sends)
}

pub fn read(words: &[String], stdin: &str) -> Option<Request> {
    if is_graphql(words) {
        let act = mutations(words, stdin).find_map(act_of_mutation)?;
        return Some(Request { act, item: None, prints_address: false });
    }
    if words.first()? == "api" {
        return read_api(&Args::parse(words, API_VALUED));
    }
    // These letters take a value when closing an issue, and none when merging or reviewing.
    let is_closing = words.iter().any(|word| word == "close");
    let closing: &[&str] = if is_closing { &["-c", "--comment", "-r"] } else { &[] };
    let args = Args::parse(words, &[VALUED, closing].concat());
    if args.has(&[
        "-h",
        "--help",
        "--dry-run",
        "-w",
        "--web",
        "--disable-auto",
        "--edit-last",
        "--delete-last",
    ]) {
        return None;
    }
    let act = match args.operands[..] {
        ["pr", "create" | "new", ..] => Act::OpenPr,
        ["pr", "merge", ..] if args.has(&["--auto"]) => Act::AutoMergePr,
        ["pr", "merge", ..] => Act::MergePr,
        ["pr", "review", ..] => Act::Review,
        ["pr" | "issue", "comment", ..] => Act::Comment,
        ["issue", "create" | "new", ..] => Act::OpenIssue,
        ["issue", "close", ..] => Act::CloseIssue,
        ["run", "view", ..] if args.has(&["--log-failed"]) => Act::ReadFailedLog,
        ["run", "view", ..] if args.has(&["--log"]) => Act::ReadLog,
        _ => return None,
    };
    Some(Request::new(act, &args))
}

/// Whether the command has GitHub make a commit, which git does not announce.
pub fn commits(words: &[String], stdin: &str) -> bool {
    is_graphql(words) && mutations(words, stdin).any(|name| name == "createCommitOnBranch")
}

fn is_graphql(words: &[String]) -> bool {
    words.first().is_some_and(|verb| verb == "api") && words.iter().any(|word| word == "graphql")
}

/// The names in a GraphQL request that take arguments, from the word `mutation` on.
fn mutations<'a>(words: &'a [String], stdin: &'a str) -> impl Iterator<Item = &'a str> {
    let queries = words.iter().filter_map(|word| Some(word.split_once("query=")?.1));
    let bodies = queries.chain([stdin]).filter_map(|query| Some(query.split_once("mutation")?.1));
    let before_brackets = bodies.flat_map(|body| body.split('('));
    before_brackets.filter_map(|text| text.trim_end().rsplit(|c: char| !c.is_alphanumeric()).next())
}

fn act_of_mutation(name: &str) -> Option<Act> {
    Some(match name {
        "createPullRequest" => Act::OpenPr,
        "mergePullRequest" => Act::MergePr,
        "createIssue" => Act::OpenIssue,
        "closeIssue" => Act::CloseIssue,
        "addComment"
        | "addDiscussionComment"
        | "addPullRequestReviewComment"
        | "addPullRequestReviewThreadReply" => Act::Comment,
        "addPullRequestReview" | "submitPullRequestReview" => Act::Review,
        _ => return None,
    })
}

pub fn read_glab(words: &[String]) -> Option<Request> {
    let args = Args::parse(
        words,
        &[
            "-R",
            "--repo",
            "-m",
            "--message",
            "-t",
            "--title",
            "-d",
            "--description",
            "-l",
            "--label",
            "-a",
            "--assignee",
        ],
    );
    let act = match args.operands[..] {
        _ if args.has(&["-h", "--help", "-w", "--web"]) => return None,
        ["mr", "create" | "new", ..] => Act::OpenPr,
        // It waits for a running pipeline unless told otherwise.
        ["mr", "merge" | "accept", ..] => Act::AutoMergePr,
        ["mr", "approve", ..] => Act::Review,
        ["mr", "note", "list" | "resolve" | "reopen", ..] => return None,
        ["mr" | "issue", "note" | "comment", ..] => Act::Comment,
        ["issue", "create" | "new", ..] => Act::OpenIssue,
        ["issue", "close", ..] => Act::CloseIssue,
        ["ci", "trace", ..] => Act::ReadLog,
        _ => return None,
    };
    Some(Request::new(act, &args))
}

pub fn read_graphite(words: &[String]) -> Option<Request> {
    let args = Args::parse(words, &["--cwd"]);
    let submits = matches!(args.operands[..], ["submit" | "s" | "ss", ..])
        && !args.has(&["-h", "--help", "--dry-run"]);
    submits.then(|| Request::new(Act::OpenPrs, &args))
}

fn read_api(args: &Args<'_>) -> Option<Request> {
    const FIELDS: &[&str] = &["-f", "--raw-field", "-F", "--field"];
    let implied = if args.has(FIELDS) || args.has(&["--input"]) { "POST" } else { "GET" };
    let method = args.value(&["-X", "--method"]).unwrap_or(implied).to_ascii_uppercase();
    let endpoint =
        args.operands.get(1).filter(|_| !args.has(&["-h", "--help"]))?.split('?').next()?;
    let parts: Vec<&str> = endpoint.split_once("repos/")?.1.split('/').collect();
    // The repository is two parts, or one variable that holds both.
    let start = parts
        .iter()
        .skip(1)
        .position(|part| matches!(*part, "pulls" | "issues" | "commits" | "actions"))?;
    let (repo, route) = parts.split_at(start + 1);
    let closes = args.values(FIELDS).any(|field| field == "state=closed");
    let (act, id) = match (method.as_str(), route) {
        ("POST", ["pulls"]) => (Act::OpenPr, None),
        ("POST", ["issues"]) => (Act::OpenIssue, None),
        ("PUT", ["pulls", id, "merge"]) => (Act::MergePr, Some(id)),
        ("PATCH" | "POST", ["issues", id]) if closes => (Act::CloseIssue, Some(id)),
        ("POST", ["pulls", _, "reviews"]) => (Act::Review, None),
        ("POST", [_, _, "comments"] | ["pulls", .., "replies"]) => (Act::Comment, None),
        ("GET", ["actions", .., "logs"]) => (Act::ReadLog, None),
        _ => return None,
    };
    Some(Request {
        act,
        item: id.and_then(|id| Item::new(&repo.join("/"), id)),
        prints_address: false,
    })
}
