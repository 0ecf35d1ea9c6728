CREATE FUNCTION capstan.queue_history(
    queue text DEFAULT NULL,
    since timestamptz DEFAULT NULL,
    until timestamptz DEFAULT NULL,
    bucket interval DEFAULT '1 minute',
    by_name boolean DEFAULT true
)
RETURNS TABLE (
    bucket_start timestamptz, name text, enqueued bigint, acked bigint, retried bigint, dead bigint,
    wait_p50 interval, wait_p95 interval, wait_p99 interval, run_p50 interval, run_p95 interval, run_p99 interval,
    depth bigint, failed bigint, kind text, other_names boolean, bucket_width interval
)
AS 'MODULE_PATHNAME', 'capstan_queue_history' LANGUAGE C ROWS 60;
COMMENT ON FUNCTION capstan.queue_history IS
    'What happened in a queue, or in all, for each bucket of time and each name: by default the last hour, minute by '
    'minute. depth is the whole queue''s. A bucket in which nothing happened or waited has no row.';

INSERT INTO capstan.access_rule VALUES ('queue_history', 'monitor');
