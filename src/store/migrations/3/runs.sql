
-- JSON: the attempts that the selection led to. The next two columns follow from it.
ALTER TABLE selections ADD COLUMN task TEXT NOT NULL DEFAULT '[]';
-- Some attempt is running.
ALTER TABLE selections ADD COLUMN is_open INTEGER NOT NULL DEFAULT 0;
-- JSON: the picks whose attempts have expired. Null if there is none.
ALTER TABLE selections ADD COLUMN expired_picks TEXT;

-- A selection used to have one ending for all its picks. Only a harness's picks are an attempt each.
UPDATE selections SET
    task = (
        SELECT json_group_array(json_object(
            'arm', iif(bandit = 'harness', pick.value ->> 0, NULL),
            'started', at,
            'session', json(iif(session IS NULL, NULL, json_object('harness', harness, 'session', session))),
            'ending', json(CASE
                WHEN failure = 'interrupted' THEN '"interrupted"'
                WHEN failure IS NOT NULL THEN json_object('failed', failure)
                WHEN session IS NOT NULL THEN '"finished"'
                WHEN expired THEN '"expired"'
            END)
        ))
        FROM json_each(iif(bandit = 'harness', picks, '[null]')) AS pick
    ),
    is_open = session IS NULL AND failure IS NULL AND NOT expired,
    expired_picks = iif(expired, (SELECT json_group_array(value ->> 0) FROM json_each(picks)), NULL);

DROP INDEX selections_open;
ALTER TABLE selections DROP COLUMN expired;
ALTER TABLE selections DROP COLUMN harness;
ALTER TABLE selections DROP COLUMN session;
ALTER TABLE selections DROP COLUMN failure;
CREATE INDEX selections_open ON selections (at) WHERE is_open;

-- What the latest runs of each pick turned out to be, since a harness may resolve or ignore a name.
CREATE TABLE pick_runs (
    seq INTEGER PRIMARY KEY,
    pick TEXT NOT NULL,
    ran TEXT NOT NULL,
    at INTEGER NOT NULL
) STRICT;
CREATE INDEX pick_runs_by_pick ON pick_runs (pick);

-- What each session has cost. It follows the log even where the session's verdict no longer does.
CREATE TABLE expenses (
    harness TEXT NOT NULL,
    session TEXT NOT NULL,
    arm TEXT NOT NULL,
    -- The arm that was picked for it, as that was spelled.
    pick TEXT,
    ended INTEGER NOT NULL,
    dollars REAL NOT NULL,
    -- JSON: the parts of that sum that were spent long before its end, each with its time.
    earlier TEXT NOT NULL,
    PRIMARY KEY (session, harness)
) STRICT, WITHOUT ROWID;
CREATE INDEX expenses_by_end ON expenses (ended);

INSERT INTO expenses
SELECT harness, session, harness || ':' || model || coalesce('+' || (record ->> 'effort'), ''), NULL, ended, cost, '[]'
FROM sessions WHERE cost IS NOT NULL AND model IS NOT NULL;
DROP INDEX sessions_with_cost;
