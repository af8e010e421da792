//! What a rollout's first record says: whose thread it is, and how much of it is a copy.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use crate::json::Json;
use crate::sessions::event::{Identity, Mode};

pub fn identity(record: Json<'_>, path: &Path) -> Option<Identity> {
    let meta = record.get("payload");
    let parent = meta.descendants().find_map(|value| value.get("parent_thread_id").string());
    let thread = meta.get("id").string()?;
    // A sub-agent's `session_id` is that of its family's main thread.
    let family = meta.get("session_id").string().filter(|family| *family != thread);
    let parent = parent.or(family.filter(|_| meta.get("source").is_object()));
    Some(Identity { thread, parent, segment: segment(record, path), fallback: false })
}

/// Whether Codex runs the thread for its own ends, such as reviewing an approval.
pub fn is_helper(source: Json<'_>) -> bool {
    let role = source.get("subagent");
    let label = role.get("other").str();
    role.is_string()
        || label.is_some_and(|label| !label.starts_with("agent_job"))
        || source.get("internal").exists()
}

/// Names this file's segment of its thread. A rewind starts a new file for the same thread, and two
/// rewinds can share a base.
fn segment(record: Json<'_>, path: &Path) -> String {
    let base = record.get("payload").get("history_base");
    if base.exists() {
        let ordinal = base.get("end_ordinal_exclusive").raw();
        return format!("{}+{ordinal}", record.get("timestamp").text());
    }
    // Without a `history_base`, the segment is only in the file's name:
    // `rollout-<time>-<thread>_<segment>`.
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let marker = format!("{}_", record.get("payload").get("id").text());
    let suffix = name.split_once(&marker).and_then(|(_, rest)| rest.split('.').next());
    suffix.unwrap_or_default().to_owned()
}

pub fn mode(meta: Json<'_>) -> Mode {
    if meta.get("source").is("exec") || meta.get("originator").is("codex_exec") {
        Mode::Headless
    } else {
        Mode::Interactive
    }
}

/// Which of a script's nested calls are sure to leave an event when they take effect.
#[derive(Clone, Copy, Default)]
pub struct EventCoverage {
    pub patches: bool,
    pub commands: bool,
}

impl EventCoverage {
    pub fn of(meta: Json<'_>) -> Self {
        let version = meta.get("cli_version").text();
        let mut numbers = version.split('.').map(|part| part.parse::<u32>().unwrap_or(0));
        let version = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
        if meta.get("history_mode").is("paginated") {
            // An older log is paginated only by migration, which adds no events.
            let native = version >= (0, 148);
            Self { patches: native, commands: native }
        } else {
            Self { patches: version >= (0, 144), commands: false }
        }
    }
}

/// The history that a fork or a sub-agent copied from its parent.
#[derive(Default)]
pub enum Inherited {
    #[default]
    Nothing,
    /// Everything before this ordinal, or before the thread's own first turn if that comes sooner.
    BelowOrdinal { start: u64, created: Option<u64> },
    /// The turns that were imported from another harness.
    Imported,
    /// Everything before the first turn that is younger than the thread.
    UntilOwnTurn { created: Option<u64>, copied_at: Option<Timestamp> },
}

impl Inherited {
    /// Copies are stamped with the time of copying, which takes less than this.
    const COPYING: SignedDuration = SignedDuration::from_secs(5);

    pub fn of(record: Json<'_>) -> Self {
        let meta = record.get("payload");
        match meta.get("subagent_history_start_ordinal").number() {
            // Migration sets the ordinal to the end of the file.
            Some(start) if record.get("ordinal").exists() && EventCoverage::of(meta).commands => {
                Self::BelowOrdinal { start, created: uuid_millis(&meta.get("id").text()) }
            }
            _ if meta.get("forked_from_id").exists() && !meta.get("history_base").exists() => {
                Self::until_own_turn(&meta.get("id").text(), record)
            }
            _ => Self::Nothing,
        }
    }

    pub fn until_own_turn(thread: &str, record: Json<'_>) -> Self {
        Self::UntilOwnTurn {
            created: uuid_millis(thread),
            copied_at: record.get("timestamp").time(),
        }
    }

    /// Whether the next record is a copy.
    pub fn covers(&mut self, record: Json<'_>) -> bool {
        let turn = record.get("payload").get("turn_id").text();
        let is_younger = |created: Option<u64>| {
            uuid_millis(&turn).zip(created).is_some_and(|(turn, created)| turn >= created)
        };
        if turn.starts_with("external-import") {
            *self = Self::Imported;
            return true;
        }
        let own = match *self {
            Self::Nothing => true,
            Self::Imported => !turn.is_empty(),
            Self::BelowOrdinal { start, created } => {
                is_younger(created)
                    || record.get("ordinal").number().is_none_or(|ordinal: u64| ordinal >= start)
            }
            Self::UntilOwnTurn { created, .. } => is_younger(created),
        };
        if own {
            *self = Self::Nothing;
        }
        !own
    }

    /// Whether a call that passes for a copy came too late to be one, as when turns have no ids.
    pub fn is_doubtful(&self, record: Json<'_>) -> bool {
        let Self::UntilOwnTurn { copied_at: Some(copied_at), .. } = *self else { return false };
        let is_late = |time: Timestamp| time.duration_since(copied_at) > Self::COPYING;
        record.get("payload").get("call_id").exists()
            && record.get("timestamp").time().is_some_and(is_late)
    }
}

/// The time at which a version 7 UUID was made.
fn uuid_millis(id: &str) -> Option<u64> {
    let mut groups = id.split('-');
    let high = groups.next()?;
    let low = groups.next()?;
    let version = groups.next()?;
    if !version.starts_with('7') {
        return None;
    }
    u64::from_str_radix(&format!("{high}{low}"), 16).ok()
}
