-- A deleted agent, connection or tool keeps its row, so that Activity can name it and no version number is used twice.
ALTER TABLE agents ADD COLUMN deleted_at BIGINT;
ALTER TABLE connections ADD COLUMN deleted_at BIGINT;
-- A deleted tool's `tool_key` becomes its id, which frees the name. This is the key that it had.
ALTER TABLE tools ADD COLUMN former_key TEXT;
CREATE INDEX deleted_tools ON tools (person_id, former_key) WHERE former_key IS NOT NULL;

CREATE INDEX approved_requests ON asks (agent_id, question_key) WHERE state = 'approved' AND tool_id IS NULL;
