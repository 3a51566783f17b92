-- From format 1 to 2. The first reader runs this, so no statement may take time in proportion to the store.
ALTER TABLE memories ADD COLUMN event_end TEXT;
ALTER TABLE memories ADD COLUMN cues TEXT NOT NULL DEFAULT '';
ALTER TABLE memories ADD COLUMN entities TEXT NOT NULL DEFAULT '';
ALTER TABLE memories ADD COLUMN open TEXT NOT NULL DEFAULT '';
CREATE TABLE rejections (
    id TEXT PRIMARY KEY, seq INTEGER NOT NULL, scope INTEGER NOT NULL, session TEXT NOT NULL,
    at REAL NOT NULL, reason TEXT NOT NULL, category TEXT NOT NULL,
    content TEXT NOT NULL, quote TEXT NOT NULL
);
CREATE TABLE checkouts (
    user TEXT NOT NULL, workspace TEXT NOT NULL, repository TEXT NOT NULL, PRIMARY KEY (user, workspace)
) WITHOUT ROWID;
CREATE TABLE copies (turn TEXT NOT NULL, seq INTEGER NOT NULL, PRIMARY KEY (turn, seq)) WITHOUT ROWID;
CREATE TABLE stems (
    scope INTEGER NOT NULL, stem TEXT NOT NULL, word TEXT NOT NULL, longest_ending INTEGER NOT NULL,
    rows INTEGER NOT NULL, PRIMARY KEY (scope, stem, word, longest_ending)
) WITHOUT ROWID;
