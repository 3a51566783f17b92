-- From format 2 to 3. The first reader runs this, so no statement may take time in proportion to the store.
DROP TABLE IF EXISTS exposures;
ALTER TABLE memories ADD COLUMN gaps TEXT NOT NULL DEFAULT '';
ALTER TABLE memories ADD COLUMN topic TEXT;
ALTER TABLE memories ADD COLUMN project TEXT;
ALTER TABLE memories ADD COLUMN planned INTEGER;
ALTER TABLE memories ADD COLUMN valid_from TEXT;
ALTER TABLE memories ADD COLUMN valid_until TEXT;
ALTER TABLE memories ADD COLUMN recurs TEXT;
-- This reads the index of current facts, and no message.
DELETE FROM jobs WHERE dead IN (0, 1) AND task = 'cue';
INSERT INTO jobs (task, num, start, stop, priority, queued)
    SELECT 'detail', num, 0, 0, 1, strftime('%s', 'now') FROM memories INDEXED BY memories_current
    WHERE kind = 'fact' AND valid_to IS NULL AND shelf = 0;
CREATE TABLE trash (
    key TEXT NOT NULL, name TEXT NOT NULL, seq INTEGER NOT NULL, spans TEXT, phrases TEXT,
    PRIMARY KEY (key, name, seq)
) WITHOUT ROWID;
CREATE INDEX trash_by_name ON trash (name);
CREATE TABLE trashed (
    id TEXT PRIMARY KEY, num INTEGER NOT NULL, scope INTEGER NOT NULL, original TEXT NOT NULL, jobs TEXT NOT NULL
);
CREATE TABLE untrashed (name TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE aside (seq INTEGER PRIMARY KEY, kind TEXT NOT NULL, error TEXT NOT NULL);
