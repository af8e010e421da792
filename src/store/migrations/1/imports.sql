-- One row for each state of gptme-sessions that was imported. A later version replaces it.
CREATE TABLE imports (
    id INTEGER PRIMARY KEY,
    bandit TEXT NOT NULL,
    file TEXT NOT NULL,
    created INTEGER,
    updated INTEGER,
    sessions INTEGER NOT NULL,
    -- Sums over its rows below, for `verify`.
    observations INTEGER NOT NULL,
    sum REAL NOT NULL,
    weight REAL NOT NULL
) STRICT;

-- Evidence that came as sums. With decay, `weight` is less than `observations`.
CREATE TABLE imported_totals (
    import INTEGER NOT NULL REFERENCES imports ON DELETE CASCADE,
    arm TEXT NOT NULL,
    context TEXT NOT NULL,
    observations INTEGER NOT NULL,
    rewarded INTEGER NOT NULL,
    sum REAL NOT NULL,
    weight REAL NOT NULL,
    PRIMARY KEY (import, arm, context)
) STRICT, WITHOUT ROWID;

-- Imported sessions are those of epoch 0.
CREATE INDEX imported_sessions_by_log ON sessions (record ->> 'log') WHERE epoch = 0;

-- Our own reading of a log takes the place of an imported one, and inherits its score.
CREATE TRIGGER imported_sessions_give_way AFTER INSERT ON sessions WHEN new.epoch > 0
BEGIN
    UPDATE OR IGNORE scores SET session = new.id, harness = new.harness WHERE session IN (
        SELECT id FROM sessions
        WHERE epoch = 0 AND record ->> 'log' = replace(new.record ->> 'log', '.jsonl.zst', '.jsonl')
    );
    DELETE FROM sessions
    WHERE epoch = 0 AND record ->> 'log' = replace(new.record ->> 'log', '.jsonl.zst', '.jsonl');
END;
