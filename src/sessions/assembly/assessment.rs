//! Builds a session's record from its parts, and decides whether it can be graded.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::session::Session;
use crate::sessions::event::{Mode, Remedy, Tokens, ToolMapping, Turn};
use crate::sessions::grade::{Grade, grade};
use crate::sessions::prices::{Cost, Prices};
use crate::sessions::record::{Ending, Record, UnreadExample, reader_revision};
use crate::sessions::settings::{Reported, Settings};
use crate::sessions::summary::{JUDGE_FOLDER, Part, UnreadKind};
use crate::sessions::work::{Edits, LoggedCommit, Work};
use crate::sessions::{harness, model};
use crate::util::address::Address;
use crate::util::text::quoted;

const MISSING_SUB_AGENT: &str = "missing:sub-agent-log";
/// The start of the reason for a session that is held because it was not permitted to deliver.
pub const REFUSED: &str = "every attempt to write, commit or post was refused";

/// A record, with the other facts that the ledger needs about a session that was just read.
#[derive(Clone, Debug, Default)]
pub struct Assessment {
    pub record: Record,
    /// Why the session can have no grade. This never depends on how well it went.
    pub obstacle: Option<Verdict>,
    /// How many of its turns ended in a provider error.
    pub provider_errors: u64,
    pub has_reply: bool,
    /// When one of its files was last written.
    pub modified: jiff::Timestamp,
    /// The session's edits, without the files that a repository would not hold.
    pub edits: Edits,
    pub commits: Vec<LoggedCommit>,
    /// The parts of its cost that were spent long before its end, each with its time.
    pub earlier_costs: Vec<(jiff::Timestamp, f64)>,
    /// The git remotes that its logs name.
    pub remotes: BTreeSet<Address>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Graded(Grade),
    /// The session contains work that the reader cannot interpret.
    Unread(String),
    /// The session tried to deliver, and was refused every time.
    Refused(String),
    Excluded(String),
}

impl Assessment {
    pub fn verdict(
        &self,
        settings: &Settings,
        category: Option<&str>,
        reported: Reported,
    ) -> Verdict {
        if let Some(reason) = settings.filter.exclusion_reason(&self.record, reported) {
            return Verdict::Excluded(reason.to_owned());
        }
        match &self.obstacle {
            Some(obstacle) => obstacle.clone(),
            None => Verdict::Graded(grade(&self.record.signals, &settings.weights, category)),
        }
    }
}

/// One example of each kind of unread material, with the part that it is in.
type Examples<'a> = BTreeMap<&'a str, (&'a Part, &'a UnreadKind)>;

impl Session {
    pub fn assess(&self, prices: &Prices) -> Assessment {
        let (unread, examples) = self.unread();
        let work = self.work();
        let mut record = self.record(&work, unread, &examples);
        let cost = self.cost(prices, record.raw_model.as_deref().unwrap_or_default());
        record.cost = cost.filter(|it| !it.is_estimate).map(|it| it.dollars);
        record.estimated_cost = cost.filter(|it| it.is_estimate).map(|it| it.dollars);
        let was_refused = work.was_always_refused(record.cwd.as_deref());
        let remotes = work.remotes().clone();
        let (edits, commits) = work.into_edits_and_commits(record.cwd.as_deref());
        let is_own_run = !self.is_orphan() && !self.first().summary.is_helper;
        let has_reply = is_own_run && self.parts().any(|part| part.summary.replied);
        Assessment {
            obstacle: self
                .obstacle(&record, &examples, has_reply)
                .or_else(|| was_refused.then(|| refusal(&record))),
            provider_errors: self
                .main_parts()
                .filter(|_| is_own_run)
                .map(|part| part.summary.provider_errors)
                .sum(),
            has_reply,
            modified: self.modified(),
            edits,
            commits,
            earlier_costs: self
                .earlier_costs(prices, record.raw_model.as_deref().unwrap_or_default()),
            remotes,
            record,
        }
    }

    fn cost(&self, prices: &Prices, usual_model: &str) -> Option<Cost> {
        let first = &self.first().summary;
        let copied_nothing =
            self.main_parts().count() == 1 && first.inherited.is_none() && !first.has_left_out_copy;
        let spendings = self.parts().chain(&self.helpers).map(|part| &part.summary.spending);
        let total = first.spending.total.filter(|_| copied_nothing);
        let has_reply = self.parts().any(|part| part.summary.replied);
        let cost = (total.map(|dollars| Cost { dollars, is_estimate: false }))
            .or_else(|| prices.cost(spendings, usual_model))
            .or_else(|| has_reply.then(|| prices.of_uncounted(usual_model)))?;
        let dollars = (cost.dollars * 1e8).round() / 1e8;
        dollars.is_finite().then_some(Cost { dollars, ..cost })
    }

