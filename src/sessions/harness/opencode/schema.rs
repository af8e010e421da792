//! All that is asked of opencode's database. Its other tables hold secrets.

use crate::sessions::source::{Layout, Query, Schema};

pub const SCHEMA: Schema =
    Schema { layouts: &[VERSION_1, VERSION_2], other_tables: OTHER_TABLES, id_pattern: "ses_*" };

const VERSION_1: Layout = Layout {
    sessions: Query { variants: &[BY_SEQUENCE, BY_TIMES, BY_ID], is_optional: false },
    records: &[
        Query { variants: &[SESSION], is_optional: false },
        Query { variants: &[SESSION_DETAILS], is_optional: true },
        Query { variants: &[UNDONE_MESSAGES], is_optional: true },
        Query { variants: &[MESSAGES], is_optional: false },
        Query { variants: &[NEWER_MESSAGES_AFTER_UPGRADE, NEWER_MESSAGES], is_optional: true },
        Query { variants: &[NEWER_INPUT], is_optional: true },
    ],
};

/// opencode 2 copies the sessions into these tables, and leaves the old ones as they were.
const VERSION_2: Layout = Layout {
    sessions: Query { variants: &[V2_BY_SEQUENCE, V2_BY_TIMES, V2_BY_ID], is_optional: false },
    records: &[
        Query { variants: &[V2_SESSION], is_optional: false },
        Query { variants: &[V2_SESSION_DETAILS], is_optional: true },
        Query { variants: &[V2_MESSAGES_AFTER_UPGRADE, V2_MESSAGES], is_optional: false },
    ],
};

/// A later upgrade may move on to yet another table. No table with secrets has a `directory`.
const OTHER_TABLES: &str = "WITH tables AS MATERIALIZED (SELECT name FROM sqlite_schema
        WHERE type = 'table' AND rootpage > 0 AND name NOT IN ('session', 'session_v2'))
    SELECT name FROM tables
    WHERE EXISTS (SELECT 1 FROM pragma_table_info(tables.name) c WHERE c.name = 'id')
        AND (name GLOB 'session_v[0-9]*'
            OR EXISTS (SELECT 1 FROM pragma_table_info(tables.name) c WHERE c.name = 'directory'))";

/// Rows are updated in place, and `time_updated` does not follow a running call.
const BY_SEQUENCE: &str = "SELECT id, time_updated + coalesce(seq, 0)
    FROM session LEFT JOIN event_sequence ON aggregate_id = id ORDER BY session.rowid";

/// Lists the sessions of releases that have no `event_sequence` table.
const BY_TIMES: &str = "SELECT id, time_updated
        + (SELECT coalesce(sum(time_updated), 0) FROM message WHERE session_id = session.id)
        + (SELECT coalesce(sum(time_updated), 0) FROM part WHERE session_id = session.id)
    FROM session ORDER BY rowid";

/// Lists the sessions of a schema that has changed, so that they can be held.
const BY_ID: &str =
    "SELECT id, 0 FROM session WHERE id GLOB 'ses_*' AND EXISTS (SELECT project_id FROM session)";

const SESSION: &str = "SELECT json_object('info', json_object('id', id, 'parentID', parent_id,
        'directory', directory, 'time', json_object('created', time_created))), time_created
    FROM session WHERE id = ?1";

const SESSION_DETAILS: &str = "SELECT json_object('details', json_object('version', version,
        'permission', iif(json_valid(permission), json(permission), NULL))), 0
    FROM session WHERE id = ?1";

const MESSAGES: &str = r#"SELECT '{"info":' || data || ',"parts":[' || coalesce(
            (SELECT group_concat(data, ',' ORDER BY id) FROM part WHERE message_id = message.id),
            '') || ']}',
        max(time_updated,
            (SELECT coalesce(max(time_updated), 0) FROM part WHERE message_id = message.id))
    FROM message WHERE session_id = ?1 ORDER BY time_created, id"#;

