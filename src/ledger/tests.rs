//! The ledger's decisions, as tables: what is stored, what happens, and what must come of it.

use jiff::{SignedDuration, Timestamp};

use super::alarms::{self, Alarms};
use super::observations::InForce;
use super::*;
use crate::outcome::Changes;
use crate::sessions::work::{Commit, Signals};
use crate::sessions::{Assessment, Ending, Record, Verdict};
use crate::{policy, sessions};

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

#[derive(Default)]
struct Configured(Settings, sessions::Settings, policy::Settings);

impl Configured {
    fn rules(&self) -> Rules<'_> {
        Rules { ledger: &self.0, sessions: &self.1, policy: &self.2, now: NOW }
    }
}

/// A run that has just ended. Each commit makes it a minute longer.
fn run(commits: usize) -> Assessment {
    let made = vec![Commit { hash: None, subject: None }; commits];
    let record = Record {
        harness: "codex".into(),
        session: "s".into(),
        raw_model: Some("m".into()),
        signals: Signals { actions: 1, commits: made, ..Signals::default() },
        ended: NOW - SignedDuration::from_mins(10 - commits as i64),
        ..Record::default()
    };
    Assessment { record, has_reply: true, ..Assessment::default() }
}

fn unread() -> Assessment {
    Assessment { obstacle: Some(Verdict::Unread("a new tool".into())), ..run(2) }
}

fn provider_error() -> Assessment {
    let mut failed = Assessment { obstacle: Some(Verdict::Excluded("429".into())), ..run(2) };
    (failed.record.ending, failed.provider_errors) = (Ending::ProviderError, 1);
    failed
}

fn by_model(model: &str) -> Assessment {
    let mut other = run(1);
    other.record.raw_model = Some(model.into());
    other
}

fn score(score: f64) -> Score {
    Score { judge: "j".into(), prompt: None, score, reason: None }
}

fn nothing() -> Stored {
    Stored {
        key: run(0).record.key(),
        entry: None,
        observations: InForce::default(),
        scores: Vec::new(),
        imported: Vec::new(),
        epoch: Some(1),
        alarm: None,
        distrusted_until: None,
        counts_from: None,
        created: Timestamp::MIN,
    }
}

impl Stored {
    /// What the store holds once a happening has been decided and written.
    fn after(mut self, happening: Happening) -> Self {
        for write in decide(&self, happening, Configured::default().rules()).writes {
            match write {
                Write::Entry(entry) => self.entry = Some(*entry),
                Write::Score(_, score) => self.scores.push(score),
                Write::Observation(revision) => {
                    let (change, in_force) = (revision.change, &mut self.observations.observations);
                    in_force.retain(|(_, old)| Some(old) != change.old.as_ref());
                    in_force.extend(change.new.map(|new| (change.step, new)));
                }
                _ => {}
            }
        }
        self
    }

    fn alarmed(self) -> Self {
        Self { alarm: Some(7), distrusted_until: Some(Timestamp::MAX), ..self }
    }

    fn dismissed(self) -> Self {
        Self { alarm: None, distrusted_until: None, ..self }
    }

    fn fixed(self) -> Self {
        Self { epoch: Some(2), ..self }
    }

    fn created_just_now(self) -> Self {
        Self { counts_from: Some(NOW), ..self }
    }
}

/// A decision in a few words: its writes, then `!` events, then `>` follow-ups.
fn told(decision: &Decision) -> String {
    let name = |value: &dyn std::fmt::Debug| {
        format!("{value:?}").split(['(', ' ']).next().unwrap().to_lowercase()
    };
    let writes = decision.writes.iter().map(|write| match write {
        Write::Entry(entry) => format!("{}@{}", name(&entry.state), entry.epoch),
        Write::Observation(revision) => match (&revision.change.old, &revision.change.new) {
            (_, Some(new)) => {
                let kept = new.kept().map(|kept| format!("×{kept}")).unwrap_or_default();
                format!("{}#{}={}{kept}", new.slot.arm, revision.change.step, new.reward)
            }
            (old, None) => format!("-{}", old.as_ref().unwrap().slot.arm),
        },
        other => name(other),
    });
    let events = decision.events.iter().map(|event| format!("!{}", name(event)));
    let follow_ups = decision.follow_ups.iter().map(|next| format!(">{}", name(next)));
    Vec::from_iter(writes.chain(events).chain(follow_ups)).join(" ")
}

#[track_caller]
fn check<const N: usize>(configured: &Configured, table: [(&str, Stored, Happening, &str); N]) {
    for (case, stored, happening, expected) in table {
        assert_eq!(told(&decide(&stored, happening, configured.rules())), expected, "{case}");
    }
}

use Happening::*;

fn due(assessment: Assessment) -> Happening {
    Due(assessment, Changes::default())
}

