-- Whether its candidates are the lessons that fitted a prompt.
ALTER TABLE selections ADD COLUMN is_by_fit INTEGER NOT NULL DEFAULT FALSE;

CREATE INDEX sessions_with_fitting_lessons ON sessions (ended)
WHERE counted AND finish ->> '$.fitting' IS NOT NULL;
