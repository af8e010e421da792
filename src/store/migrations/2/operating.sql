-- Copied from the record, in dollars.
ALTER TABLE sessions ADD COLUMN cost REAL;
CREATE INDEX sessions_with_cost ON sessions (ended) WHERE cost IS NOT NULL;

-- Why its run left no session.
ALTER TABLE selections ADD COLUMN failure TEXT;
DROP INDEX selections_open;
CREATE INDEX selections_open ON selections (at) WHERE session IS NULL AND failure IS NULL AND NOT expired;

-- A run that left no session is an outage too, with no harness and its selection for a session.
ALTER TABLE outages ADD COLUMN why TEXT;
-- It concerns the arm's whole account.
ALTER TABLE outages ADD COLUMN is_shared INTEGER NOT NULL DEFAULT 0;
-- Waiting will not mend it.
ALTER TABLE outages ADD COLUMN is_lasting INTEGER NOT NULL DEFAULT 0;
-- How long before it was noticed the arm was tried.
ALTER TABLE outages ADD COLUMN delay INTEGER NOT NULL DEFAULT 0;

-- JSON: the file's fields that banditd does not use, for an export to give back.
ALTER TABLE imports ADD COLUMN extras TEXT NOT NULL DEFAULT '{}';
