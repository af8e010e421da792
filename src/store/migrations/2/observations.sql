ALTER TABLE observations RENAME TO old_observations;

-- The ledger. Rows are only ever appended.
CREATE TABLE observations (
    bandit TEXT NOT NULL,
    arm TEXT NOT NULL,
    -- Its place in its bandit's order, which its later revisions share.
    step INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    kind TEXT NOT NULL,
    -- Empty when there is none.
    context TEXT NOT NULL,
    -- Null withdraws the observation.
    reward REAL CHECK (reward BETWEEN 0 AND 1),
    at INTEGER NOT NULL,
    session INTEGER REFERENCES sessions ON DELETE SET NULL,
    key TEXT,
    -- Both are null until there is an outcome. A run with nothing to keep has only a value.
    kept REAL CHECK (kept BETWEEN 0 AND 1),
    value REAL,
    -- An arm's latest rewards lie side by side, which keeps starting quick.
    PRIMARY KEY (bandit, arm, step, revision)
) STRICT, WITHOUT ROWID;

INSERT INTO observations
SELECT bandit, arm, step, 0, iif(session IS NULL, 'reward', 'grade'), context, reward, at, session, key,
    NULL, NULL
FROM old_observations;
DROP TABLE old_observations;

CREATE INDEX observations_by_session ON observations (session) WHERE session IS NOT NULL;
CREATE INDEX observations_with_outcome ON observations (bandit, arm, step) WHERE kept IS NOT NULL;
CREATE INDEX observations_by_key ON observations (key) WHERE key IS NOT NULL;

CREATE VIEW observations_in_force AS
SELECT * FROM observations AS it
WHERE reward IS NOT NULL AND NOT EXISTS (
    SELECT 1 FROM observations
    WHERE (bandit, arm, step) = (it.bandit, it.arm, it.step) AND revision > it.revision
);