    /// What was spent in each hour but the last, and in each part that ended before the session.
    fn earlier_costs(&self, prices: &Prices, usual_model: &str) -> Vec<(jiff::Timestamp, f64)> {
        let mut costs = Vec::new();
        for part in self.parts().chain(&self.helpers) {
            let earlier =
                part.summary.earlier_spending.iter().map(|(at, spending)| (*at, spending));
            let last =
                (part.ended() < self.ended()).then(|| (part.ended(), &part.summary.spending));
            let mut so_far = 0.0;
            for (at, spending) in earlier.chain(last) {
                let dollars = match prices.cost([spending].into_iter(), usual_model) {
                    Some(cost) if !cost.is_estimate => Some(cost.dollars),
                    estimate => spending.total.or(estimate.map(|it| it.dollars)),
                };
                if let Some(dollars) = dollars.filter(|&it| it.is_finite() && it > so_far) {
                    costs.push((at, dollars - so_far));
                    so_far = dollars;
                }
            }
        }
        costs
    }

    fn work(&self) -> Work {
        let mut work = Work::new(self.parts().any(|part| part.summary.work.keeps_lines()));
        let mut by_time: Vec<&Part> = self.parts().collect();
        by_time.sort_by_key(|part| part.summary.started);
        for part in &by_time {
            work.merge(&part.summary.work);
        }
        work
    }

    fn record(
        &self,
        work: &Work,
        unread: BTreeMap<String, u64>,
        examples: &Examples<'_>,
    ) -> Record {
        let first = &self.first().summary;
        let mut tokens = Tokens::default();
        for part in self.parts().chain(&self.helpers) {
            tokens += part.summary.tokens;
        }
        let raw_model = self.main_model();
        let named_effort = || Some(model::effort(raw_model.as_ref()?)?.to_owned());
        let (ending, quota_reset, provider_error) = match self.last_turn() {
            Turn::Completed => (Ending::Completed, None, None),
            Turn::Open | Turn::Interrupted => (Ending::Interrupted, None, None),
            Turn::ProviderError { reset, cause } => (Ending::ProviderError, reset, Some(cause)),
        };
        let lessons: BTreeSet<&String> =
            self.parts().flat_map(|part| &part.summary.lessons).collect();
        let example = |(kind, (part, unread)): (&&str, &(&Part, &UnreadKind))| UnreadExample {
            kind: (*kind).to_owned(),
            work: unread.work,
            log: log_path(part),
            line: unread.line,
            remedy: self.remedy(kind).map(|remedy| self.config_line(&remedy)),
        };
        Record {
            harness: self.key.harness.clone(),
            session: self.key.session.clone(),
            log: log_path(self.first()),
            logs: self.parts().chain(&self.helpers).map(log_path).collect(),
            effort: self.main_effort().or_else(named_effort),
            raw_model,
            raw_lessons: lessons.into_iter().cloned().collect(),
            signals: work.signals(first.start_dir.as_deref()),
            uncounted_commits: work.uncounted_commits(first.start_dir.as_deref()),
            pull_requests: work.pull_requests(),
            ending,
            quota_reset,
            provider_error,
            cost: None,
            estimated_cost: None,
            quota: self
                .main_parts()
                .last()
                .map(|part| part.summary.quota.clone())
                .unwrap_or_default(),
            started: self.started(),
            ended: self.ended(),
            version: first.version.clone(),
            cwd: first.start_dir.clone(),
            mode: first.mode,
            tokens,
            records: self.parts().map(|part| part.summary.records).sum(),
            unread,
            unread_examples: examples.iter().map(example).collect(),
            reader: reader_revision(&self.key.harness),
        }
    }

    fn obstacle(
        &self,
        record: &Record,
        examples: &Examples<'_>,
        has_reply: bool,
    ) -> Option<Verdict> {
        let excluded = |reason: &str| Some(Verdict::Excluded(reason.to_owned()));
        if self.was_started_by_judge() {
            excluded("banditd's judge command started this session")
        } else if self.is_orphan() {
            excluded("only a sub-agent's or a review's log was found, and its parent's is missing")
        } else if self.first().summary.is_helper {
            excluded("the harness ran this thread for its own ends, such as a review")
        } else if let Some(cause) = record.provider_error {
            let cause = cause.describe().map(|cause| format!(": {cause}")).unwrap_or_default();
            excluded(&format!("the last turn ended in a provider error{cause}"))
        } else if let Some(reason) = self.unread_work(examples) {
            Some(Verdict::Unread(reason))
        } else if !has_reply && self.inheritance.is_some() {
            excluded(
                "the model never replied, except in history that another session's log has too",
            )
        } else if !has_reply {
            excluded("the model never replied")
        } else if record.raw_model.is_none() {
            Some(Verdict::Unread("the log names no model".to_owned()))
        } else {
            None
        }
    }

