-- Times are microseconds since 1970. Names are stored as they came; canonical names are derived.

CREATE TABLE store (
    created INTEGER NOT NULL,
    backfill INTEGER NOT NULL
) STRICT;

CREATE TABLE epochs (
    harness TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    opened INTEGER NOT NULL,
    -- JSON: everything that decides this harness's grades.
    grader TEXT NOT NULL,
    note TEXT,
    -- The harness bandit's last step before the epoch opened.
    after_step INTEGER NOT NULL,
    PRIMARY KEY (harness, epoch)
) STRICT;

-- One row per file ever read. Rows outlive their files, since harnesses delete old logs.
CREATE TABLE logs (
    path BLOB NOT NULL UNIQUE,
    -- A hash of what stat said. While it holds, the file is not opened again.
    stamp INTEGER NOT NULL,
    modified INTEGER NOT NULL,
    -- No reader recognises the file's present content.
    unrecognised INTEGER NOT NULL DEFAULT 0,
    -- The file has changed since its session was last graded.
    pending INTEGER NOT NULL DEFAULT 0,
    -- The rest is null until the file has named its session.
    harness TEXT,
    thread TEXT,
    parent TEXT,
    segment TEXT,
    fallback INTEGER,
    lineage INTEGER,
    summary TEXT,
    steps BLOB
) STRICT;
-- Lets a start read every stamp without reading the summaries.
CREATE INDEX logs_stamps ON logs (path, stamp);
CREATE INDEX logs_by_thread ON logs (thread, harness);
CREATE INDEX logs_by_parent ON logs (parent, harness) WHERE parent IS NOT NULL;
CREATE INDEX logs_by_lineage ON logs (lineage) WHERE lineage IS NOT NULL;
CREATE INDEX logs_pending ON logs (pending) WHERE pending;
CREATE INDEX logs_unrecognised ON logs (unrecognised) WHERE unrecognised;

-- The order in which a session and its forks are credited with the steps that they share.
CREATE TABLE families (
    harness TEXT NOT NULL,
    lineage INTEGER NOT NULL,
    session TEXT NOT NULL,
    UNIQUE (harness, lineage, session)
) STRICT;

CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    harness TEXT NOT NULL,
    session TEXT NOT NULL,
    status TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    counted INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    grade REAL,
    -- JSON: what the caller said through `finish`, or null.
    report TEXT,
    -- JSON: the record, with its signals.
    record TEXT NOT NULL,
    UNIQUE (session, harness)
) STRICT;
CREATE INDEX sessions_by_end ON sessions (ended);
CREATE INDEX sessions_by_status ON sessions (harness, status, counted);

-- How many observations each bandit has ever been given.
CREATE TABLE bandits (name TEXT PRIMARY KEY, steps INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- The ledger. A revised observation keeps its place in the order.
CREATE TABLE observations (
    bandit TEXT NOT NULL,
    arm TEXT NOT NULL,
    -- Its place in its bandit's order.
    step INTEGER NOT NULL,
    -- Empty when there is none.
    context TEXT NOT NULL,
    reward REAL NOT NULL CHECK (reward BETWEEN 0 AND 1),
    at INTEGER NOT NULL,
    session INTEGER REFERENCES sessions,
    key TEXT,
    -- An arm's latest rewards lie side by side, which keeps starting quick.
    PRIMARY KEY (bandit, arm, step)
) STRICT, WITHOUT ROWID;
CREATE INDEX observations_by_session ON observations (session) WHERE session IS NOT NULL;
CREATE UNIQUE INDEX observations_by_key ON observations (bandit, key) WHERE key IS NOT NULL;

-- Sums over the ledger, kept in step with it so that starting does not have to read it all.
CREATE TABLE totals (
    bandit TEXT NOT NULL,
    arm TEXT NOT NULL,
    context TEXT NOT NULL,
    observations INTEGER NOT NULL,
    rewarded INTEGER NOT NULL,
    sum REAL NOT NULL,
    squares REAL NOT NULL,
    PRIMARY KEY (bandit, arm, context)
) STRICT, WITHOUT ROWID;
