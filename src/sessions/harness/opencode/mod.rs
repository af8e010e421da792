//! opencode: the database that holds all its sessions, and what `opencode export` prints.
//!
//! Both give the same records: `{info}` for the session, then `{info, parts}` for each message.
//! opencode 2 has `{kind, data}` for each message instead.

mod channel;
mod fields;
mod places;
mod reader;
mod schema;
mod tools;
mod v2;

use super::definition::{FirstUse, Harness, Storage};
use super::worktree::WorktreeNeeds;

pub const HARNESS: Harness = Harness {
    name: "opencode",
    revision: 2,
    roots: places::roots,
    storage: Storage {
        is_log: places::is_log,
        document_mark: Some("\"ses_"),
        database: Some(&schema::SCHEMA),
    },
    is_side_file: places::is_side_file,
    neighbours: places::neighbours,
    recognises: reader::is_session,
    work_markers: &["callID", "\"tool\""],
    redundant_types: &[],
    reader: |context| Box::new(reader::MessageReader::new(context)),
    permission: "grant permission with `--auto`, or allow `edit` and `bash` under `permission` \
        in opencode.json",
    first_use: FirstUse { permission_flags: &["--auto"], needs_provider: true },
    launch: &["opencode", "run", "--format", "json", "--model", "{model}", "--variant", "{effort}"],
    channel: channel::deliver,
    refusal_codes: &[],
    worktree: WorktreeNeeds::NONE,
};
