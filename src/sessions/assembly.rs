//! From the events of single files to one record per session. Pure.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use jiff::Timestamp;

use super::{Inheritance, Part, record};
use crate::sessions::event::Turn;

/// Sub-agents nest no deeper than this; a longer chain is a loop.
pub const MAX_NESTING: usize = 16;

/// The files that make up one session, with copies left out.
#[derive(Clone, Debug)]
pub struct Session {
    pub harness: String,
    pub id: String,
    /// The main thread's last file, which says how the session ended.
    latest: Part,
    /// The main thread's other files, oldest first.
    earlier: Vec<Part>,
    sub_agents: Vec<Part>,
    /// The steps that a fork copied, for whoever reads its files again.
    pub inheritance: Option<Inheritance>,
}

impl Session {
    /// Joins the files of one session. `None` if they are all sub-agents' files.
    ///
    /// Of several copies the fullest is kept, and among equals the first.
    pub fn assemble(parts: Vec<Part>) -> Option<Self> {
        let has_full_account = parts.iter().any(|part| part.is_main() && !part.identity.fallback);
        let mut kept: BTreeMap<(String, String), Part> = BTreeMap::new();
        for part in parts {
            let key = (part.identity.thread.clone(), part.identity.segment.clone());
            let worth = |part: &Part| (!part.identity.fallback, part.summary.records);
            let superseded = part.is_main() && part.identity.fallback && has_full_account;
            if !superseded && kept.get(&key).is_none_or(|other| worth(other) < worth(&part)) {
                kept.insert(key, part);
            }
        }
        let (mut earlier, sub_agents): (Vec<_>, _) = kept.into_values().partition(Part::is_main);
        earlier.sort_by_key(Part::ended);
        let latest = earlier.pop()?;
        let (harness, id) = (latest.harness.clone(), latest.identity.thread.clone());
        Some(Self { harness, id, latest, earlier, sub_agents, inheritance: None })
    }

    pub fn main_parts(&self) -> impl Iterator<Item = &Part> {
        self.earlier.iter().chain([&self.latest])
    }

    pub fn main_parts_mut(&mut self) -> impl Iterator<Item = &mut Part> {
        self.earlier.iter_mut().chain([&mut self.latest])
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.main_parts().chain(&self.sub_agents)
    }

    /// How many of the sub-agents that were started have no file here.
    pub(super) fn missing_sub_agents(&self) -> u64 {
        let started: u64 = self.parts().map(|part| part.summary.delegated.count).sum();
        let known: HashSet<_> = self.sub_agents.iter().map(|part| &part.identity.thread).collect();
        started.saturating_sub(known.len() as u64)
    }

    pub(super) fn first(&self) -> &Part {
        self.earlier.first().unwrap_or(&self.latest)
    }

    pub fn started(&self) -> Timestamp {
        let times = self.parts().filter_map(|part| part.summary.started);
        times.min().unwrap_or(self.ended())
    }

    pub fn ended(&self) -> Timestamp {
        let times = self.parts().filter_map(|part| part.summary.ended);
        times.max().unwrap_or(self.latest.modified)
    }

    /// Whether the log shows that the run is over.
    pub fn has_exited(&self) -> bool {
        self.latest.summary.exited
    }

    pub fn last_turn(&self) -> Turn {
        self.latest.summary.turn
    }

    pub fn provider_errors(&self) -> u64 {
        self.main_parts().map(|part| part.summary.provider_errors).sum()
    }

    pub fn has_reply(&self) -> bool {
        self.parts().any(|part| part.summary.replied)
    }

    /// As the log spells it.
    pub fn main_model(&self) -> Option<String> {
        record::main_model(self)
    }

    /// Whether a judge command started this session.
    pub(super) fn is_a_judges(&self) -> bool {
        let first = &self.first().summary;
        first.asked_to_judge || first.start_dir.as_deref().is_some_and(crate::judge::is_own_folder)
    }

    /// Shared by a session and its forks.
    pub fn lineage(&self) -> Option<u64> {
        self.first().summary.lineage
    }

    pub fn is_known_fork(&self) -> bool {
        self.latest.summary.forked
    }

    /// Sorts a family so that each comes before its forks. A copy is stamped anew or not at all.
    pub fn seniority(&self) -> (Timestamp, bool, Timestamp, String) {
        (self.started(), self.is_known_fork(), self.ended(), self.id.clone())
    }
}

/// Sorts files into sessions, each with whether one of its files is in `asked`. Also returns the
/// sub-agents' files that have no parent here.
pub fn group(parts: Vec<Part>, asked: &HashSet<PathBuf>) -> (Vec<(Session, bool)>, Vec<Part>) {
    let key = |part: &Part, thread: &str| (part.harness.clone(), thread.to_owned());
    let parents: HashMap<_, _> = parts
        .iter()
        .filter_map(|part| {
            Some((key(part, &part.identity.thread), key(part, part.identity.parent.as_ref()?)))
        })
        .collect();
    let mut by_root: BTreeMap<_, Vec<Part>> = BTreeMap::new();
    for part in parts {
        let own = key(&part, &part.identity.thread);
        let chain = std::iter::successors(Some(&own), |thread| parents.get(*thread));
        let root = chain.take(MAX_NESTING).last().unwrap_or(&own).clone();
        by_root.entry(root).or_default().push(part);
    }
    let (mut sessions, mut orphans) = (Vec::new(), Vec::new());
    for mut parts in by_root.into_values() {
        let is_asked = parts.iter().any(|part| asked.contains(&part.path));
        if parts.iter().any(Part::is_main) {
            parts.sort_by(|a, b| a.path.cmp(&b.path));
            sessions.extend(Session::assemble(parts).map(|session| (session, is_asked)));
        } else {
            orphans.append(&mut parts);
        }
    }
    (sessions, orphans)
}
