-- What one adapter remembers for one person, as sealed JSON.
CREATE TABLE adapter_states (
    -- The adapter's name and the person's id.
    id        TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people (id),
    adapter   TEXT NOT NULL,
    sealed    TEXT NOT NULL
);
