-- The earliest time that the clock has shown while it stood before `created`.
ALTER TABLE store ADD COLUMN clock_set_back INTEGER;
-- How often a write was tried for its own sake, after one had failed.
ALTER TABLE store ADD COLUMN trial_writes INTEGER NOT NULL DEFAULT 0;

-- Kept in step with `sessions`, so that counting does not grow with them.
CREATE TABLE session_counts (
    harness TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    status TEXT NOT NULL,
    counted INTEGER NOT NULL,
    has_grade INTEGER NOT NULL,
    sessions INTEGER NOT NULL,
    PRIMARY KEY (harness, epoch, status, counted, has_grade)
) STRICT, WITHOUT ROWID;
INSERT INTO session_counts
SELECT harness, epoch, status, counted, grade IS NOT NULL, count(*) FROM sessions GROUP BY 1, 2, 3, 4, 5;

CREATE INDEX sessions_by_epoch ON sessions (harness, epoch, ended);
CREATE INDEX sessions_with_stale_repository ON sessions (outcome ->> 'stale') WHERE outcome ->> 'stale' IS NOT NULL;
