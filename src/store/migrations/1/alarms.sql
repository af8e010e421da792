-- Second opinions: one per session and judge.
CREATE TABLE scores (
    id INTEGER PRIMARY KEY,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    judge TEXT NOT NULL,
    -- A hash of the prompt, where banditd asked the judge itself.
    prompt TEXT,
    score REAL NOT NULL CHECK (score BETWEEN 0 AND 1),
    reason TEXT,
    at INTEGER NOT NULL,
    -- Copied from the session, for the index.
    harness TEXT NOT NULL,
    UNIQUE (session, judge)
) STRICT;
CREATE INDEX scores_by_judge ON scores (harness, judge, prompt);

CREATE TABLE alarms (
    id INTEGER PRIMARY KEY,
    harness TEXT NOT NULL,
    kind TEXT NOT NULL,
    message TEXT NOT NULL,
    opened INTEGER NOT NULL,
    closed INTEGER,
    -- It was closed as false, not by a fix.
    dismissed INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE UNIQUE INDEX alarms_open ON alarms (harness, kind) WHERE closed IS NULL;
