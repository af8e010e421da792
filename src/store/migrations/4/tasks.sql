ALTER TABLE selections RENAME COLUMN task TO attempts;
-- JSON: the task that it was made for, or null.
ALTER TABLE selections ADD COLUMN task TEXT;

-- Tasks outlive the selections of their attempts.
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    -- Copied from the JSON below, for queries.
    started INTEGER NOT NULL,
    solved INTEGER,
    -- JSON: the task, with its attempts.
    task TEXT NOT NULL
) STRICT;
CREATE INDEX tasks_by_start ON tasks (started);

-- Kept in step with `tasks`, so that counting does not grow with them.
CREATE TABLE task_totals (
    state TEXT PRIMARY KEY,
    tasks INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    dollars REAL NOT NULL
) STRICT, WITHOUT ROWID;

-- JSON: what a check said of the run, or null.
ALTER TABLE observations ADD COLUMN verdict TEXT;
CREATE INDEX observations_with_verdict ON observations (bandit, arm, step) WHERE verdict IS NOT NULL;

CREATE INDEX passed_sessions ON sessions (harness, epoch, ended) WHERE labels ->> '$.check.passed';

DROP VIEW observations_in_force;
