-- The shared log in PostgreSQL, at version 1, which is the only one so far. docs/sync.md says what the server can see.

CREATE TABLE memflow.version (version integer NOT NULL, salt bytea NOT NULL);

CREATE TABLE memflow.spaces (
    id bigint PRIMARY KEY,
    name bytea NOT NULL UNIQUE,             -- a keyed hash of it
    salt bytea NOT NULL,
    proof bytea NOT NULL,                   -- shows whether a machine has the right key
    head bigint NOT NULL DEFAULT 0,         -- the last event's number
    revisions bigint NOT NULL DEFAULT 0     -- counts the overwrites of erased events
);

CREATE TABLE memflow.events (
    space bigint NOT NULL,
    number bigint NOT NULL,
    name bytea NOT NULL,                    -- so that a push that is repeated adds nothing
    stream bytea NOT NULL,                  -- whose it is
    weight smallint NOT NULL,               -- how much its order matters: see records/sharing.py
    revision bigint,                        -- set when erasure overwrites the body
    body bytea NOT NULL,
    PRIMARY KEY (space, number),
    UNIQUE (space, name)
);
CREATE INDEX events_by_stream ON memflow.events (space, stream, number);
CREATE INDEX events_by_revision ON memflow.events (space, revision) WHERE revision IS NOT NULL;

CREATE TABLE memflow.machines (
    space bigint NOT NULL,
    id text NOT NULL,
    pulled bigint NOT NULL,                 -- the last number that it has
    seen timestamptz NOT NULL,
    about bytea NOT NULL,
    PRIMARY KEY (space, id)
);

-- Which machine does a person's LLM work, and until when.
CREATE TABLE memflow.leases (
    space bigint NOT NULL,
    stream bytea NOT NULL,
    machine text NOT NULL,
    token text NOT NULL,
    until timestamptz NOT NULL,
    person bytea NOT NULL,
    PRIMARY KEY (space, stream)
);
