//! Sorts parts into sessions. Sub-agents count to their parents, and copies count once.

mod assessment;
mod forks;
mod session;

use std::collections::{BTreeMap, HashMap};

use super::event::MAX_NESTING;
use super::record::SessionKey;
use super::summary::{Inheritance, Part};

pub use assessment::{Assessment, REFUSED, Verdict};
pub use session::Session;

pub struct Assembly {
    pub sessions: Vec<Session>,
    /// The parts that were read again, which a caller that stores parts must replace.
    pub reread: Vec<Part>,
}

impl Assembly {
    pub fn take(&mut self, key: &SessionKey) -> Option<Session> {
        self.sessions.extract_if(.., |session| session.key == *key).next()
    }
}

/// `read_again` gives a part as it reads without the inherited steps, if its file is still there.
pub fn assemble(
    parts: Vec<Part>,
    read_again: impl Fn(&Part, Option<Inheritance>) -> Option<Part>,
) -> Assembly {
    let mut sessions: Vec<_> =
        by_root(parts).into_iter().filter_map(|(key, parts)| Session::join(key, parts)).collect();
    let reread = forks::leave_out_copies(&mut sessions, read_again);
    Assembly { sessions, reread }
}

fn by_root(parts: Vec<Part>) -> BTreeMap<SessionKey, Vec<Part>> {
    let parent = |part: &Part| {
        Some(SessionKey { harness: part.harness.clone(), session: part.identity.parent.clone()? })
    };
    // A link comes last and so wins, since a sub-agent may not know who started it.
    let (links, logs): (Vec<_>, Vec<_>) = parts.iter().partition(|part| part.is_link());
    let parents: HashMap<SessionKey, SessionKey> = logs
        .into_iter()
        .chain(links)
        .filter_map(|part| Some((part.thread(), parent(part)?)))
        .collect();
    let mut groups: BTreeMap<SessionKey, Vec<Part>> = BTreeMap::new();
    for part in parts {
        let thread = part.thread();
        let chain = std::iter::successors(Some(&thread), |thread| parents.get(*thread));
        let root = chain.take(MAX_NESTING + 1).last().unwrap_or(&thread).clone();
        groups.entry(root).or_default().push(part);
    }
    groups
}