fn counted() -> Stored {
    nothing().after(due(run(1)))
}

#[test]
#[rustfmt::skip]
fn one_session_is_one_observation() {
    let lesson = Finish { lessons: ["x.md".into()].into(), selections: [5].into(), ..Finish::default() };
    check(&Configured::default(), [
        ("a running session is only listed", nothing(), Changed(run(1)), "live@1"),
        ("a due one counts", nothing().after(Changed(run(0))), due(run(1)),
            "recovery counted@1 codex:m#1=0.6 queueforreflog settled !verdict"),
        ("reading it again changes nothing", counted(), due(run(1)), "settled"),
        ("it keeps its verdict while it grows", counted(), Changed(run(2)), ""),
        ("and then its observation is replaced, at the same step", counted(), due(run(2)),
            "recovery counted@1 codex:m#1=0.7 queueforreflog settled !revised"),
        ("another model takes the step over", counted(), due(by_model("n")),
            "counted@1 codex:n#1=0.6 -codex:m settled !revised >reloadevidence"),
        ("`finish` adds lessons, and links its selection", counted(), Finished(run(1), Changes::default(), Box::new(lesson)),
            "counted@1 x.md#1=0.6 settled >finishattempt"),
        ("a live one that was no session goes", nothing().after(Changed(run(1))), Vanished, "forget settled"),
        ("one that counts outlives its log", counted(), Vanished, "settled"),
        ("a wrapper's new harness gets an epoch", Stored { epoch: None, ..nothing() }, Changed(run(1)),
            "openepoch live@1"),
    ]);
}

#[test]
#[rustfmt::skip]
fn what_cannot_be_seen_teaches_nothing() {
    let held = || nothing().alarmed().after(due(run(1)));
    check(&Configured::default(), [
        ("unread work", nothing(), due(unread()), "recovery unread@1 queueforreflog settled !verdict >checkholds"),
        ("unread work withdraws a grade, alarm or not", counted().alarmed(), due(unread()),
            "recovery unread@1 -codex:m queueforreflog settled !verdict >reloadevidence >checkholds"),
        ("a provider error cools the arm at once", nothing(), Changed(provider_error()), "outage live@1"),
        ("and excludes the session", nothing(), due(provider_error()),
            "outage excluded@1 queueforreflog settled !verdict"),
        ("an alarm holds a new grade", nothing().alarmed(), due(run(1)),
            "recovery underalarm@1 queueforreflog settled !verdict"),
        ("and leaves a revision unsettled", counted().alarmed(), due(run(2)), "recovery counted@1 unsettled"),
        ("a dismissal counts what was held", held().dismissed(), Released, "counted@1 codex:m#1=0.6 !verdict"),
        ("unless another alarm is open", held(), Released, ""),
        ("but not what was unread", nothing().after(due(unread())), Released, ""),
        ("nor what a fix has left behind", held().dismissed().fixed(), Released, ""),
    ]);
}

#[test]
#[rustfmt::skip]
fn forward_only() {
    check(&Configured::default(), [
        ("an earlier epoch's grade stands", counted().fixed(), due(run(2)), "recovery settled"),
        ("a live session moves to the new epoch", nothing().after(Changed(run(0))).fixed(), due(run(1)),
            "recovery counted@2 codex:m#1=0.6 queueforreflog settled !verdict"),
        ("history is listed", nothing().created_just_now(), due(run(1)), "recovery history@1 settled !verdict"),
        ("and opens no alarm", nothing().created_just_now(), due(unread()), "recovery unread@1 settled !verdict"),
        ("what counts never becomes history", counted().created_just_now(), due(run(2)),
            "recovery counted@1 codex:m#1=0.7 settled !revised"),
    ]);
}

#[test]
#[rustfmt::skip]
fn second_opinions() {
    let judged = Configured(Settings { judged_share: Some(1.0), ..Settings::default() }, <_>::default(), <_>::default());
    let early = || nothing().after(Changed(run(0))).after(Scored(score(0.1)));
    check(&judged, [
        ("a score is weighed", counted(), Scored(score(0.7)), "score >checkjudge"),
        ("but only once", counted().after(Scored(score(0.7))), Scored(score(0.7)), ""),
        ("an early one waits for the grade, which goes to the judge too", early(), due(run(1)),
            "recovery counted@1 codex:m#1=0.6 queueforreflog queueforjudge settled !verdict !gap >checkjudge"),
        ("an excluded session is not judged", counted(), due(provider_error()),
            "outage excluded@1 -codex:m queueforreflog unqueueforjudge settled !verdict >reloadevidence"),
    ]);
}

