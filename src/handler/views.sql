CREATE FUNCTION capstan_private.handler_status(queue text, consumer_group text, name text, OUT running integer, OUT reason text)
RETURNS record
AS 'MODULE_PATHNAME', 'capstan_handler_status' LANGUAGE C;
COMMENT ON FUNCTION capstan_private.handler_status IS 'How many jobs a handler is running, and why it is stopped. Private.';

CREATE VIEW capstan.handlers AS
SELECT h.queue, nullif(h.name, '') AS name,
       format('%I.%I(%s)', h.function_schema, h.function_name, CASE WHEN h.takes_payload THEN 'jsonb' END) AS function,
       h.concurrency, coalesce((SELECT rolname::text FROM pg_roles WHERE oid = h.role_id), h.run_as) AS run_as,
       nullif(h.consumer_group, '') AS consumer_group,
       CASE WHEN s.reason IS NOT NULL THEN 'stopped' WHEN s.running > 0 THEN 'running' ELSE 'idle' END AS state,
       s.running, s.reason
FROM capstan.handler AS h, capstan_private.handler_status(h.queue, h.consumer_group, h.name) AS s
WHERE capstan_private.shows('handlers', h.queue);

COMMENT ON VIEW capstan.handlers IS 'Every function that the server runs for jobs.';
COMMENT ON COLUMN capstan.handlers.queue IS 'The queue whose jobs it gets.';
COMMENT ON COLUMN capstan.handlers.name IS 'The name of those jobs, or NULL for all that have no other handler.';
COMMENT ON COLUMN capstan.handlers.function IS 'The function''s signature.';
COMMENT ON COLUMN capstan.handlers.concurrency IS 'How many jobs it may run at once.';
COMMENT ON COLUMN capstan.handlers.run_as IS 'The role as which it runs.';
COMMENT ON COLUMN capstan.handlers.consumer_group IS 'The group that it works for, on a queue that has groups.';
COMMENT ON COLUMN capstan.handlers.state IS 'idle, running or stopped.';
COMMENT ON COLUMN capstan.handlers.running IS 'How many jobs it is running.';
COMMENT ON COLUMN capstan.handlers.reason IS 'Why it is stopped. It goes on by itself once that is mended.';

INSERT INTO capstan.access_rule VALUES ('handlers', 'viewer'), ('handler_status', 'viewer');

