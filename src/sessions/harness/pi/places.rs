//! What the path of a log says about its session.

use std::path::Path;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use crate::sessions::harness::definition::{SearchFolder, name};

/// How far below the folder that is named after its parent a sub-agent's log may lie.
const SUB_AGENT_DEPTH: usize = 8;

/// A name of the form `<start time>_<session id>`. A log has one, and so has the folder in which
/// `pi-subagents` keeps that log's sub-agents.
pub struct LogName<'a> {
    pub stem: &'a str,
    pub began: Timestamp,
    pub id: &'a str,
}

impl<'a> LogName<'a> {
    /// Reads the last component of a path, which may come from another system.
    pub fn of(path: &'a str) -> Option<Self> {
        let name = path.rsplit(['/', '\\']).next()?;
        let stem = name.trim_end_matches(".zst").trim_end_matches(".jsonl");
        let (time, id) = stem.split_once('_')?;
        let (seconds, fraction) = time.strip_suffix('Z')?.rsplit_once('-')?;
        let time = format!("{seconds}.{fraction}");
        let time = DateTime::strptime("%Y-%m-%dT%H-%M-%S%.f", time).ok()?;
        Some(Self { stem, began: Offset::UTC.to_timestamp(time).ok()?, id })
    }

    /// The name by which a sub-agent knows this log. A chosen id is not unique, so the whole stem
    /// stands for it.
    pub fn thread(&self) -> &'a str {
        if is_uuid(self.id) { self.id } else { self.stem }
    }
}

pub fn is_uuid(id: &str) -> bool {
    uuid::Uuid::try_parse(id).is_ok()
}

/// The folder above a sub-agent's log that is named after its parent's log.
pub fn parent_folder(log: &Path) -> Option<&Path> {
    log.ancestors().skip(1).take(SUB_AGENT_DEPTH).find(|it| LogName::of(name(it)).is_some())
}

/// Whether a log lies in a folder such as `run-0`, which `pi-subagents` makes for one sub-agent.
pub fn is_in_run_folder(log: &Path) -> bool {
    let index = log.parent().and_then(|folder| name(folder).strip_prefix("run-"));
    name(log).starts_with("session.jsonl") && index.is_some_and(|it| it.parse::<u32>().is_ok())
}

/// `pi-subagents` keeps second copies of its sub-agents' conversations in these folders.
pub fn is_side_file(path: &Path) -> bool {
    matches!(name(path), "subagent-artifacts" | ".pi-subagents")
}

pub fn neighbours(log: &Path) -> Vec<SearchFolder> {
    let own = parent_folder(log).map_or_else(|| log.with_extension(""), Path::to_owned);
    let Some(folder) = own.parent() else { return Vec::new() };
    let places = match folder.parent().filter(|_| name(folder).starts_with("--")) {
        // A sub-agent that runs in another directory is logged in that directory's folder.
        Some(sessions) => SearchFolder::new(sessions, 2),
        None => SearchFolder::new(folder, 1),
    };
    vec![
        SearchFolder { has_unnamed_parents: true, ..places },
        SearchFolder::new(&own, SUB_AGENT_DEPTH),
    ]
}
