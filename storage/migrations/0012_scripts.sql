-- The script that made a call. It is derived from the record.
ALTER TABLE asks ADD COLUMN script_id TEXT;
CREATE INDEX calls_of_scripts ON asks (script_id) WHERE script_id IS NOT NULL;

-- A result that was too long for one reply, which its agent reads in parts.
CREATE TABLE kept_results (
    id         TEXT PRIMARY KEY,
    person_id  TEXT NOT NULL REFERENCES people (id),
    agent_id   TEXT NOT NULL REFERENCES agents (id),
    bytes      BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    sealed     TEXT NOT NULL
);
CREATE INDEX kept_results_of_agent ON kept_results (agent_id, id, bytes);
CREATE INDEX kept_results_by_expiry ON kept_results (expires_at);
