//! When unaccounted commits are too many to be people's: two one-sided CUSUMs over a harness's
//! sessions, one for each strength of evidence.

use super::commits::{Accounts, SessionCommits};

/// Sessions whose logs show a commit that the reader missed, to raise the alarm.
const SHOWN_LIMIT: f64 = 3.0;
/// What any other session takes off that count.
const SHOWN_LEAK: f64 = 0.2;
/// The chance of an untraced commit in a session, if its harness's reader is blind.
const CHANCE_IF_BLIND: f64 = 0.9;
/// The least chance that somebody else commits during a session.
const LEAST_CHANCE: f64 = 0.2;
/// A log-likelihood ratio, which six sessions in a row reach at the least chance.
const UNTRACED_LIMIT: f64 = 8.5;
/// The chance is estimated from this many sessions nearest in time.
const NEIGHBOURS: usize = 8;

/// Sessions in a row in which unaccounted commits piled up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Streak {
    /// The session where it starts.
    pub first: usize,
    /// Sessions with such commits.
    pub sessions: u64,
}

/// `suspects` are the sessions of one harness that may serve as evidence, oldest first.
pub fn streak(accounts: &Accounts<'_>, suspects: &[usize]) -> Option<Streak> {
    let shown = |at: usize| match accounts.each[at].shown {
        share if share > 0.0 => share,
        _ => -SHOWN_LEAK,
    };
    let untraced = |at: usize| {
        let account = &accounts.each[at];
        let share = account.untraced.max(account.shown);
        if share > 0.0 && accounts.sessions[at].seen_commits.is_empty() {
            share * (CHANCE_IF_BLIND / accounts.chance(at).max(LEAST_CHANCE)).ln()
        } else {
            ((1.0 - CHANCE_IF_BLIND) / (1.0 - LEAST_CHANCE)).ln()
        }
    };
    cusum(suspects, shown, SHOWN_LIMIT).or_else(|| cusum(suspects, untraced, UNTRACED_LIMIT))
}

fn cusum(suspects: &[usize], step: impl Fn(usize) -> f64, limit: f64) -> Option<Streak> {
    let mut sum = 0.0;
    let mut streak = None;
    for &at in suspects {
        let step = step(at);
        sum += step;
        if sum <= 0.0 {
            sum = 0.0;
            streak = None;
        } else if step > 0.0 {
            streak.get_or_insert(Streak { first: at, sessions: 0 }).sessions += 1;
        }
        if sum >= limit {
            return streak;
        }
    }
    None
}

impl Accounts<'_> {
    /// How likely somebody else was to commit during a session: the highest of several estimates.
    fn chance(&self, at: usize) -> f64 {
        let session = &self.sessions[at];
        let Some(checkout) = &session.checkout else { return 1.0 };
        let is_rival = |other: &SessionCommits| other.harness != session.harness;
        let controls: [&dyn Fn(&SessionCommits) -> bool; 3] =
            [&is_rival, &|other| is_rival(other) && other.is_in(&checkout.repository), &|other| {
                !is_rival(other) && !other.seen_commits.is_empty()
            }];
        let rates = controls.map(|is_control| {
            let controls = self.nearest(session, is_control);
            let hits = controls.iter().filter(|&&control| self.each[control].untraced > 0.0);
            rate(hits.count(), controls.len())
        });
        rates.into_iter().fold(self.chance_between(session, &checkout.repository), f64::max)
    }

    /// Judged by the pauses between the repository's sessions: per pause, and per second.
    fn chance_between(&self, session: &SessionCommits, repository: &str) -> f64 {
        let near = self.nearest(session, &|other| other.is_in(repository));
        let mut spans: Vec<_> = near.into_iter().map(|at| &self.sessions[at].span).collect();
        spans.sort_by_key(|span| span.start());
        let mut pauses = Vec::new();
        let mut idle = 0;
        let mut busy_until = None;
        for span in spans {
            if let Some(end) = busy_until.filter(|end| end + 1 < *span.start()) {
                let pause = end + 1..*span.start();
                let made = self.between.iter().filter(|made| made.repository == repository);
                pauses.push(made.filter(|made| pause.contains(&made.second)).count());
                idle += pause.end - pause.start;
            }
            busy_until = busy_until.max(Some(*span.end()));
        }
        let per_pause = rate(pauses.iter().filter(|&&made| made > 0).count(), pauses.len());
        // One commit sets no pace.
        let per_second = pauses.iter().sum::<usize>().saturating_sub(1) as f64 / idle.max(1) as f64;
        let length = (session.span.end() - session.span.start() + 1) as f64;
        per_pause.max(per_second * length).min(1.0)
    }

    fn nearest(
        &self,
        session: &SessionCommits,
        fits: &dyn Fn(&SessionCommits) -> bool,
    ) -> Vec<usize> {
        let fits = |at: &usize| self.sessions[*at].checkout.is_some() && fits(&self.sessions[*at]);
        let mut found: Vec<usize> = (0..self.sessions.len()).filter(fits).collect();
        found.sort_by_key(|&at| self.sessions[at].span.end().abs_diff(*session.span.end()));
        found.truncate(NEIGHBOURS);
        found
    }
}

/// The share of hits. It is shrunk a little, since a few trials prove little.
fn rate(hits: usize, trials: usize) -> f64 {
    hits as f64 / (trials + 1) as f64
}