#[test]
#[rustfmt::skip]
fn our_own_reading_outranks_an_imported_one() {
    let past = || Entry::unstored(run(1).record, Verdict::Excluded("no grade".into()), None);
    let twin = sessions::SessionKey { harness: "codex".into(), session: "theirs".into() };
    check(&Configured::default(), [
        ("it is listed", nothing(), Imported(Box::new(past()), Some(score(0.5))), "excluded@0 score"),
        ("ours only gains the score", counted(), Imported(Box::new(past()), Some(score(0.5))), "score"),
        ("it gives way under the same id", nothing().after(Imported(Box::new(past()), None)), Changed(run(1)), "live@1"),
        ("or the same log", Stored { imported: vec![twin], ..nothing() }, Changed(run(1)), "live@1 replaceimported"),
    ]);
}

#[test]
fn five_holds_in_ten_open_one_alarm_until_it_is_dismissed() {
    let configured = Configured::default();
    let [held, graded] = [unread(), run(1)].map(|it| nothing().after(due(it)).entry.unwrap());
    let check = |holds: usize, alarms: &Alarms| {
        let entries = [vec![held.clone(); holds], vec![graded.clone(); 10 - holds]].concat();
        let latest = alarms::Latest {
            harness: held.record.harness.clone(),
            entries,
            unrecognised: Vec::new(),
        };
        alarms::check_holds(&latest, alarms, None, configured.rules())
    };
    let mut alarms = Alarms::default();
    assert_eq!(told(&check(4, &alarms)), "");
    let [Event::Alarm(opened)] = &check(5, &alarms).events[..] else { panic!("no alarm") };
    alarms.open.push(opened.clone());
    assert_eq!(told(&check(6, &alarms)), "");

    let fix = epochs::fix("codex", 1, &alarms, None, configured.rules());
    assert_eq!(told(&fix), "closealarm openepoch !fix");
    let dismissal = alarms::dismiss(&alarms, opened.id).unwrap();
    assert_eq!(told(&dismissal), "closealarm !dismissed >release >revisit");
    alarms.open.clear();
    alarms.dismissed.insert(("codex".into(), AlarmKind::Held), NOW);
    assert_eq!(told(&check(10, &alarms)), "");
}

#[test]
#[rustfmt::skip]
fn an_outcome_is_a_further_observation() {
    use crate::outcome::{Outcome, OutcomeState};
    let edited = |commits| Due(run(commits), Changes { is_incomplete: true, ..Changes::default() });
    let half = || Measured(Outcome { state: OutcomeState::Known, kept: Some(0.5), lines: 9, ..Outcome::default() });
    let pending = || nothing().after(edited(1));
    check(&Configured::default(), [
        ("changes are followed", nothing(), edited(1), "recovery counted@1 codex:m#1=0.6 claim queueforreflog settled !verdict"),
        ("it joins the grade at its step", pending(), half(), "counted@1 codex:m#1=0.6×0.5 !outcome"),
        ("whatever the epoch", pending().fixed(), half(), "counted@1 codex:m#1=0.6×0.5 !outcome"),
        ("unknown is not zero", pending(), Measured(Outcome::unknown("gone")), "counted@1"),
        ("reading the log again changes nothing", pending().after(half()), edited(1), "settled"),
        ("a session that grows starts anew", pending().after(half()), edited(2),
            "recovery counted@1 codex:m#1=0.7 claim queueforreflog settled !revised >reloadevidence"),
        ("the caller replaces ours", pending().after(half()), KeptReported(1.0), "counted@1 codex:m#1=0.6×1 !outcome"),
        ("and has the last word", pending().after(KeptReported(1.0)), half(), "counted@1 codex:m#1=0.6×1"),
        ("an alarm holds it", pending().alarmed(), half(), "counted@1 !outcome"),
        ("until it is dismissed", pending().alarmed().after(half()).dismissed(), Released, "counted@1 codex:m#1=0.6×0.5"),
        ("a held session teaches none", nothing().after(due(unread())), half(), "unread@1 !outcome"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_measured_outcome_only_rises() {
    use crate::outcome::{Outcome, OutcomeState};
    let edited = || Due(run(1), Changes { is_incomplete: true, ..Changes::default() });
    let known = |kept| Measured(Outcome { state: OutcomeState::Known, kept: Some(kept), lines: 9, ..Outcome::default() });
    let half = || nothing().after(edited()).after(known(0.5));
    let mut past_deadline = Configured::default();
    past_deadline.0.outcome.after = crate::util::bounded::Span::seconds(0);
    check(&past_deadline, [
        ("work that arrives raises it", half(), known(1.0), "counted@1 codex:m#1=0.6×1 !outcome"),
        ("a later loss does not lower it", half(), known(0.2), ""),
        ("nor does a repository that is gone", half(), Measured(Outcome::unknown("gone")), ""),
    ]);
    check(&Configured::default(), [
        ("one that a wrong clock took early is withdrawn", half(), Measured(Outcome::before_deadline()),
            "counted@1 codex:m#1=0.6 >reloadevidence"),
    ]);
}
