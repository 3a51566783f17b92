-- memory.db as it is today. A new one is made from this file; memory-N.sql brings an older one to format N.
-- Ingest writes it from the log, so it can always be rebuilt. Times are seconds since 1970, and days are ISO 8601.
-- A `seq` is an event's number in outbox.db.

---- Memories

CREATE TABLE scopes (
    num INTEGER PRIMARY KEY,
    user TEXT NOT NULL,
    workspace TEXT NOT NULL,
    chat TEXT NOT NULL,
    UNIQUE (user, workspace, chat)
);

-- Which identities are one person.
CREATE TABLE links (user TEXT PRIMARY KEY, person TEXT NOT NULL) WITHOUT ROWID;

-- The workspaces that are clones or worktrees, and of which repository.
CREATE TABLE checkouts (
    user TEXT NOT NULL, workspace TEXT NOT NULL, repository TEXT NOT NULL, PRIMARY KEY (user, workspace)
) WITHOUT ROWID;

-- Facts, messages and episodes.
CREATE TABLE memories (
    num INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,         -- fact, turn (one message) or episode
    scope INTEGER NOT NULL,
    session TEXT NOT NULL,
    at REAL NOT NULL,           -- when it was first said
    seq INTEGER NOT NULL,       -- the event it came from
    hash TEXT NOT NULL,         -- a fact's hash, or a message's digest
    role TEXT NOT NULL,
    speaker TEXT NOT NULL,
    ref TEXT,                   -- the caller's own key
    origin TEXT NOT NULL,       -- manual, agent, extracted, import, sleep, USER.md, MEMORY.md or unextracted
    kept INTEGER NOT NULL,      -- the user has touched it, so a replay leaves it alone
    pinned INTEGER NOT NULL,
    expires REAL,
    retired REAL,               -- closed with no successor
    valid_to REAL,              -- when it was closed, with or without one
    replaced_by TEXT,
    gaps TEXT NOT NULL DEFAULT '',  -- where a successor starts later or ends: [its id, first day, last day] for each
    uses INTEGER NOT NULL,
    repeats INTEGER NOT NULL,
    touched REAL,               -- last repeat or use
    shelf INTEGER NOT NULL,     -- 0: live. 1: staged by a replay. 2: put away by one
    mark INTEGER NOT NULL,      -- a fact: its part in the last replay. A message: 1 once condensed
    -- records/fact.py explains these. Lists are JSON.
    category TEXT NOT NULL,
    topic TEXT,
    project TEXT,
    event_date TEXT,
    event_end TEXT,
    planned INTEGER,
    valid_from TEXT,
    valid_until TEXT,
    recurs TEXT,
    base REAL NOT NULL,
    tags TEXT NOT NULL,
    cues TEXT NOT NULL DEFAULT '',
    entities TEXT NOT NULL DEFAULT '',
    open TEXT NOT NULL DEFAULT '',
    content TEXT NOT NULL       -- last, so that reading the other columns never walks a long message
);
-- The worker adds the indexes of store/memory/facets.py, since building one reads every row.
CREATE INDEX memories_by_time ON memories (scope, kind, at);
CREATE INDEX memories_by_session ON memories (session, scope, at) WHERE kind = 'turn';
CREATE INDEX memories_current ON memories (scope, pinned, base, at, expires)
    WHERE kind = 'fact' AND valid_to IS NULL AND shelf = 0;
CREATE INDEX memories_by_hash ON memories (hash);
CREATE INDEX memories_mirrored ON memories (origin) WHERE origin IN ('USER.md', 'MEMORY.md');
CREATE INDEX memories_off_shelf ON memories (shelf) WHERE shelf != 0;

-- The span of a message that a memory came from.
CREATE TABLE sources (
    memory TEXT NOT NULL,
    turn TEXT NOT NULL,
    start INTEGER NOT NULL,
    stop INTEGER NOT NULL,
    how TEXT NOT NULL,          -- quote, echo, inherited or mention
    PRIMARY KEY (memory, turn, start, stop)
) WITHOUT ROWID;
CREATE INDEX sources_by_turn ON sources (turn);

-- Replacements: `fact` and `target` cannot both hold. Their times say which one is closed.
CREATE TABLE changes (
    fact TEXT NOT NULL,
    target TEXT NOT NULL,
    how TEXT NOT NULL,          -- update, edit, or close (ends the target but joins no history)
    kept INTEGER NOT NULL,
    shelf INTEGER NOT NULL,
    mark INTEGER NOT NULL,
    PRIMARY KEY (fact, target)
) WITHOUT ROWID;
CREATE INDEX changes_by_target ON changes (target);

-- Claims that did not become facts. `sources` ties each to the messages that the model read.
CREATE TABLE rejections (
    id TEXT PRIMARY KEY, seq INTEGER NOT NULL, scope INTEGER NOT NULL, session TEXT NOT NULL,
    at REAL NOT NULL, reason TEXT NOT NULL, category TEXT NOT NULL,
    content TEXT NOT NULL, quote TEXT NOT NULL
);

