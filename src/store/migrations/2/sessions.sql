-- The rules that these held are the ledger's.
DROP TRIGGER imported_sessions_give_way;
DROP TRIGGER reflog_queue_new;
DROP TRIGGER reflog_queue_changed;

CREATE TABLE new_sessions (
    id INTEGER PRIMARY KEY,
    harness TEXT NOT NULL,
    session TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    -- Copied from the JSON below, for queries.
    status TEXT NOT NULL,
    counted INTEGER NOT NULL,
    grade REAL,
    ended INTEGER NOT NULL,
    model TEXT,
    version TEXT,
    -- JSON: its state in the ledger, with its grade or its reason.
    state TEXT NOT NULL,
    -- JSON: its category, context and lesson trial.
    labels TEXT NOT NULL,
    -- JSON: what the caller said through `finish`, or null.
    finish TEXT,
    -- JSON: what its logs say.
    record TEXT NOT NULL,
    UNIQUE (session, harness)
) STRICT;

INSERT INTO new_sessions
SELECT id, harness, session, epoch, status, counted, grade, ended,
    record ->> 'raw_model',
    record ->> 'version',
    CASE
        WHEN status = 'live' THEN '"live"'
        WHEN status = 'excluded' THEN json_object('excluded', record ->> 'reason')
        WHEN grade IS NULL THEN json_object('unread', record ->> 'reason')
        WHEN status = 'held' THEN json_object('under_alarm', json_object(
            -- The reason reads "alarm 3 on codex is open".
            'alarm', CAST(substr(record ->> 'reason', 7) AS INTEGER), 'grade', json(itemised)))
        ELSE json_object(iif(counted, 'counted', 'history'), json(itemised))
    END,
    -- A null leaves its key out.
    json_patch('{}', json_object(
        'category', record -> 'category', 'context', record -> 'context', 'trial', record -> 'trial')),
    report,
    json_remove(record, '$.model', '$.arm', '$.lessons', '$.status', '$.reason', '$.grade',
        '$.explanation', '$.category', '$.context', '$.trial')
FROM (
    SELECT *, json_object('value', record -> 'grade', 'items', record -> 'explanation') AS itemised
    FROM sessions
);

DROP TABLE sessions;
ALTER TABLE new_sessions RENAME TO sessions;
CREATE INDEX sessions_by_end ON sessions (ended);
-- Imported sessions are those of epoch 0.
CREATE INDEX imported_sessions_by_log ON sessions (record ->> 'log') WHERE epoch = 0;
