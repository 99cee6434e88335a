-- An agent's files. The bytes are beside the toolboxes, encrypted under a key that `sealed` holds with the file's facts.
CREATE TABLE files (
    id          TEXT PRIMARY KEY,
    person_id   TEXT NOT NULL REFERENCES people (id),
    agent_id    TEXT NOT NULL REFERENCES agents (id),
    -- Equal for files with the same bytes, name and type.
    fingerprint TEXT NOT NULL,
    -- What it takes of the quota.
    size        BIGINT NOT NULL,
    expires_at  BIGINT NOT NULL,
    sealed      TEXT NOT NULL
);
CREATE INDEX files_of_agent ON files (agent_id, fingerprint);

-- A file outlasts its expiry while one of these calls is pending.
CREATE TABLE file_holds (
    file_id TEXT NOT NULL,
    ask_id  TEXT NOT NULL,
    PRIMARY KEY (file_id, ask_id)
);