-- The last replay: `old` alone was dropped, `new` alone was added, both is a change.
CREATE TABLE differences (old TEXT, new TEXT);

-- What a chat's context holds: turns after `since`, and the ids that prefetch put there.
CREATE TABLE contexts (session TEXT PRIMARY KEY, since REAL NOT NULL, shown TEXT NOT NULL) WITHOUT ROWID;

---- Forgetting

-- Each event that holds a fact's text, and the id that the event gave it.
CREATE TABLE origins (seq INTEGER PRIMARY KEY, name TEXT NOT NULL, memory TEXT NOT NULL);
CREATE INDEX origins_by_name ON origins (name);
CREATE INDEX origins_by_memory ON origins (memory);

-- Further events that hold a message's text: one home imported it from another, and then they merged.
CREATE TABLE copies (turn TEXT NOT NULL, seq INTEGER NOT NULL, PRIMARY KEY (turn, seq)) WITHOUT ROWID;

-- Ids and fact hashes that were forgotten, and by which event.
CREATE TABLE tombstones (key TEXT PRIMARY KEY, seq INTEGER NOT NULL) WITHOUT ROWID;

-- Digests of messages that were captured and have no row, so that they are not captured again.
CREATE TABLE omitted (digest TEXT NOT NULL, user TEXT NOT NULL, session TEXT NOT NULL);
CREATE INDEX omitted_by_digest ON omitted (digest);

-- What each entry of the trash hides: a fact's hash or a row whole, or with `spans` a part of a row.
CREATE TABLE trash (
    key TEXT NOT NULL, name TEXT NOT NULL, seq INTEGER NOT NULL, spans TEXT, phrases TEXT,
    PRIMARY KEY (key, name, seq)
) WITHOUT ROWID;
CREATE INDEX trash_by_name ON trash (name);

-- Each row of which anything is in the trash, as it was, with the jobs that waited for it.
CREATE TABLE trashed (
    id TEXT PRIMARY KEY, num INTEGER NOT NULL, scope INTEGER NOT NULL, original TEXT NOT NULL, jobs TEXT NOT NULL
);

-- The entries that have left the trash, so that the same judgement does not take them again.
CREATE TABLE untrashed (name TEXT PRIMARY KEY) WITHOUT ROWID;

---- The worker's queue and state

-- JSON values, such as ingest's position in the log.
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE jobs (
    task TEXT NOT NULL,         -- embed, extract, replay, compare, detail, review or condense
    num INTEGER NOT NULL,
    start INTEGER NOT NULL,     -- a long message is extracted a part at a time
    stop INTEGER NOT NULL,      -- for compare: `start` is the fact that this one may replace
    priority INTEGER NOT NULL,  -- lowest first: live turns, then imports
    queued REAL NOT NULL,
    urgent INTEGER NOT NULL DEFAULT 0,  -- need not wait for a full batch
    due REAL NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    cap INTEGER,                -- the largest batch it may join, after one failed
    dead INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    PRIMARY KEY (num, task, start)
) WITHOUT ROWID;
CREATE INDEX jobs_in_order ON jobs (dead, task, priority);

-- The rows whose vectors must be deleted.
CREATE TABLE stale_vectors (id TEXT PRIMARY KEY) WITHOUT ROWID;

-- The events on which ingest raised.
CREATE TABLE aside (seq INTEGER PRIMARY KEY, kind TEXT NOT NULL, error TEXT NOT NULL);

-- The parts of the worker that are failing, and until when each waits.
CREATE TABLE failures (
    part TEXT PRIMARY KEY, error TEXT NOT NULL, count INTEGER NOT NULL,
    until REAL NOT NULL, asked INTEGER NOT NULL  -- the server asked for this wait
) WITHOUT ROWID;

CREATE TABLE counts (
    name TEXT NOT NULL, hour INTEGER NOT NULL, value INTEGER NOT NULL, PRIMARY KEY (name, hour)
) WITHOUT ROWID;

---- The keyword index. store/keywords/ explains it, and makes `keywords` and `stems` anew for a rebuild

CREATE VIRTUAL TABLE keywords USING fts5(
    terms, content='', detail=none, columnsize=0, tokenize="ascii tokenchars '_+#@.'"
);
CREATE VIRTUAL TABLE keyword_counts USING fts5vocab(keywords, row);
CREATE TABLE stems (
    scope INTEGER NOT NULL, stem TEXT NOT NULL, word TEXT NOT NULL, longest_ending INTEGER NOT NULL,
    rows INTEGER NOT NULL, PRIMARY KEY (scope, stem, word, longest_ending)
) WITHOUT ROWID;
CREATE TABLE places (
    place INTEGER PRIMARY KEY, num INTEGER NOT NULL UNIQUE, traits INTEGER NOT NULL, chars INTEGER NOT NULL
);
CREATE TABLE keyword_totals (scope INTEGER PRIMARY KEY, rows INTEGER NOT NULL, threads INTEGER NOT NULL);
