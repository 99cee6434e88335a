-- Where an agent's harness is told of its settled asks. `id` is the agent's.
CREATE TABLE wakes (
    id           TEXT PRIMARY KEY REFERENCES agents (id),
    person_id    TEXT NOT NULL REFERENCES people (id),
    -- The URL and the secret.
    sealed       TEXT NOT NULL,
    record       TEXT NOT NULL,
    -- This many tries in a row have failed, and the next is not made before `due_at`.
    failures     BIGINT NOT NULL,
    due_at       BIGINT NOT NULL,
    -- A node takes a try by moving this time, so that no other makes the same one.
    leased_until BIGINT NOT NULL,
    -- JSON, once a try has ended.
    outcome      TEXT
);

-- The settled asks that a harness has yet to be told of. A row is written in the transaction that settles its ask.
CREATE TABLE owed_wakes (
    ask_id   TEXT PRIMARY KEY REFERENCES asks (id) ON DELETE CASCADE,
    agent_id TEXT NOT NULL REFERENCES wakes (id) ON DELETE CASCADE
);
CREATE INDEX owed_wakes_of_agent ON owed_wakes (agent_id);