/// `/undo` deletes messages and leaves their commits. The last version of each is still an event.
const UNDONE_MESSAGES: &str = r#"WITH
    undone AS MATERIALIZED (SELECT DISTINCT data ->> 'messageID' AS id FROM event
        WHERE aggregate_id = ?1 AND type = 'message.removed.1'
            AND NOT EXISTS (SELECT 1 FROM message WHERE message.id = event.data ->> 'messageID'))
    SELECT '{"info":' || (SELECT data -> 'info' FROM event WHERE aggregate_id = ?1
                AND type = 'message.updated.1' AND data ->> '$.info.id' = undone.id
            ORDER BY seq DESC)
        || ',"parts":[' || coalesce((SELECT group_concat(part, ',') FROM (
            SELECT data -> 'part' AS part, max(seq) FROM event WHERE aggregate_id = ?1
                AND type = 'message.part.updated.1' AND data ->> '$.part.messageID' = undone.id
            GROUP BY data ->> '$.part.id')), '') || ']}', 0
    FROM undone ORDER BY id"#;

/// Previews of opencode 2 wrote these tables for a session of the old table, in other shapes.
const NEWER_MESSAGES: &str = "SELECT json_object('table', 'session_message'), time_updated
    FROM session_message WHERE session_id = ?1 AND type NOT LIKE '%-switched'
        AND time_created >
            (SELECT coalesce(max(time_updated), 0) FROM message WHERE session_id = ?1)
    ORDER BY seq DESC LIMIT 1";

const NEWER_MESSAGES_AFTER_UPGRADE: &str =
    "SELECT json_object('table', 'session_message'), time_updated
    FROM session_message WHERE session_id = ?1 AND type NOT LIKE '%-switched'
        AND NOT EXISTS (SELECT 1 FROM session_v2 WHERE session_v2.id = ?1)
        AND time_created >
            (SELECT coalesce(max(time_updated), 0) FROM message WHERE session_id = ?1)
    ORDER BY seq DESC LIMIT 1";

const NEWER_INPUT: &str = "SELECT json_object('table', 'session_input'), time_created
    FROM session_input WHERE session_id = ?1
        AND NOT EXISTS (SELECT 1 FROM message WHERE session_id = ?1)
    LIMIT 1";

const V2_BY_SEQUENCE: &str = "SELECT id, time_updated + coalesce(seq, 0)
    FROM session_v2 LEFT JOIN event_sequence ON aggregate_id = id ORDER BY time_created, id";

const V2_BY_TIMES: &str = "SELECT id, time_updated + (SELECT coalesce(sum(time_updated), 0)
        FROM session_message WHERE session_id = session_v2.id)
    FROM session_v2 ORDER BY time_created, id";

const V2_BY_ID: &str = "SELECT id, 0 FROM session_v2 WHERE id GLOB 'ses_*'";

const V2_SESSION: &str = "SELECT json_object('info', json_object('id', id, 'parentID', parent_id,
        'directory', directory, 'time', json_object('created', time_created))), time_created
    FROM session_v2 WHERE id = ?1";

const V2_SESSION_DETAILS: &str = "SELECT json_object('details', json_object('version', version)), 0 FROM session_v2 WHERE id = ?1";

const V2_MESSAGES: &str = r#"SELECT '{"kind":' || json_quote(type) || ',"data":' || data || '}',
        time_updated
    FROM session_message WHERE session_id = ?1 ORDER BY seq"#;

/// A copy keeps its original's id and time, and loses some output, so the original is read.
const V2_MESSAGES_AFTER_UPGRADE: &str = r#"SELECT '{"kind":' || json_quote(type) || ',"data":' || data || '}', time_updated
    FROM session_message AS copy WHERE session_id = ?1
        AND copy.id NOT IN (SELECT message.id FROM message WHERE message.session_id = ?1)
        AND copy.time_created NOT IN
            (SELECT message.time_created FROM message WHERE message.session_id = ?1)
    ORDER BY seq"#;
