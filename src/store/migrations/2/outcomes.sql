-- JSON: whether its work was kept. Null if that was never looked for.
ALTER TABLE sessions ADD COLUMN outcome TEXT;
CREATE INDEX sessions_by_harness ON sessions (harness, ended);
CREATE INDEX sessions_with_held_outcome ON sessions (harness) WHERE outcome ->> 'held';

-- Sessions whose outcome is still to be found. One that grows gets a new ticket.
CREATE TABLE claims (
    ticket INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL UNIQUE REFERENCES sessions ON DELETE CASCADE,
    ended INTEGER NOT NULL,
    -- When its repositories were last looked at.
    looked INTEGER,
    -- Whether `hashes` has its lines, and no longer the changes that its log shows.
    is_worked_out INTEGER NOT NULL,
    -- JSON: paths, and hashes of lines.
    hashes TEXT NOT NULL
) STRICT;
CREATE INDEX claims_by_end ON claims (ended, looked, is_worked_out);

-- Sums over the observations that have a known outcome.
ALTER TABLE totals ADD COLUMN known INTEGER NOT NULL DEFAULT 0;
ALTER TABLE totals ADD COLUMN kept REAL NOT NULL DEFAULT 0;
ALTER TABLE totals ADD COLUMN kept_squares REAL NOT NULL DEFAULT 0;
ALTER TABLE totals ADD COLUMN known_value REAL NOT NULL DEFAULT 0;
ALTER TABLE totals ADD COLUMN known_reward REAL NOT NULL DEFAULT 0;
-- And over those that had nothing to keep.
ALTER TABLE totals ADD COLUMN none INTEGER NOT NULL DEFAULT 0;
ALTER TABLE totals ADD COLUMN none_reward REAL NOT NULL DEFAULT 0;

-- Whether the harness's arms are measured afresh in this epoch.
ALTER TABLE epochs ADD COLUMN is_fix INTEGER NOT NULL DEFAULT 0;
UPDATE epochs SET is_fix = epoch > 1;

-- Unless the configuration says otherwise. A store that was made in format 1 does not.
ALTER TABLE store ADD COLUMN learns_from_outcomes INTEGER NOT NULL DEFAULT 0;
