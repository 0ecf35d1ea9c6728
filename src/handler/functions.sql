CREATE FUNCTION capstan.handler_create(
    queue text,
    function text,
    name text DEFAULT NULL,
    concurrency integer DEFAULT 1,
    run_as text DEFAULT NULL,
    consumer_group text DEFAULT NULL
)
RETURNS void
AS 'MODULE_PATHNAME', 'capstan_handler_create' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.handler_create IS
    'Has the server run a function for each job of this name, or of any other name if that is NULL. Its writes commit '
    'with the ack. It runs as the caller, or as run_as. Replaces a handler for the same jobs.';

CREATE FUNCTION capstan.handler_delete(queue text, name text DEFAULT NULL, consumer_group text DEFAULT NULL)
RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_handler_delete' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.handler_delete IS
    'Deletes the handler that was created with these arguments, and lets its running jobs finish. False if there was none.';

CREATE FUNCTION capstan.current_job(
    OUT id bigint,
    OUT queue text,
    OUT name text,
    OUT payload jsonb,
    OUT metadata jsonb,
    OUT attempt integer,
    OUT max_attempts integer,
    OUT priority integer,
    OUT partition_key text,
    OUT enqueued_at timestamptz,
    OUT batch text,
    OUT timeout_at timestamptz
)
RETURNS record
AS 'MODULE_PATHNAME', 'capstan_current_job' LANGUAGE C STABLE;
COMMENT ON FUNCTION capstan.current_job IS
    'The job for which the server is running this handler or this schedule''s SQL. NULL anywhere else.';

CREATE FUNCTION capstan_private.sql_worker_status(
    OUT workers integer,
    OUT max_workers integer,
    OUT waiting_since timestamptz,
    OUT lacks_process boolean
)
RETURNS record
AS 'MODULE_PATHNAME', 'capstan_sql_worker_status' LANGUAGE C;
COMMENT ON FUNCTION capstan_private.sql_worker_status IS
    'The SQL workers of the whole server, and whether work in this database waits for one. Private.';

INSERT INTO capstan.access_rule VALUES
    ('handler_create', 'admin'),
    ('handler_delete', 'admin'),
    ('current_job', 'worker');

