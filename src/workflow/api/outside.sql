-- Talking to a workflow from outside.

CREATE FUNCTION capstan.workflow_send(
    workflow_id text,
    message jsonb,
    topic text DEFAULT NULL,
    idempotency_key text DEFAULT NULL,
    to_forks boolean DEFAULT false,
    lease uuid DEFAULT NULL,
    step_id integer DEFAULT NULL
)
RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_workflow_send' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.workflow_send IS
    'Sends a message, once per idempotency key and destination. False if the destination has settled without it. '
    'With lease and step_id it is a step of the sender.';

CREATE FUNCTION capstan.workflow_send_batch(
    workflow_ids text[],
    messages jsonb[],
    topics text[] DEFAULT NULL,
    idempotency_keys text[] DEFAULT NULL,
    to_forks boolean DEFAULT false,
    lease uuid DEFAULT NULL,
    step_id integer DEFAULT NULL
)
RETURNS text[]
AS 'MODULE_PATHNAME', 'capstan_workflow_send_batch' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.workflow_send_batch IS
    'Sends the messages of parallel arrays, all or none. Returns the destinations that have settled without theirs.';

CREATE FUNCTION capstan.workflow_result(workflow_id text, wait interval DEFAULT NULL)
RETURNS TABLE (status text, output jsonb, error jsonb)
AS 'MODULE_PATHNAME', 'capstan_workflow_result' LANGUAGE C ROWS 1;
COMMENT ON FUNCTION capstan.workflow_result IS
    'Returns a workflow''s status and outcome, waiting up to wait for it to exist and settle. No row for an unknown '
    'id.';

CREATE FUNCTION capstan.workflow_wait(workflow_ids text[], mode text DEFAULT 'all', wait interval DEFAULT NULL)
RETURNS SETOF text
AS 'MODULE_PATHNAME', 'capstan_workflow_wait' LANGUAGE C ROWS 10;
COMMENT ON FUNCTION capstan.workflow_wait IS
    'Returns those of the ids that have settled, waiting up to wait for all or any to do so.';

CREATE FUNCTION capstan.workflow_get_event(workflow_id text, key text, wait interval DEFAULT NULL)
RETURNS jsonb
AS 'MODULE_PATHNAME', 'capstan_workflow_get_event' LANGUAGE C;
COMMENT ON FUNCTION capstan.workflow_get_event IS
    'Returns an event''s current value, waiting up to wait for it to be set. NULL if it is not.';

CREATE FUNCTION capstan.workflow_read_stream(
    workflow_id text,
    key text,
    from_offset bigint DEFAULT 0,
    max_entries integer DEFAULT 1000,
    wait interval DEFAULT NULL
)
RETURNS TABLE (stream_offset bigint, value jsonb, ended boolean, step_id integer, replaces_from bigint)
AS 'MODULE_PATHNAME', 'capstan_workflow_read_stream' LANGUAGE C ROWS 100;
COMMENT ON FUNCTION capstan.workflow_read_stream IS
    'Reads a stream from an offset, waiting up to wait for an entry. Once it has ended, a last row follows with '
    'ended true and no value. An entry with replaces_from voids those of its step_id from that offset on.';

INSERT INTO capstan.access_rule VALUES
    ('workflow_send', 'producer'),
    ('workflow_send_batch', 'producer'),
    ('workflow_result', 'reader'),
    ('workflow_wait', 'reader'),
    ('workflow_get_event', 'reader'),
    ('workflow_read_stream', 'reader');
