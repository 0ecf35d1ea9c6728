CREATE FUNCTION capstan.queue_drop(queue text)
RETURNS bigint
AS 'MODULE_PATHNAME', 'capstan_queue_drop' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.queue_drop IS
    'Deletes a queue''s jobs in every state, its groups and its settings, and returns how many jobs there were. '
    'Refused while an active workflow, a schedule or a handler uses the queue.';

INSERT INTO capstan.access_rule VALUES ('queue_drop', 'admin');
