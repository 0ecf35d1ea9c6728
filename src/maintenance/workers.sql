CREATE FUNCTION capstan.worker_register(
    worker text,
    queues text[] DEFAULT NULL,
    timeout interval DEFAULT '30 seconds',
    metadata jsonb DEFAULT NULL
)
RETURNS uuid
AS 'MODULE_PATHNAME', 'capstan_worker_register' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.worker_register IS
    'Takes a worker name and returns the token for heartbeats. Without one for the timeout, the worker''s leases end.';

CREATE FUNCTION capstan.worker_heartbeat(token uuid)
RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_worker_heartbeat' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.worker_heartbeat IS
    'Keeps a registration alive, but extends no lease. False once the worker has lapsed or been replaced.';

CREATE FUNCTION capstan.worker_deregister(token uuid)
RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_worker_deregister' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.worker_deregister IS
    'Frees the worker''s name and gives back its jobs and workflows, attempts refunded. False for a spent token.';

CREATE FUNCTION capstan.worker_recover(workers text[])
RETURNS bigint
AS 'MODULE_PATHNAME', 'capstan_worker_recover' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.worker_recover IS
    'Ends the leases of these workers now, registered or not, and returns how many. The attempts stay spent.';

CREATE FUNCTION capstan.worker_describe(worker text, metadata jsonb)
RETURNS void
AS 'MODULE_PATHNAME', 'capstan_worker_describe' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.worker_describe IS
    'Sets the metadata of a worker, adding it to the view workers if need be. It is no sign of life.';

INSERT INTO capstan.access_rule VALUES
    ('worker_register', 'worker'),
    ('worker_heartbeat', 'worker'),
    ('worker_deregister', 'worker'),
    ('worker_recover', 'admin'),
    ('worker_describe', 'admin');

-- A worker that names no queues goes by those of its role.
CREATE FUNCTION capstan_private.reaches_worker(queues text[], reach text[]) RETURNS boolean
LANGUAGE sql STABLE
RETURN capstan_private.reaches(NULL) OR (
    SELECT bool_and(capstan_private.reaches(queue)) IS TRUE FROM unnest(coalesce(nullif(queues, '{}'), reach)) AS queue);
COMMENT ON FUNCTION capstan_private.reaches_worker IS 'Like reaches, for all of a worker''s queues. Private.';

