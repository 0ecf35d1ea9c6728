-- Finding jobs.

CREATE FUNCTION capstan.queue_jobs(
    queue text,
    state text DEFAULT NULL,
    filter jsonb DEFAULT NULL,
    after text DEFAULT NULL,
    max_jobs integer DEFAULT 50,
    max_payload_bytes integer DEFAULT NULL
)
RETURNS TABLE (
    cursor text, payload_bytes integer, truncated boolean,
    id bigint, queue text, consumer_group text, state text, name text, payload jsonb, metadata jsonb, priority integer,
    partition_key text, dedup_key text, attempts integer, max_attempts integer, worker text, enqueued_at timestamptz,
    run_at timestamptz, claimed_at timestamptz, lease_expires_at timestamptz, expires_at timestamptz,
    finished_at timestamptz, last_error text, result jsonb, lease_duration interval, backoff_base interval,
    backoff_max interval, dead_retention interval, done_retention interval, holds_line boolean, timeout interval,
    order_key text, batch text, progress jsonb, waiting_for bigint[], cancelled boolean
)
AS 'MODULE_PATHNAME', 'capstan_queue_jobs' LANGUAGE C ROWS 50;
COMMENT ON FUNCTION capstan.queue_jobs IS
    'A page of a queue''s jobs, as in the view jobs: next to run first, or last finished first. Pass the last row''s '
    'cursor as after for the next. A search that has more to read ends with a row that has only a cursor.';

CREATE FUNCTION capstan.queue_failures(
    queue text,
    filter jsonb DEFAULT NULL,
    after text DEFAULT NULL,
    max_jobs integer DEFAULT 100000
)
RETURNS TABLE (
    name text, cause text, error text, jobs bigint, first_at timestamptz, last_at timestamptz, last_id bigint,
    filter jsonb, cursor text
)
AS 'MODULE_PATHNAME', 'capstan_queue_failures' LANGUAGE C ROWS 10;
COMMENT ON FUNCTION capstan.queue_failures IS
    'A queue''s latest dead jobs, summed up by name and cause, the most frequent first. Each row has the latest whole '
    'error, and a filter that selects its jobs. The cursor is NULL unless there may be older ones.';

INSERT INTO capstan.access_rule VALUES
    ('queue_jobs', 'viewer'),
    ('queue_failures', 'viewer');
