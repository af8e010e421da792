//! The transitions as tables, and a fleet that is killed and restarted at random.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::attempts::Attempt;
use super::*;
use crate::sessions::SessionKey;

const LEASE: Duration = Duration::from_secs(10);
const EXPIRY: Duration = Duration::from_secs(100);
const HEARTBEAT: Event<'static> = Event::Heartbeat { session: None, lessons: &[] };

fn at(second: u64) -> Timestamp {
    Timestamp::UNIX_EPOCH + Duration::from_secs(second)
}

fn time_is(second: u64) -> Event<'static> {
    Event::TimeIs { now: at(second), overdue: overdue_before(EXPIRY, at(second)) }
}

fn session(name: &str) -> SessionKey {
    SessionKey { harness: "h".into(), session: name.into() }
}

fn attempts(arms: &[&str], lease: Option<Duration>) -> Attempts {
    Attempts::for_arms(arms.iter().map(|&arm| arm.to_owned()).collect(), at(0), lease)
}

fn endings_after(mut attempts: Attempts, events: &[Event<'_>]) -> String {
    for &event in events {
        attempts.apply(event);
    }
    let ending = |it: &Attempt| it.ending.as_ref().map_or("running".into(), Ending::to_string);
    Vec::from_iter(attempts.all.iter().map(ending)).join(" ")
}

#[test]
fn an_attempt_without_a_lease_ends_as_its_caller_says_or_expires() {
    let one = session("one");
    let finished = Event::Finished { session: &one, arm: None, cost: None };
    let timeout = Ending::of_reason("timeout");
    let failed = Event::Stopped(&timeout);
    let interrupted = Event::Stopped(&Ending::Interrupted);
    for (events, expected) in [
        (vec![time_is(99), Event::LeaseRanOut], "running"),
        (vec![finished, time_is(500)], "finished"),
        (vec![time_is(100)], "expired"),
        (vec![time_is(100), finished], "finished"),
        (vec![time_is(100), failed], "timeout"),
        (vec![time_is(500), time_is(5)], "running"),
        (vec![finished, failed], "timeout"),
        (vec![interrupted, finished], "interrupted"),
        (vec![interrupted, failed, HEARTBEAT], "interrupted"),
    ] {
        assert_eq!(endings_after(attempts(&["a"], None), &events), expected, "{events:?}");
    }
}

#[test]
fn an_attempt_with_a_lease_lasts_as_long_as_its_heartbeat() {
    let one = session("one");
    let finished = Event::Finished { session: &one, arm: None, cost: None };
    for (events, expected) in [
        (vec![time_is(500)], "running"),
        (vec![Event::LeaseRanOut], "abandoned"),
        (vec![Event::LeaseRanOut, finished], "abandoned"),
        (vec![Event::LeaseRanOut, finished, HEARTBEAT], "running"),
        (vec![Event::LeaseRanOut, finished, HEARTBEAT, finished], "finished"),
        (vec![finished, Event::LeaseRanOut, HEARTBEAT], "finished"),
    ] {
        assert_eq!(endings_after(attempts(&["a"], Some(LEASE)), &events), expected, "{events:?}");
    }
}

#[test]
fn one_report_ends_one_attempt() {
    let sessions = ["one", "two", "three"].map(session);
    let finished = |at: usize, arm| Event::Finished { session: &sessions[at], arm, cost: None };
    let interrupted = Event::Stopped(&Ending::Interrupted);
    for (events, expected) in [
        (vec![finished(0, Some("b"))], "running finished"),
        (vec![finished(0, None)], "finished running"),
        (vec![finished(0, None), finished(0, Some("b"))], "finished running"),
        (vec![finished(0, Some("b")), finished(1, Some("b"))], "finished finished"),
        (vec![finished(0, None), finished(1, None), finished(2, None)], "finished finished"),
        (vec![interrupted], "interrupted running"),
        (vec![finished(0, None), interrupted], "finished interrupted"),
        (vec![finished(0, None), time_is(100)], "finished expired"),
    ] {
        assert_eq!(endings_after(attempts(&["a", "b"], None), &events), expected, "{events:?}");
    }
}

#[test]
fn the_operators_interrupt_and_the_timeout_outrank_what_the_log_says() {
    use {HarnessExit as Exit, SessionEnd as End};
    let limited = || Some(End::ProviderError("429".into()));
    let error = || Exit::Error("exit status: 1".into());
    for (exit, session, expected) in [
        (Exit::Success, Some(End::Completed), None),
        (Exit::Interrupted, Some(End::Completed), Some(Failure::Interrupted)),
        (Exit::TimedOut, limited(), Some(Failure::Timeout)),
        (error(), limited(), Some(Failure::ProviderError("429".into()))),
        (Exit::Success, Some(End::Refused("no".into())), Some(Failure::Refused("no".into()))),
        (error(), Some(End::Completed), Some(Failure::Exit("exit status: 1".into()))),
        (Exit::Success, Some(End::CutOff), Some(Failure::CutOff)),
        (Exit::Success, None, Some(Failure::NoLog)),
    ] {
        assert_eq!(failure_of(exit, session), expected);
    }
}

#[test]
fn a_failure_cools_its_arm_down_only_where_no_grade_speaks() {
    assert_eq!(Failure::Timeout.ending(false), Some(Ending::Failed("timeout".into())));
    assert_eq!(Failure::Timeout.ending(true), None);
    assert_eq!(Failure::ProviderError("429".into()).ending(false), None);
    assert_eq!(Failure::Interrupted.ending(true), Some(Ending::Interrupted));
}

/// A daemon with its store, and the launchers that are alive.
#[derive(Default)]
struct Fleet {
    second: u64,
    /// `None` while the daemon is down.
    daemon: Option<(u64, OpenAttempts)>,
    store: BTreeMap<u64, Attempts>,
    /// For each launcher, whether its run is over and only its report is missing.
    launchers: BTreeMap<u64, bool>,
    killed: BTreeMap<u64, u64>,
}

impl Fleet {
    const PLACES: usize = 3;

    fn now(&self, started: u64) -> Now {
        let overdue = overdue_before(EXPIRY, at(self.second));
        Now { overdue, uptime: Duration::from_secs(self.second - started) }
    }

    fn record(&mut self, id: u64, event: Event<'_>) {
        let attempts = self.store.get_mut(&id).unwrap();
        attempts.apply(event);
        let attempts = attempts.clone();
        let now = self.now(self.daemon.as_ref().unwrap().0);
        self.daemon.as_mut().unwrap().1.update(id, attempts, now);
    }

    fn start_daemon(&mut self) {
        let mut open = OpenAttempts::default();
        for (&id, attempts) in &self.store {
            open.update(id, attempts.clone(), self.now(self.second));
        }
        self.daemon = Some((self.second, open));
    }

    fn places_held(&self) -> Option<usize> {
        let (started, open) = self.daemon.as_ref()?;
        Some(open.running_arms(self.now(*started)).len())
    }

    fn launch(&mut self) {
        if self.places_held().is_some_and(|held| held < Self::PLACES) {
            let id = self.second;
            self.store.insert(id, Attempts::for_arms(vec!["a".into()], at(id), Some(LEASE)));
            self.launchers.insert(id, false);
            self.record(id, HEARTBEAT);
        }
    }

    /// Each launcher sends its heartbeat or its report, and the daemon looks at the leases.
    fn tick(&mut self) {
        self.second += 1;
        let Some(&(started, _)) = self.daemon.as_ref() else { return };
        let now = self.now(started);
        for (id, is_over) in self.launchers.clone() {
            if is_over {
                let session = session(&id.to_string());
                self.record(id, Event::Finished { session: &session, arm: None, cost: None });
                self.launchers.remove(&id);
            } else if !self.daemon.as_mut().unwrap().1.renew(id, None, now) {
                self.record(id, HEARTBEAT);
            }
        }
        for id in self.daemon.as_ref().unwrap().1.lapsed(now) {
            self.record(id, Event::LeaseRanOut);
        }
    }

    fn check(&self) {
        let Some((held, &(started, _))) = self.places_held().zip(self.daemon.as_ref()) else {
            return;
        };
        let is_recent = |killed: &&u64| self.second <= (**killed).max(started) + LEASE.as_secs();
        let may_hold = self.launchers.len() + self.killed.values().filter(is_recent).count();
        assert!((self.launchers.len()..=may_hold).contains(&held), "{held} at {}", self.second);
        assert!(held <= Self::PLACES);
    }
}

#[test]
fn places_follow_the_living_launchers_through_kills_and_restarts() {
    for seed in 0..20 {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut fleet = Fleet::default();
        for _ in 0..1500 {
            let launcher = fleet.launchers.keys().copied().nth(random.random_range(0..3));
            match (random.random_range(0..40), launcher) {
                (0, _) => fleet.daemon = None,
                (1..=3, _) => fleet.start_daemon(),
                (4..=5, Some(id)) => {
                    fleet.launchers.remove(&id);
                    fleet.killed.insert(id, fleet.second);
                }
                (6..=9, Some(id)) => fleet.launchers.extend([(id, true)]),
                _ => fleet.launch(),
            }
            fleet.tick();
            fleet.check();
        }
        fleet.start_daemon();
        fleet.launchers = fleet.launchers.keys().map(|&id| (id, true)).collect();
        for _ in 0..=LEASE.as_secs() {
            fleet.tick();
        }
        assert_eq!(fleet.places_held(), Some(0), "seed {seed}");
        assert!(fleet.killed.len() > 10, "seed {seed}");
        for (id, attempts) in &fleet.store {
            let expected =
                if fleet.killed.contains_key(id) { Ending::Abandoned } else { Ending::Finished };
            assert!(attempts.has_ending(&expected), "seed {seed}: {id} is {attempts:?}");
        }
    }
}
