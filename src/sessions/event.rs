//! The events that every harness's reader emits. They say what happened, without judging it.

use std::borrow::Cow;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::json::{Json, with_json};

/// Sub-agents nest no deeper than this; a longer chain is a loop.
pub const MAX_NESTING: usize = 16;

/// Receives a reader's events, in log order.
pub trait Sink {
    fn emit(&mut self, event: Event<'_>);

    /// Whether the sink uses the text of edits. If not, a reader may leave it out.
    fn wants_edits(&self) -> bool {
        true
    }
}

#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// Which session this file belongs to. The first one wins. A file without one is no session,
    /// unless the model speaks in it, and then it is held.
    Identified(&'a Identity),
    /// The harness that ran, where the reader serves many. The first one wins.
    Harness(&'a str),
    /// The harness's version. The first one wins.
    Version(&'a str),
    /// The absolute directory that the session started in. The first one wins.
    StartDir(&'a str),
    /// The URL of a remote of the repository that the session started in.
    Remote(&'a str),
    /// Whether the session ran headless or interactively. The first one wins.
    Mode(Mode),
    /// The session was active at this time. Times need not be in order.
    Time(Timestamp),
    /// What follows, up to the next step, comes from the record with this fingerprint.
    ///
    /// For harnesses whose forks copy history without always saying so: logs that open with the
    /// same step are one family, and only the oldest is credited with the steps they share.
    Step(u64),
    /// This log is known to have begun as a copy of another, so it is not the original of its
    /// family.
    Forked,
    /// This log is a fork, and only the older logs in its family can show where the copy ends. The
    /// session is held if there are none.
    ForkedUnmarked,
    /// The model that was asked for. It names the arm only if no model ever replies.
    Requested { model: &'a str },
    /// The reasoning effort of the replies that follow.
    Effort(&'a str),
    /// One reply of a model, however many records hold it.
    Reply { model: Option<&'a str> },
    /// The tokens of one request, or more of them, by the model that was last named.
    Tokens(Tokens),
    /// The same for any number of requests, whose lengths are not known.
    SummedTokens(Tokens),
    /// Some requests' input is not in the log, so their tokens make no cost.
    InputMissing,
    /// Tokens, with the price in dollars that the log gives for them. The price is 0 if the harness
    /// knew none.
    Paid(Tokens, f64),
    /// The tokens that follow are this model's, although no reply of the session's own says so.
    BilledTo(&'a str),
    /// This many of the cache-write tokens are cached for an hour, at a higher price.
    LongCacheWrite(u64),
    /// What the whole session has cost so far, with its sub-agents and all that it copied.
    TotalCost(f64),
    /// How much of the account's quota is used. The last one wins.
    Quota(&'a [QuotaWindow]),
    /// A lesson was put into the model's context. The path is as the log spells it.
    Lesson(&'a str),
    /// The model called a tool. Sent once per call, for polls and bookkeeping too.
    Call { tool: &'a str },
    /// Sent once per action, when its outcome is known.
    Action(Action<'a>),
    /// The model asks to run this script outside the sandbox. Sent before its action.
    Escalation(&'a str),
    /// A sub-agent has started, and its work is in another file. Sent once per sub-agent. The
    /// session is held while it has fewer sub-agents' files than that.
    Delegated,
    /// Another thread, known by this name, belongs to this session, and its own log does not say
    /// so.
    Link(&'a str),
    /// A link to a sub-agent whose log looks like a session of its own. It is sent besides
    /// `Delegated`.
    SubAgent(&'a str),
    /// The harness runs this thread for its own ends, such as a review. Its work earns nothing.
    Helper,
    /// This log is a copy that the harness set aside before it dropped records from the main one.
    Backup,
    /// All that came before was copied from another thread.
    EndOfCopy,
    /// The state of the conversation's latest turn. The last one wins.
    Turn(Turn),
    /// The log shows that the run is over. The next `Turn::Open` takes this back.
    Exited,
    /// Something that the reader met and does not understand.
    Unread(Unread<'a>),
}

/// A file's place in its session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// The conversation that the file records. For a main log this is the session's id.
    pub thread: String,
    /// For a sub-agent, the thread that started it, which may itself be a sub-agent.
    pub parent: Option<String>,
    /// Tells apart files that each hold a different stretch of one thread. Files with the same
    /// thread and segment are copies of each other, and only one of them is read.
    pub segment: String,
    /// The file is a lesser account of the run, used only when no full account exists.
    pub fallback: bool,
}

impl Identity {
    /// The segment of a part that only stands for an [`Event::Link`].
    pub const LINK: &str = "link";

    pub fn main(thread: impl Into<String>) -> Self {
        Self { thread: thread.into(), parent: None, segment: String::new(), fallback: false }
    }

    pub fn sub_agent(thread: impl Into<String>, parent: impl Into<String>) -> Self {
        Self { parent: Some(parent.into()), ..Self::main(thread) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Headless,
    Interactive,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// Input that was neither read from a cache nor written to one.
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl std::ops::AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
    }
}

impl Tokens {
    /// How far each running total has grown since `earlier`.
    pub fn since(self, earlier: Self) -> Self {
        Self {
            input: self.input.saturating_sub(earlier.input),
            output: self.output.saturating_sub(earlier.output),
            cache_read: self.cache_read.saturating_sub(earlier.cache_read),
            cache_write: self.cache_write.saturating_sub(earlier.cache_write),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    /// The turn is under way. If the log stops here, the run was cut off.
    #[default]
    Open,
    Completed,
    Interrupted,
    /// The provider refused or failed. `reset` is when the log says that the quota comes back.
    ProviderError {
        reset: Option<Timestamp>,
        #[serde(default)]
        cause: Cause,
    },
}

/// Why a provider refused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    #[default]
    Other,
    BadKey,
    UnknownModel,
    /// The account's rate limit or quota was reached.
    RateLimit,
    /// A rate limit was reached that applies to one model only.
    ModelLimit,
}

impl Cause {
    pub fn describe(self) -> Option<&'static str> {
        match self {
            Self::Other => None,
            Self::BadKey => Some("the key or login was refused, which waiting will not mend"),
            Self::UnknownModel => Some("the model is unknown, which waiting will not mend"),
            Self::RateLimit => Some("a rate limit or quota was reached"),
            Self::ModelLimit => Some("the model's own rate limit was reached"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuotaWindow {
    pub minutes: Option<u64>,
    pub used_percent: f64,
    pub resets: Option<Timestamp>,
}

impl std::fmt::Display for QuotaWindow {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let span = match self.minutes {
            Some(10_080) => "weekly ".to_owned(),
            Some(minutes) => format!("{}-hour ", minutes as f64 / 60.0),
            None => String::new(),
        };
        write!(formatter, "{:.0}% of its {span}quota", self.used_percent)
    }
}

#[derive(Clone, Copy)]
pub struct Action<'a> {
    pub operation: &'a Operation,
    pub outcome: Outcome,
    pub output: &'a dyn Output,
}

/// What an action set out to do.
///
/// `dir` is the absolute directory that relative paths start from; `None` means the directory
/// that the session started in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
    /// A shell script. An argument vector is quoted into one.
    Command { script: String, dir: Option<String> },
    /// Keystrokes sent to a running command, which may or may not be a shell. `earlier` holds
    /// what was typed into the same process before, oldest first, since a `cd` there still holds.
    Typed { into: String, earlier: Vec<String>, text: String, dir: Option<String> },
    /// Creating or changing files through an editing tool.
    Write { paths: Vec<String>, edits: Vec<Edit>, dir: Option<String> },
    /// A patch in the `*** Begin Patch` format.
    Patch { text: String, dir: Option<String> },
    /// A call to one of GitHub's MCP tools. `arguments` is JSON.
    GitHub { tool: String, arguments: String },
    /// Any other tool call. Calls with equal fingerprints repeat each other.
    Other { fingerprint: u64 },
}

impl Operation {
    /// Creates a write to one file, without the text of the edit.
    pub fn write(path: String, dir: Option<String>) -> Self {
        Self::Write { paths: vec![path], edits: Vec::new(), dir }
    }

    /// Attaches changes to a write of exactly one file. Any other operation, or an empty list,
    /// leaves it as it is.
    pub fn changing(mut self, changes: impl IntoIterator<Item = Change>) -> Self {
        let mut changes = changes.into_iter().peekable();
        if changes.peek().is_some()
            && let Self::Write { paths, edits, .. } = &mut self
            && let [path] = &paths[..]
        {
            *edits = changes.map(|change| Edit { path: path.clone(), change }).collect();
        }
        self
    }
}

/// What was done to one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub path: String,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// The file's whole content was replaced by this text.
    Whole(Text),
    Append(Text),
    /// `old` was replaced by `new`. Both may begin and end in the middle of a line.
    Replace {
        old: Text,
        new: Text,
    },
    /// Hunks, whose lines begin with `+`, `-` or a space.
    Diff(Text),
    /// The file, or a folder, is gone.
    Delete,
    /// The file was restored to its last committed state.
    Restore,
    MoveTo(String),
}

/// Text that is decoded only if lines are wanted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Text {
    Plain(Arc<str>),
    /// A JSON string, or any JSON whose strings are lines.
    Json(Arc<str>),
}

impl Text {
    /// Keeps a JSON value undecoded. Returns `None` if the value is missing.
    pub fn of(value: Json<'_>) -> Option<Self> {
        value.exists().then(|| Self::Json(value.raw().into()))
    }

    pub fn decode(&self) -> Cow<'_, str> {
        match self {
            Self::Plain(text) => (**text).into(),
            Self::Json(raw) => with_json(raw, |json| {
                let lines: Vec<_> = json.descendants().filter_map(Json::str).collect();
                lines.join("\n").into()
            }),
        }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::Plain(text.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The action ran to its end with this status. Tools without exit codes use 0 for success.
    Exited(i32),
    /// The action ran and failed, and the log gives no exit code.
    Failed,
    /// The model got the tool or its arguments wrong, so nothing ran.
    Invalid,
    /// The action never ran, because a person or a rule did not permit it.
    Refused,
    /// The harness dropped the call, because a parallel call failed.
    Cancelled,
    /// The action ran, but the log has no status for it: it was typed into a shell, left in the
    /// background, or its kind of result carries none.
    Unknown,
    /// The action was interrupted or timed out, or the log ends before its result.
    CutOff,
    /// The conversation went on, so the action had a result, but the log lacks it.
    Lost,
}

impl Outcome {
    pub const SUCCESS: Self = Self::Exited(0);

    pub fn never_ran(self) -> bool {
        matches!(self, Self::Invalid | Self::Refused | Self::Cancelled)
    }
}

/// What a command printed, without the harness's wrapping. It is only read when needed, since
/// it may be long or lie in a side file.
pub trait Output {
    fn each_line(&self, visit: &mut dyn FnMut(&str));

    /// Whether the harness dropped part of the output for good.
    fn is_clipped(&self) -> bool {
        false
    }
}

impl<T: AsRef<str>> Output for T {
    fn each_line(&self, visit: &mut dyn FnMut(&str)) {
        // Unlike `str::lines`, this also removes a carriage return that ends the last line.
        for line in self.as_ref().split_terminator('\n') {
            visit(line.strip_suffix('\r').unwrap_or(line));
        }
    }
}

/// Output with a piece missing.
pub struct Clipped<'a>(pub &'a dyn Output);

impl Output for Clipped<'_> {
    fn each_line(&self, visit: &mut dyn FnMut(&str)) {
        self.0.each_line(visit);
    }

    fn is_clipped(&self) -> bool {
        true
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Unread<'a> {
    /// A short, stable label such as `record:foo`, `tool:bar`, `field:Bash.command`,
    /// `result:Bash` or `result-without-call`.
    pub kind: &'a str,
    /// Whether work may be hidden in it. If so, the session is held.
    pub work: bool,
    /// The tool mapping that would make it readable, where one would.
    pub remedy: Option<&'a Remedy>,
}

impl<'a> Event<'a> {
    /// Reports unknown material that cannot hide work. It is counted and shown, and does not hold
    /// the session.
    pub fn harmless(kind: &'a str) -> Self {
        Self::Unread(Unread { kind, work: false, remedy: None })
    }

    /// Reports unknown material that may hide work, which holds the session.
    pub fn unread_work(kind: &'a str) -> Self {
        Self::Unread(Unread { kind, work: true, remedy: None })
    }
}

/// A suggested entry for the configuration's `tools` table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remedy {
    pub tool: String,
    pub mapping: ToolMapping,
}

impl Remedy {
    /// The remedy for two calls of one tool. A mapping applies to every call, so it must suit both.
    pub fn for_both(one: Option<&Self>, other: Option<&Self>) -> Option<Self> {
        let suits_any = |remedy: &&Self| remedy.mapping == ToolMapping::NoWork {};
        if one == other { one } else { one.into_iter().chain(other).find(suits_any) }.cloned()
    }
}

/// How the operator says a tool is to be read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "as", deny_unknown_fields)]
pub enum ToolMapping {
    /// `argument` holds a script or an argument vector. A tool with free text for input needs none.
    #[serde(rename = "command")]
    Command { argument: Option<String> },
    /// `argument` holds the file's path, or a list of paths.
    #[serde(rename = "file write")]
    FileWrite { argument: Option<String> },
    /// `argument` holds a `*** Begin Patch` text.
    #[serde(rename = "patch")]
    Patch { argument: Option<String> },
    /// An action that delivers nothing, like reading a file.
    #[serde(rename = "no work")]
    NoWork {},
    /// No action at all, like a poll or a to-do list.
    #[serde(rename = "bookkeeping")]
    Bookkeeping {},
}
