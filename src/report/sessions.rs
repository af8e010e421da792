//! Sessions for a person: as rows, as lines of the log, and one in full.

use jiff::Timestamp;

use super::screen::Screen;
use super::table::Table;
use crate::ledger::Selected;
use crate::ledger::detectors::commits::ReflogFinding;
use crate::ledger::overrides::Action;
use crate::ledger::{Entry, EntryState, Score, Status};
use crate::outcome::{self, Outcome};
use crate::policy::Names;
use crate::runs::Ending;
use crate::sessions::work::Signals;
use crate::util::text::{clock, count, dollars, percent, relative};

/// What is shown of a session among others.
pub struct SessionRow<'a> {
    pub harness: &'a str,
    pub session: &'a str,
    pub arm: Option<String>,
    pub status: Status,
    pub is_history: bool,
    pub grade: Option<f64>,
    pub outcome: Option<&'a Outcome>,
    pub value: Option<f64>,
    pub reason: Option<String>,
    pub ended: Timestamp,
    pub signals: &'a Signals,
}

impl<'a> SessionRow<'a> {
    pub fn of(entry: &'a Entry, names: &Names) -> Self {
        Self {
            harness: &entry.record.harness,
            session: &entry.record.session,
            arm: entry.arm(names).map(String::from),
            status: entry.status(),
            is_history: matches!(entry.state, EntryState::History(_)),
            grade: entry.grade(),
            outcome: entry.outcome.as_ref(),
            value: entry.value(),
            reason: entry.reason(),
            ended: entry.record.ended,
            signals: &entry.record.signals,
        }
    }

    pub fn event_line(&self, event: &str, previous_grade: Option<f64>) -> String {
        let mut words = vec![format!("{event:<8} {} {}", self.harness, self.session)];
        words.extend(self.arm.iter().map(|arm| format!("arm={arm}")));
        words.extend(self.grade.map(|grade| format!("grade={grade:.2}")));
        words.extend(previous_grade.map(|grade| format!("was={grade:.2}")));
        words.push(format!("[{}]", headline(self.signals)));
        words
            .extend(self.reason.clone().or(self.is_history.then(|| "history, not counted".into())));
        words.join(" ")
    }

    pub fn outcome_line(&self) -> String {
        let mut words = vec![format!("{:<8} {} {}", "outcome", self.harness, self.session)];
        words.extend(self.arm.iter().map(|arm| format!("arm={arm}")));
        let figures = [
            ("grade", self.grade),
            ("kept", self.outcome.and_then(|it| it.kept)),
            ("value", self.value),
        ];
        words.extend(
            figures.iter().filter_map(|(name, figure)| Some(format!("{name}={:.2}", (*figure)?))),
        );
        words.extend(self.outcome.map(|outcome| format!("[{}]", fate(outcome))));
        words.join(" ")
    }

    /// The share that was kept, or else the outcome's state.
    pub(super) fn kept(&self) -> String {
        self.outcome
            .map(|it| it.kept.map_or(it.state.name().to_owned(), percent))
            .unwrap_or_default()
    }

    pub(super) fn arm_or_harness(&self) -> &str {
        self.arm.as_deref().unwrap_or(self.harness)
    }
}

pub fn table<'a>(rows: impl IntoIterator<Item = SessionRow<'a>>, screen: &mut Screen) {
    let mut table = Table::new(&[
        "SESSION", "STATUS", ">GRADE", "~>KEPT", "~>VALUE", "?>ENDED", "+ARM", "+WORK",
    ]);
    for row in rows {
        table.row([
            row.session.to_owned(),
            if row.is_history { "history".to_owned() } else { row.status.to_string() },
            grade(row.grade),
            row.kept(),
            row.value.map(|value| format!("{value:.2}")).unwrap_or_default(),
            relative(row.ended, screen.now),
            row.arm_or_harness().to_owned(),
            row.reason.unwrap_or_else(|| headline(row.signals)),
        ]);
    }
    table.show(screen);
}

/// How a grade came about.
pub fn itemise(entry: &Entry, names: &Names, screen: &mut Screen) {
    let row = SessionRow::of(entry, names);
    let record = &entry.record;
    screen.line(format!("{}  {}  {}", row.session, row.arm_or_harness(), row.status));
    list("log", &record.logs, screen);
    let calls = row.signals.tool_calls.iter().map(|(tool, calls)| format!("{tool} × {calls}"));
    list("calls", Some(Vec::from_iter(calls).join(", ")).filter(|calls| !calls.is_empty()), screen);
    list("wrote", &row.signals.file_writes, screen);
    list("journal", &row.signals.journal_paths, screen);
    let commits = row.signals.commits.iter().map(|commit| {
        let hash = commit.hash.as_deref().unwrap_or("(no hash printed)");
        format!("{hash} {}", commit.subject.as_deref().unwrap_or_default())
    });
    list("commit", commits, screen);
    list("lessons", names.lessons(&record.raw_lessons), screen);
    let unread = record.unread_examples.iter().map(|example| {
        let times = count(record.unread.get(&example.kind).copied().unwrap_or(1), "time");
        let weight = if example.work { "may hide work" } else { "harmless" };
        format!("{}, {times}, {weight}: {}:{}", example.kind, example.log, example.line)
    });
    list("unread", unread, screen);
    list("reason", &row.reason, screen);
    for item in entry.itemised_grade().iter().flat_map(|grade| &grade.items) {
        screen.line(format!("  {:>+6.2}   {}", item.points, item.why));
    }
    screen.line(format!("  = {:>4}   grade", grade(row.grade)));
    list("outcome", row.outcome.map(fate), screen);
    list("remedy", row.outcome.and_then(|outcome| outcome.remedy.as_ref()), screen);
    let compared = row.outcome.iter().flat_map(|outcome| &outcome.compared).map(|compared| {
        let [from, to] =
            [&compared.from, &compared.commit].map(|commit| commit.as_deref().unwrap_or("nothing"));
        format!("{}, from {from:.12} to {to:.12}", compared.branch)
    });
    list("compared", compared, screen);
    let files = row.outcome.iter().flat_map(|outcome| &outcome.files).map(|file| {
        let since = file.at.map(|at| format!(", since {}", clock(at))).unwrap_or_default();
        format!("{}: {} of {}{since}", file.path, file.kept, count(file.lines, "line"))
    });
    list("kept", files, screen);
    list("value", row.value.map(|value| format!("{value:.2}")), screen);
}

