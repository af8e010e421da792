-- Sessions that wait to be compared with their reflog.
CREATE TABLE reflog_queue (session INTEGER PRIMARY KEY REFERENCES sessions) STRICT;

CREATE TRIGGER reflog_queue_new AFTER INSERT ON sessions
WHEN new.status != 'live' AND new.epoch > 0
    AND NOT EXISTS (SELECT 1 FROM store WHERE NOT backfill AND new.ended < created)
BEGIN
    INSERT INTO reflog_queue VALUES (new.id) ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER reflog_queue_changed AFTER UPDATE ON sessions
WHEN new.status != 'live' AND new.epoch > 0 AND (old.status = 'live' OR old.ended != new.ended)
    AND NOT EXISTS (SELECT 1 FROM store WHERE NOT backfill AND new.ended < created)
BEGIN
    INSERT INTO reflog_queue VALUES (new.id) ON CONFLICT DO NOTHING;
END;

-- Commits made during or shortly before a session. Rows outlive the reflog and its worktree.
CREATE TABLE reflog_commits (
    repository TEXT NOT NULL,
    worktree TEXT,
    hash TEXT NOT NULL,
    -- Whole seconds since 1970.
    second INTEGER NOT NULL,
    committer TEXT NOT NULL,
    subject TEXT,
    UNIQUE (second, hash, repository)
) STRICT;

-- Sessions whose repository had a reflog.
CREATE TABLE reflog_sessions (
    session INTEGER PRIMARY KEY REFERENCES sessions,
    -- When it was first compared.
    compared INTEGER NOT NULL,
    -- JSON: its repository and worktree.
    checkout TEXT NOT NULL,
    -- JSON: the hashes of the commits that its raw log shows being made.
    shown TEXT NOT NULL,
    -- JSON: derived from the above, and revised as concurrent sessions arrive.
    finding TEXT
) STRICT;
