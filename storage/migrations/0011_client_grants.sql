-- An owner's consent that an OAuth client acts as an agent.
CREATE TABLE client_grants (
    id          TEXT PRIMARY KEY,
    person_id   TEXT NOT NULL REFERENCES people (id),
    agent_id    TEXT NOT NULL REFERENCES agents (id),
    code_hash   TEXT NOT NULL UNIQUE,
    -- Of the part that all its refresh tokens share.
    family_hash TEXT UNIQUE,
    expires_at  BIGINT NOT NULL,
    record      TEXT NOT NULL
);
CREATE INDEX client_grants_of_agent ON client_grants (agent_id);

CREATE TABLE access_tokens (
    token_hash TEXT PRIMARY KEY,
    grant_id   TEXT NOT NULL REFERENCES client_grants (id) ON DELETE CASCADE,
    expires_at BIGINT NOT NULL
);
CREATE INDEX access_tokens_of_grant ON access_tokens (grant_id);
