-- A named type, since a list of OUT arguments is worked out again on every call.
CREATE TYPE capstan.claimed_job AS (
    id bigint,
    lease uuid,
    payload jsonb,
    queue text,
    name text,
    metadata jsonb,
    attempt integer,
    max_attempts integer,
    priority integer,
    partition_key text,
    enqueued_at timestamptz,
    lease_expires_at timestamptz,
    timeout_at timestamptz,
    batch text
);
COMMENT ON TYPE capstan.claimed_job IS 'A job as a worker gets it.';
COMMENT ON COLUMN capstan.claimed_job.id IS 'The job''s id.';
COMMENT ON COLUMN capstan.claimed_job.lease IS 'What the worker quotes to finish the job.';
COMMENT ON COLUMN capstan.claimed_job.payload IS 'The payload.';
COMMENT ON COLUMN capstan.claimed_job.queue IS 'The job''s queue.';
COMMENT ON COLUMN capstan.claimed_job.name IS 'Which handler the job is for.';
COMMENT ON COLUMN capstan.claimed_job.metadata IS 'The metadata.';
COMMENT ON COLUMN capstan.claimed_job.attempt IS 'Which attempt this is, from 1.';
COMMENT ON COLUMN capstan.claimed_job.max_attempts IS 'How many attempts the job has.';
COMMENT ON COLUMN capstan.claimed_job.priority IS 'Higher priorities are claimed first.';
COMMENT ON COLUMN capstan.claimed_job.partition_key IS 'The job''s partition.';
COMMENT ON COLUMN capstan.claimed_job.enqueued_at IS 'When the job was added.';
COMMENT ON COLUMN capstan.claimed_job.lease_expires_at IS 'The last instant at which the lease is valid.';
COMMENT ON COLUMN capstan.claimed_job.timeout_at IS 'No heartbeat extends the lease past this. NULL without a timeout.';
COMMENT ON COLUMN capstan.claimed_job.batch IS 'The batch that the job was added to.';

CREATE FUNCTION capstan.queue_claim(
    queue text,
    worker text,
    max_jobs integer DEFAULT 1,
    wait interval DEFAULT NULL,
    lease_duration interval DEFAULT NULL,
    consumer_group text DEFAULT NULL
)
RETURNS SETOF capstan.claimed_job
AS 'MODULE_PATHNAME', 'capstan_queue_claim' LANGUAGE C COST 10000 ROWS 1;
COMMENT ON FUNCTION capstan.queue_claim IS
    'Leases up to max_jobs due jobs: higher priority first, then earlier run_at, then lower id. With wait, blocks '
    'until there is one or the time is up.';

CREATE FUNCTION capstan.queue_reclaim(
    queue text,
    worker text,
    min_idle interval DEFAULT '0',
    max_jobs integer DEFAULT 100,
    consumer_group text DEFAULT NULL
)
RETURNS SETOF capstan.claimed_job
AS 'MODULE_PATHNAME', 'capstan_queue_reclaim' LANGUAGE C COST 10000 ROWS 10;
COMMENT ON FUNCTION capstan.queue_reclaim IS
    'Claims only jobs whose lease lapsed at least min_idle ago, oldest lapse first.';

CREATE FUNCTION capstan.queue_peek(queue text, max_jobs integer DEFAULT 1, consumer_group text DEFAULT NULL)
RETURNS SETOF capstan.claimed_job
AS 'MODULE_PATHNAME', 'capstan_queue_peek' LANGUAGE C ROWS 1;
COMMENT ON FUNCTION capstan.queue_peek IS
    'What a claim would get, without a lease. Changes nothing.';

CREATE FUNCTION capstan.queue_read(lease uuid)
RETURNS SETOF capstan.claimed_job
AS 'MODULE_PATHNAME', 'capstan_queue_read' LANGUAGE C ROWS 1;
COMMENT ON FUNCTION capstan.queue_read IS
    'The job behind a valid lease, or no row. Changes nothing.';

CREATE FUNCTION capstan.queue_explain(
    queue text,
    kind text DEFAULT 'job',
    worker text DEFAULT NULL,
    consumer_group text DEFAULT NULL,
    partition_key text DEFAULT NULL,
    app text DEFAULT NULL,
    app_version text DEFAULT NULL,
    OUT reason text,
    OUT detail text,
    OUT next_change_at timestamptz
)
RETURNS record
AS 'MODULE_PATHNAME', 'capstan_queue_explain' LANGUAGE C;
COMMENT ON FUNCTION capstan.queue_explain IS
    'Why a claim would come back empty (empty, not_due, depends_on, paused, version, ordered, or the name of a limit), or '
    'ready.';

-- A SET clause or SECURITY DEFINER would stop it from giving up its snapshot.
CREATE PROCEDURE capstan.queue_wait(
    queues text[],
    timeout interval,
    kind text DEFAULT 'job',
    worker text DEFAULT NULL,
    consumer_group text DEFAULT NULL,
    app text DEFAULT NULL,
    app_version text DEFAULT NULL,
    INOUT ready text[] DEFAULT NULL
)
AS 'MODULE_PATHNAME', 'capstan_queue_wait' LANGUAGE C;
COMMENT ON PROCEDURE capstan.queue_wait IS
    'Waits until a claim of this kind (job, workflow or any) would get work, and names those queues. Outside a '
    'transaction block it holds no snapshot.';

INSERT INTO capstan.access_rule VALUES
    ('queue_claim', 'worker'),
    ('queue_reclaim', 'worker'),
    ('queue_peek', 'worker'),
    ('queue_read', 'worker'),
    ('queue_explain', 'monitor'),
    ('queue_wait', 'worker');

