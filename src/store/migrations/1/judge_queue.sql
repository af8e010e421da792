-- Sessions that wait for the judge. A session that is queued again gets a new ticket.
CREATE TABLE judge_queue (
    ticket INTEGER PRIMARY KEY AUTOINCREMENT,
    harness TEXT NOT NULL,
    session TEXT NOT NULL,
    due INTEGER NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0,
    UNIQUE (session, harness)
) STRICT;

-- One row.
CREATE TABLE judge_state (
    -- Days since 1970, in UTC, and the requests made on that day.
    day INTEGER NOT NULL,
    requests INTEGER NOT NULL,
    paused_until INTEGER NOT NULL,
    last_error TEXT
) STRICT;
INSERT INTO judge_state VALUES (0, 0, 0, NULL);