    fn was_started_by_judge(&self) -> bool {
        let first = &self.first().summary;
        let is_judge_folder = |dir: &str| Path::new(dir).iter().any(|name| name == JUDGE_FOLDER);
        first.asked_to_judge || first.start_dir.as_deref().is_some_and(is_judge_folder)
    }

    /// The model with most replies. Sub-agents do not vote, since the operator did not pick theirs.
    fn main_model(&self) -> Option<String> {
        let mut votes: BTreeMap<String, (u64, &String)> = BTreeMap::new();
        for (raw, replies) in self.main_parts().flat_map(|part| &part.summary.replies) {
            votes.entry(model::canonical(raw)).or_insert((0, raw)).0 += replies;
        }
        let winner = votes.into_values().max().map(|(_, raw)| raw);
        let requested = || self.main_parts().find_map(|part| part.summary.requested.as_ref());
        winner.or_else(requested).cloned()
    }

    fn main_effort(&self) -> Option<String> {
        let efforts = self.main_parts().flat_map(|part| &part.summary.efforts);
        efforts.max_by_key(|&(_, replies)| replies).map(|(effort, _)| effort.to_lowercase())
    }

    fn unread(&self) -> (BTreeMap<String, u64>, Examples<'_>) {
        let mut counts = BTreeMap::new();
        let mut examples = Examples::new();
        for part in self.parts() {
            for (kind, unread) in &part.summary.unread {
                *counts.entry(kind.clone()).or_default() += unread.count;
                if examples.get(kind.as_str()).is_none_or(|(_, known)| unread.work && !known.work) {
                    examples.insert(kind, (part, unread));
                }
            }
        }
        if let missing @ 1.. = self.missing_sub_agents()
            && let Some(part) = self.parts().find(|part| part.summary.delegated.count > 0)
        {
            counts.insert(MISSING_SUB_AGENT.to_owned(), missing);
            examples.insert(MISSING_SUB_AGENT, (part, &part.summary.delegated));
        }
        (counts, examples)
    }

    fn unread_work(&self, examples: &Examples<'_>) -> Option<String> {
        let mut work: Vec<(&str, &UnreadKind)> = examples
            .iter()
            .map(|(&kind, &(_, unread))| (kind, unread))
            .filter(|(_, unread)| unread.work)
            .collect();
        if work.is_empty() {
            return None;
        }
        work.sort_by_key(|(_, unread)| unread.line);
        let places: Vec<String> = work
            .iter()
            .take(3)
            .map(|(kind, unread)| format!("{kind} (line {})", unread.line))
            .collect();
        let mut reason = format!("unread work: {}", places.join(", "));
        if let Some(remedy) = work.iter().find_map(|(kind, _)| self.remedy(kind)) {
            let purpose = match remedy.mapping {
                ToolMapping::NoWork {} => "no mapping reads it; to pass over its work",
                _ => "to read it",
            };
            let line = self.config_line(&remedy);
            reason += &format!("; {purpose}, add at the top of the configuration: {line}");
        }
        Some(reason)
    }

    /// The mapping that suits this kind of unread material in all of the session's logs.
    fn remedy(&self, kind: &str) -> Option<Remedy> {
        let unread = self.parts().filter_map(|part| part.summary.unread.get(kind));
        let remedies = unread.map(|unread| unread.remedy.clone());
        remedies.reduce(|one, other| Remedy::for_both(one.as_ref(), other.as_ref()))?
    }

    fn config_line(&self, Remedy { tool, mapping }: &Remedy) -> String {
        let (kind, argument) = match mapping {
            ToolMapping::Command { argument } => ("command", argument),
            ToolMapping::FileWrite { argument } => ("file write", argument),
            ToolMapping::Patch { argument } => ("patch", argument),
            ToolMapping::NoWork {} => ("no work", &None),
            ToolMapping::Bookkeeping {} => ("bookkeeping", &None),
        };
        let argument = argument.as_deref().map(|name| format!(", argument = {}", quoted(name)));
        let harness = &self.key.harness;
        let argument = argument.unwrap_or_default();
        format!("tools.{harness}.{} = {{ as = \"{kind}\"{argument} }}", quoted(tool))
    }
}

fn refusal(record: &Record) -> Verdict {
    let remedy = match record.mode {
        Some(Mode::Interactive) => "a person or a rule declined; to run it unattended, ",
        Some(Mode::Headless) => "",
        None => "unless a person declined, ",
    };
    let permission = harness::reader_of(&record.harness).permission;
    Verdict::Refused(format!("{REFUSED}; {remedy}{permission}"))
}

fn log_path(part: &Part) -> String {
    part.path.to_string_lossy().into_owned()
}
