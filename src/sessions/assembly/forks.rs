//! Leaves out the history that forks copied. Sessions that begin with the same step form a family,
//! and each step counts to the oldest session that has it.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;

use super::session::Session;
use crate::sessions::summary::{COPIED_HISTORY, Inheritance, Part, UnreadKind};

/// Reads again each part whose inherited steps have changed, and returns those parts.
pub fn leave_out_copies(
    sessions: &mut [Session],
    read_again: impl Fn(&Part, Option<Inheritance>) -> Option<Part>,
) -> Vec<Part> {
    let mut families: BTreeMap<(String, u64), Vec<&mut Session>> = BTreeMap::new();
    for session in sessions {
        if let Some(family) = session.first().summary.family.filter(|_| !session.is_orphan()) {
            families.entry((session.key.harness.clone(), family)).or_default().push(session);
        }
    }
    let mut reread = Vec::new();
    for mut family in families.into_values() {
        sort_oldest_first(&mut family);
        let mut older_steps = HashSet::new();
        let mut members = family.into_iter().peekable();
        while let Some(session) = members.next() {
            let inherited =
                |steps: &HashSet<u64>| (!steps.is_empty()).then(|| Inheritance::new(steps.clone()));
            session.inheritance = inherited(&older_steps);
            let has_later = members.peek().is_some() || !session.earlier.is_empty();
            // A session's own logs may copy each other too.
            for part in session.earlier.iter_mut().chain([&mut session.latest]) {
                let inheritance = inherited(&older_steps);
                let wanted = inheritance.as_ref().map(|steps| steps.overlap(&part.steps));
                if part.summary.inherited != wanted {
                    match read_again(part, inheritance) {
                        Some(again) => {
                            reread.push(again.clone());
                            *part = again;
                        }
                        None => hold(part),
                    }
                }
                if has_later {
                    older_steps.extend(&part.steps);
                }
            }
        }
    }
    reread
}

/// Puts each session before its forks. The order uses only facts that do not depend on which steps
/// were left out.
fn sort_oldest_first(family: &mut [&mut Session]) {
    let is_known_fork = |session: &Session| session.first().summary.forked;
    family.sort_by_cached_key(|session| {
        // Copied records get new timestamps or keep the old ones, so a fork never starts before its
        // original.
        let (started, ended) = whole_span(session);
        (started, is_known_fork(session), ended, session.key.session.clone())
    });
    if let Some(original) = family.iter().position(|session| !is_known_fork(session)) {
        family[..=original].rotate_right(1);
    }
}

fn whole_span(session: &Session) -> (Timestamp, Timestamp) {
    let spans = session.parts().filter_map(|part| part.summary.whole_span);
    let whole = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    whole.unwrap_or_else(|| (session.started(), session.ended()))
}

/// Marks a part as unread work, because its file is gone and its own work can no longer be told
/// from what it copied.
fn hold(part: &mut Part) {
    let unread = UnreadKind { count: 1, work: true, line: 1, remedy: None };
    part.summary.unread.insert(COPIED_HISTORY.to_owned(), unread);
}
