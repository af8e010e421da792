-- A claim now outlives its first outcome, since work may still arrive.
ALTER TABLE claims ADD COLUMN stage TEXT NOT NULL DEFAULT 'open'
    CHECK (stage IN ('open', 'rising', 'closed'));
-- A hash of the tips of its default branches, when they were last looked at.
ALTER TABLE claims ADD COLUMN tips INTEGER;
DROP INDEX claims_by_end;
CREATE INDEX claims_by_end ON claims (ended, looked, is_worked_out, stage) WHERE stage != 'closed';
CREATE INDEX closed_claims ON claims (looked) WHERE stage = 'closed';

-- A claim says more of each repository than which files it has.
UPDATE claims SET hashes = json_set(hashes, '$.repositories', json((
    SELECT json_group_object(key, json_object('files', json(value)))
    FROM json_each(hashes, '$.repositories')
))) WHERE is_worked_out;

ALTER TABLE store DROP COLUMN learns_from_outcomes;

CREATE INDEX refused_sessions ON sessions (harness, epoch) WHERE state ->> 'refused' IS NOT NULL;
