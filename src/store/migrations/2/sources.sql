-- One row for each file that was ever read.
CREATE TABLE sources (
    path BLOB PRIMARY KEY,
    -- The cursor: a hash of what stat said, and whatever the source needs to go on.
    stamp INTEGER NOT NULL,
    position BLOB NOT NULL,
    -- No reader recognises the file's present content.
    unrecognised INTEGER NOT NULL,
    -- For such a file: the harness in whose folder it lies, and when it was written.
    harness TEXT,
    modified INTEGER
) STRICT, WITHOUT ROWID;
CREATE INDEX sources_unrecognised ON sources (harness, modified) WHERE unrecognised;

-- What each stream of a file says. Rows outlive their files, since harnesses delete old logs.
CREATE TABLE parts (
    path BLOB NOT NULL,
    stream TEXT NOT NULL,
    modified INTEGER NOT NULL,
    -- It has changed since its session was last settled.
    pending INTEGER NOT NULL,
    harness TEXT NOT NULL,
    thread TEXT NOT NULL,
    parent TEXT,
    segment TEXT NOT NULL,
    fallback INTEGER NOT NULL,
    family INTEGER,
    summary TEXT NOT NULL,
    steps BLOB NOT NULL,
    UNIQUE (path, stream)
) STRICT;
CREATE INDEX parts_by_thread ON parts (thread, harness);
CREATE INDEX parts_by_parent ON parts (parent, harness) WHERE parent IS NOT NULL;
CREATE INDEX parts_by_family ON parts (family) WHERE family IS NOT NULL;
CREATE INDEX parts_pending ON parts (coalesce(summary ->> 'ended', '')) WHERE pending;

INSERT INTO sources SELECT path, stamp, x'', unrecognised, NULL, NULL FROM logs;
INSERT INTO parts
SELECT path, '', modified, pending, harness, thread, parent, segment, fallback, lineage, summary, steps
FROM logs WHERE thread IS NOT NULL;
DROP TABLE logs;

-- A family's order follows from its members' logs.
DROP TABLE families;