fn fate(outcome: &Outcome) -> String {
    let mut text = match (outcome.kept, outcome.state) {
        (Some(kept), _) if outcome.is_callers => format!("{} kept, says the caller", percent(kept)),
        (Some(kept), _) => format!("{} of {} kept", percent(kept), count(outcome.lines, "line")),
        (None, outcome::OutcomeState::None) => "nothing to keep".to_owned(),
        (None, state) => {
            format!("{}: {}", state.name(), outcome.why.as_deref().unwrap_or_default())
        }
    };
    if outcome.is_held {
        text += ", held by an alarm";
    }
    text
}

/// What the store knows of a session besides its grade.
pub fn standing(
    entry: &Entry,
    scores: &[Score],
    reflog: Option<&ReflogFinding>,
    screen: &mut Screen,
) {
    let record = &entry.record;
    let standing = match entry.state {
        EntryState::Counted(_) => "counted",
        EntryState::History(_) => "history, not counted",
        _ => "not counted",
    };
    list("ledger", [format!("{standing}, epoch {}", entry.epoch)], screen);
    list("ran", [format!("{} to {}", clock(record.started), clock(record.ended))], screen);
    list("version", &record.version, screen);
    list("in", &record.cwd, screen);
    list("task", &entry.labels.task, screen);
    list("check", entry.passed().map(|passed| if passed { "passed" } else { "failed" }), screen);
    list("effort", &record.effort, screen);
    let estimate = record.estimated_cost.map(|it| format!("unknown, estimated at {}", dollars(it)));
    list("cost", record.cost.map(dollars).or(estimate), screen);
    for word in &entry.labels.overrides {
        let action = match word.action {
            Action::Accept => "accepted".to_owned(),
            Action::Grade { grade } => format!("graded {grade:.2}"),
            Action::Exclude => "excluded".to_owned(),
        };
        list("override", [format!("{action} on {}: {}", clock(word.at), word.note)], screen);
    }
    for opinion in scores {
        list("judge", [score(opinion)], screen);
    }
    for commit in reflog.iter().flat_map(|finding| &finding.unaccounted) {
        let [hash, subject] =
            [&commit.hash, &commit.subject].map(|it| it.as_deref().unwrap_or_default());
        list("reflog", [format!("in no session's log: {hash:.7} {subject}")], screen);
    }
}

pub fn selection(selected: &Selected, screen: &mut Screen) {
    screen.line(format!("selection {}  {}  {}", selected.id, selected.bandit, clock(selected.at)));
    list("task", selected.task.as_ref().map(|task| &task.key), screen);
    list("context", &selected.context, screen);
    list("among", [selected.candidates.join(", ")], screen);
    list(
        "picked",
        selected
            .picks
            .iter()
            .map(|(arm, chance)| format!("{arm}, with a chance of {}", percent(*chance))),
        screen,
    );
    list("withheld", &selected.trial.withheld, screen);
    list("failed", selected.attempts.failure().map(Ending::to_string), screen);
    let states = selected.attempts.all.iter().filter_map(|attempt| match &attempt.ending {
        None => Some("not finished yet".to_owned()),
        Some(ending @ (Ending::Expired | Ending::Abandoned)) => Some(ending.to_string()),
        Some(Ending::Finished | Ending::Failed(_) | Ending::Interrupted | Ending::SetupFailed) => {
            None
        }
    });
    list("state", states, screen);
}

pub fn score(Score { judge, score, reason, .. }: &Score) -> String {
    let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    format!("{score:.2} from {judge}{reason}")
}

/// Only the first value is labelled.
fn list(label: &str, values: impl IntoIterator<Item: AsRef<str>>, screen: &mut Screen) {
    for (label, value) in std::iter::once(label).chain(std::iter::repeat("")).zip(values) {
        screen.line(format!("  {label:<8} {}", value.as_ref()));
    }
}

/// The main signals in a few words.
fn headline(signals: &Signals) -> String {
    let facts = [
        (signals.commits.len() as u64, "commit", ""),
        (signals.file_writes.len() as u64, "file", ""),
        (signals.prs_opened, "PR", " opened"),
        (signals.prs_merged, "PR", " merged"),
        (signals.issues_closed, "issue", " closed"),
        (signals.comments, "comment", ""),
    ];
    let delivered = facts.into_iter().filter(|&(number, ..)| number > 0);
    let mut text: String =
        delivered.map(|(number, noun, verb)| format!("{}{verb}, ", count(number, noun))).collect();
    text += &count(signals.actions, "action");
    match signals.failed_actions {
        0 => text,
        failed => format!("{text} ({failed} failed)"),
    }
}

fn grade(grade: Option<f64>) -> String {
    grade.map_or("-".to_owned(), |grade| format!("{grade:.2}"))
}
