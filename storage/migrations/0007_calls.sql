-- A run ask holds its one call. `sealed` has the input and the preview; the rest is derived from the record.
ALTER TABLE asks ADD COLUMN sealed TEXT;
ALTER TABLE asks ADD COLUMN call_state TEXT;
-- Until when the call bears on later calls of its tool.
ALTER TABLE asks ADD COLUMN pending_until BIGINT;
-- Until when it keeps the approved calls behind it from starting.
ALTER TABLE asks ADD COLUMN blocks_until BIGINT;
CREATE INDEX pending_calls ON asks (agent_id, tool_id, spent, pending_until) WHERE pending_until IS NOT NULL;
CREATE INDEX pending_calls_by_key ON asks (agent_id, call_key) WHERE pending_until IS NOT NULL;
CREATE INDEX queued_calls ON asks (agent_id, connection_id, id) WHERE call_state = 'queued';
CREATE INDEX blocking_calls ON asks (agent_id, connection_id) WHERE blocks_until IS NOT NULL;
-- Sealing needs the key, so these rows are converted when the store is opened.
CREATE INDEX unconverted_asks ON asks (id) WHERE tool_id IS NOT NULL AND sealed IS NULL;

-- A run's input and requests.
ALTER TABLE activity ADD COLUMN sealed TEXT;
-- Its result, if its call asked or its client had gone.
ALTER TABLE activity ADD COLUMN sealed_result TEXT;
-- The key of a call that wrote, until its reply is known to have left. `owed_by` is the process that is to send the
-- reply, or null once the client has gone.
ALTER TABLE activity ADD COLUMN owed_call TEXT;
ALTER TABLE activity ADD COLUMN owed_by TEXT;
ALTER TABLE activity ADD COLUMN owed_at BIGINT;
CREATE INDEX owed_replies ON activity (owed_call, agent_id) WHERE owed_call IS NOT NULL;
