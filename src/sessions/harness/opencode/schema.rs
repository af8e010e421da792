//! All that is asked of opencode's database. Its other tables hold secrets.

use crate::sessions::source::{Query, Schema};

pub const SCHEMA: Schema = Schema {
    sessions: Query { variants: &[BY_SEQUENCE, BY_TIMES, BY_ID], is_optional: false },
    records: &[
        Query { variants: &[SESSION], is_optional: false },
        Query { variants: &[SESSION_DETAILS], is_optional: true },
        Query { variants: &[UNDONE_MESSAGES], is_optional: true },
        Query { variants: &[MESSAGES], is_optional: false },
        Query { variants: &[NEWER_MESSAGES], is_optional: true },
        Query { variants: &[NEWER_INPUT], is_optional: true },
    ],
};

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

/// The tables of a newer engine, which no recording shows in use.
const NEWER_MESSAGES: &str = "SELECT json_object('table', 'session_message'), time_updated
    FROM session_message WHERE session_id = ?1 AND type NOT LIKE '%-switched'
        AND time_created >
            (SELECT coalesce(max(time_updated), 0) FROM message WHERE session_id = ?1)
    ORDER BY seq DESC LIMIT 1";

const NEWER_INPUT: &str = "SELECT json_object('table', 'session_input'), time_created
    FROM session_input WHERE session_id = ?1
        AND NOT EXISTS (SELECT 1 FROM message WHERE session_id = ?1)
    LIMIT 1";
