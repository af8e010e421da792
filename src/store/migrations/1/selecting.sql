
-- The latest answers of `select`.
CREATE TABLE selections (
    seq INTEGER PRIMARY KEY,
    id INTEGER NOT NULL UNIQUE,
    at INTEGER NOT NULL,
    bandit TEXT NOT NULL,
    context TEXT,
    -- JSON: the arms that could be picked, and the picks with their probabilities.
    candidates TEXT NOT NULL,
    picks TEXT NOT NULL,
    -- JSON: the lessons that were given and withheld at random.
    trial TEXT NOT NULL,
    expired INTEGER NOT NULL DEFAULT 0,
    -- The session that `finish` linked it to.
    harness TEXT,
    session TEXT
) STRICT;
CREATE INDEX selections_by_time ON selections (at);
CREATE INDEX selections_open ON selections (at) WHERE session IS NULL AND NOT expired;

-- Counts that outlive the selections.
CREATE TABLE pick_counts (
    bandit TEXT NOT NULL,
    arm TEXT NOT NULL,
    -- Empty when there is none.
    context TEXT NOT NULL,
    picks INTEGER NOT NULL,
    expired INTEGER NOT NULL,
    PRIMARY KEY (bandit, arm, context)
) STRICT, WITHOUT ROWID;

-- The latest provider errors, from which cooldowns are derived.
CREATE TABLE outages (
    seq INTEGER PRIMARY KEY,
    harness TEXT NOT NULL,
    session TEXT NOT NULL,
    -- Which of the session's errors this is.
    number INTEGER NOT NULL,
    arm TEXT NOT NULL,
    at INTEGER NOT NULL,
    reset INTEGER,
    UNIQUE (harness, session, number)
) STRICT;

-- When each arm of the harness bandit last ran well, or was enabled.
CREATE TABLE recoveries (
    arm TEXT PRIMARY KEY,
    at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE disabled (
    bandit TEXT NOT NULL,
    arm TEXT NOT NULL,
    PRIMARY KEY (bandit, arm)
) STRICT, WITHOUT ROWID;
