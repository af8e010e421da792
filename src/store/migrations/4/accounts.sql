ALTER TABLE expenses ADD COLUMN is_estimate INTEGER NOT NULL DEFAULT FALSE;

-- What each arm's latest session said of its quota.
CREATE TABLE quotas (
    arm TEXT PRIMARY KEY,
    at INTEGER NOT NULL,
    -- JSON.
    windows TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- They are kept so that a restart does not announce them again.
CREATE TABLE fleet_problems (
    key TEXT PRIMARY KEY,
    -- JSON.
    problem TEXT NOT NULL
) STRICT, WITHOUT ROWID;
