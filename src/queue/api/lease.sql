CREATE FUNCTION capstan.queue_ack(lease uuid, result jsonb DEFAULT NULL, raise_if_lost boolean DEFAULT false)
RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_queue_ack' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.queue_ack IS
    'Finishes a job: deletes it, or keeps it for done_retention. With a result it is kept for a day, unless the queue '
    'sets done_retention. A lost lease gives false, or QC001 with raise_if_lost.';

CREATE FUNCTION capstan.queue_ack_batch(leases uuid[])
RETURNS bigint
AS 'MODULE_PATHNAME', 'capstan_queue_ack_batch' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.queue_ack_batch IS
    'Finishes the jobs whose leases are valid, and counts them.';

CREATE FUNCTION capstan.queue_retry(lease uuid, error text DEFAULT NULL, delay interval DEFAULT NULL)
RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_queue_retry' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.queue_retry IS
    'Gives a job back, to run after the delay or its backoff. With no attempts left it is exhausted. False if the '
    'lease is lost.';

CREATE FUNCTION capstan.queue_fail(lease uuid, error text DEFAULT 'failed')
RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_queue_fail' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.queue_fail IS
    'Exhausts a job at once. False if the lease is lost.';

CREATE FUNCTION capstan.queue_release(lease uuid, delay interval DEFAULT NULL, pause_partition boolean DEFAULT false)
RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_queue_release' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.queue_release IS
    'Gives a job or workflow back and refunds the attempt. Without a delay it keeps its place. With '
    'pause_partition, its whole partition is paused for the delay. False if the lease is lost.';

CREATE FUNCTION capstan.queue_heartbeat(lease uuid, lease_duration interval DEFAULT NULL, progress jsonb DEFAULT NULL)
RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_queue_heartbeat' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.queue_heartbeat IS
    'Moves a lease''s deadline to now plus the duration, by default the one it was claimed for, but not past '
    'the job''s timeout. Stores the job''s progress, if given. False if the lease is lost.';

CREATE FUNCTION capstan.queue_heartbeat_batch(leases uuid[], lease_duration interval DEFAULT NULL)
RETURNS SETOF uuid
AS 'MODULE_PATHNAME', 'capstan_queue_heartbeat_batch' LANGUAGE C COST 10000 ROWS 10;
COMMENT ON FUNCTION capstan.queue_heartbeat_batch IS
    'Renews the leases that are valid, and returns them.';

CREATE FUNCTION capstan.queue_leases(queue text, worker text)
RETURNS TABLE (lease uuid, id bigint, workflow_id text)
AS 'MODULE_PATHNAME', 'capstan_queue_leases' LANGUAGE C ROWS 10;
COMMENT ON FUNCTION capstan.queue_leases IS
    'The valid leases of a worker on a queue, each with its job''s id or its workflow''s.';

INSERT INTO capstan.access_rule VALUES
    ('queue_ack', 'worker'),
    ('queue_ack_batch', 'worker'),
    ('queue_retry', 'worker'),
    ('queue_fail', 'worker'),
    ('queue_release', 'worker'),
    ('queue_heartbeat', 'worker'),
    ('queue_heartbeat_batch', 'worker'),
    ('queue_leases', 'worker');

