-- Every function that changes something has COST 10000, so that a WHERE clause runs it after its other conditions.
-- That is 25 planner units a call: more than a subquery by index, while JIT starts only at 4,000 calls a statement.
-- src/queue/store/validation.hpp explains the defaults of the selectors.

CREATE FUNCTION capstan.queue_get(id bigint, consumer_group text DEFAULT NULL)
RETURNS SETOF capstan.jobs
AS 'MODULE_PATHNAME', 'capstan_queue_get' LANGUAGE C ROWS 1;
COMMENT ON FUNCTION capstan.queue_get IS
    'A job by its id, live, dead or done: one row for each consumer group, and none once it is gone.';

CREATE FUNCTION capstan.queue_cancel(id bigint, keep boolean DEFAULT false)
RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_queue_cancel' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.queue_cancel IS
    'Deletes a job that is pending, processing or holds its line, in every group, or with keep leaves it dead. False '
    'if there is none.';

CREATE FUNCTION capstan.queue_update(
    id bigint,
    priority integer DEFAULT NULL,
    run_at timestamptz DEFAULT NULL,
    max_attempts integer DEFAULT NULL
)
RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_queue_update' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.queue_update IS
    'Changes a pending job. False if there is none.';

CREATE FUNCTION capstan.queue_redrive(
    queue text,
    ids bigint[] DEFAULT '[-1:-1]={NULL}',
    to_queue text DEFAULT NULL,
    max_jobs integer DEFAULT NULL,
    consumer_group text DEFAULT rpad('all', 1025),
    filter jsonb DEFAULT '{}',
    dry_run boolean DEFAULT false
)
RETURNS bigint
AS 'MODULE_PATHNAME', 'capstan_queue_redrive' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.queue_redrive IS
    'Makes dead jobs pending again, with their attempts reset and no expiry, and counts them: all that ids names, or '
    'else up to 1,000 that match and were not cancelled. One whose deduplication key is held stays dead. dry_run only '
    'counts, beyond 1,000 too.';

CREATE FUNCTION capstan.queue_purge(
    queue text,
    states text[] DEFAULT '{pending,processing}',
    ids bigint[] DEFAULT '[-1:-1]={NULL}',
    filter jsonb DEFAULT '{}',
    max_jobs integer DEFAULT NULL,
    dry_run boolean DEFAULT false
)
RETURNS bigint
AS 'MODULE_PATHNAME', 'capstan_queue_purge' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.queue_purge IS
    'Deletes a queue''s jobs in these states, in every group, and counts them: all of them, or those that ids '
    'and filter select, up to max_jobs. dry_run only counts.';

INSERT INTO capstan.access_rule VALUES
    ('queue_get', 'reader'),
    ('queue_cancel', 'worker'),
    ('queue_update', 'admin'),
    ('queue_redrive', 'admin'),
    ('queue_purge', 'admin');

