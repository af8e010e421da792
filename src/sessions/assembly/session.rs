//! The parts that make up one session.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use jiff::Timestamp;

use crate::sessions::event::Turn;
use crate::sessions::record::SessionKey;
use crate::sessions::summary::{Inheritance, MAX_STEPS, Part};

/// The parts that make up one session, with copies left out.
#[derive(Clone, Debug)]
pub struct Session {
    pub key: SessionKey,
    /// Every file, copies included.
    pub files: Vec<PathBuf>,
    /// The main thread's last part, which says how the session ended.
    pub(super) latest: Part,
    /// The main thread's other parts, oldest first.
    pub(super) earlier: Vec<Part>,
    sub_agents: Vec<Part>,
    /// Threads that the harness ran for its own ends.
    pub(super) helpers: Vec<Part>,
    /// The steps that a fork copied, which are needed to read its files again.
    pub inheritance: Option<Inheritance>,
}

impl Session {
    /// Joins the parts of one session. Of several copies the fullest is kept, and among equals the
    /// first.
    pub(super) fn join(key: SessionKey, mut parts: Vec<Part>) -> Option<Self> {
        parts.retain(|part| !part.is_link());
        let named: HashSet<String> =
            parts.iter().flat_map(|part| &part.summary.sub_agents).cloned().collect();
        for part in parts.iter_mut().filter(|part| named.contains(&part.identity.thread)) {
            part.identity.parent.get_or_insert_with(|| key.session.clone());
        }
        let files = parts.iter().map(|part| part.path.clone()).collect();
        let has_full_account = parts.iter().any(|part| part.is_main() && !part.identity.fallback);
        let mut kept: BTreeMap<(String, String), Part> = BTreeMap::new();
        for part in parts {
            let segment = (part.identity.thread.clone(), part.identity.segment.clone());
            let fullness = |part: &Part| (!part.identity.fallback, part.summary.records);
            let superseded = part.is_main() && part.identity.fallback && has_full_account;
            if !superseded
                && kept.get(&segment).is_none_or(|other| fullness(other) < fullness(&part))
            {
                kept.insert(segment, part);
            }
        }
        let (mut earlier, mut others): (Vec<_>, Vec<_>) =
            kept.into_values().partition(Part::is_main);
        earlier.sort_by_cached_key(|part| {
            if part.summary.is_backup {
                (false, part.identity.segment.clone(), false, Timestamp::MIN)
            } else {
                let ended = part.summary.whole_span.map_or(part.ended(), |(_, end)| end);
                (true, String::new(), part.identity.thread != key.session, ended)
            }
        });
        let latest = earlier.pop().or_else(|| others.pop())?;
        let (helpers, sub_agents) = others.into_iter().partition(|part| part.summary.is_helper);
        Some(Self { key, files, latest, earlier, sub_agents, helpers, inheritance: None })
    }

    pub fn main_parts(&self) -> impl Iterator<Item = &Part> {
        self.earlier.iter().chain([&self.latest])
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        self.main_parts().chain(&self.sub_agents)
    }

    pub(super) fn first(&self) -> &Part {
        self.main_parts().find(|part| !part.summary.is_backup).unwrap_or(&self.latest)
    }

    /// Whether the main thread's log is missing, so that a sub-agent's stands in for it.
    pub(super) fn is_orphan(&self) -> bool {
        !self.latest.is_main()
    }

    /// How many of the sub-agents that were started have no part here.
    pub(super) fn missing_sub_agents(&self) -> u64 {
        let started: u64 = self.parts().map(|part| part.summary.delegated.count).sum();
        let known: HashSet<_> = self.parts().map(|part| &part.identity.thread).collect();
        let named = self.parts().flat_map(|part| &part.summary.sub_agents);
        let absent = named.filter(|thread| !known.contains(thread)).count() as u64;
        started.saturating_sub(known.len() as u64 - 1).max(absent)
    }

    pub fn started(&self) -> Timestamp {
        let times = self.parts().filter_map(|part| part.summary.started);
        times.min().unwrap_or(self.ended())
    }

    pub fn ended(&self) -> Timestamp {
        let times = self.parts().filter_map(|part| part.summary.ended);
        times.max().unwrap_or(self.latest.modified)
    }

    /// When one of its files was last written.
    pub fn modified(&self) -> Timestamp {
        self.parts().map(|part| part.modified).fold(self.latest.modified, Timestamp::max)
    }

    /// Whether the log shows that the run is over.
    pub fn has_exited(&self) -> bool {
        self.latest.summary.exited
    }

    /// Taking messages back does not change how the run ended. So a backup gives the ending, if
    /// nothing was said after it was made.
    pub fn last_turn(&self) -> Turn {
        let mut last = &self.latest;
        for backup in self.earlier.iter().rev().filter(|part| part.summary.is_backup) {
            // A request can fail without adding a step.
            let has_failed = matches!(last.summary.turn, Turn::ProviderError { .. });
            let is_copied = last.steps.len() < MAX_STEPS && backup.steps.starts_with(&last.steps);
            if has_failed || !is_copied {
                break;
            }
            last = backup;
        }
        last.summary.turn
    }
}
