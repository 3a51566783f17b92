-- outbox.db, the log. Every format has had these tables: a later one only adds kinds of event.

-- No row is ever deleted, so no seq is reused, without AUTOINCREMENT's second page write.
CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    version INTEGER NOT NULL,   -- the format that wrote it
    kind TEXT NOT NULL,         -- a class that `Body` lists, in records/bodies.py
    user TEXT NOT NULL,
    workspace TEXT NOT NULL,
    chat TEXT NOT NULL,
    session TEXT NOT NULL,
    at REAL NOT NULL,           -- when it was said
    logged REAL NOT NULL,       -- when it was appended
    key TEXT,                   -- a second event with the same key is not appended
    body TEXT NOT NULL          -- JSON
);
-- The indexes are partial, so a captured turn writes to none of them.
CREATE UNIQUE INDEX events_by_key ON events (key) WHERE key IS NOT NULL;
CREATE INDEX events_by_kind ON events (kind) WHERE kind != 'turn';
CREATE INDEX notes_by_session ON events (session) WHERE kind = 'note';

-- A random id, by which memory.db knows the log that it was built from.
CREATE TABLE log (id TEXT NOT NULL);
INSERT INTO log VALUES (lower(hex(randomblob(16))));

---- Made by the first `sync join`

-- One JSON value: the space that this home is in, or last left.
CREATE TABLE membership (value TEXT NOT NULL);

-- Each event's envelope: how it stands to the shared log.
CREATE TABLE shared (
    seq INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,  -- the same on every machine
    number INTEGER,             -- its number in the shared log, once it has come back from there
    stream TEXT NOT NULL,
    weight INTEGER NOT NULL,    -- how much its order matters: see records/sharing.py
    author TEXT NOT NULL,       -- a machine
    early INTEGER NOT NULL,     -- logged before its home joined
    seen INTEGER NOT NULL,      -- for a forget: the last number that its author had
    pulled INTEGER NOT NULL,    -- 0: logged here. 1: pulled. 2: pulled, and older than this home's join
    dirty INTEGER NOT NULL      -- 1: erased here further than in the shared log. 2: to be fetched from there again
);
CREATE INDEX shared_by_number ON shared (number);
CREATE INDEX shared_dirty ON shared (seq) WHERE dirty;

-- Events of this stream were logged out of the shared order. Once ingest reaches `seq`, it reorders them.
CREATE TABLE disorder (id INTEGER PRIMARY KEY, seq INTEGER NOT NULL, stream TEXT NOT NULL, erased INTEGER NOT NULL);
