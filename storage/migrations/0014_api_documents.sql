-- What came of reading a connection's API document.
CREATE TABLE api_documents (
    connection_id TEXT PRIMARY KEY REFERENCES connections (id),
    person_id     TEXT NOT NULL REFERENCES people (id),
    record        TEXT NOT NULL
);
CREATE INDEX api_documents_of_person ON api_documents (person_id);

-- Each operation of that document that can become a tool.
CREATE TABLE api_operations (
    connection_id TEXT NOT NULL REFERENCES connections (id),
    tool_key      TEXT NOT NULL,
    -- The words that a search finds it by.
    entry         TEXT NOT NULL,
    -- The draft of its tool.
    record        TEXT NOT NULL,
    PRIMARY KEY (connection_id, tool_key)
);
