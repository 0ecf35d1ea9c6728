-- A queue's settings: how they are shown and changed. A new one goes last in each list.

CREATE VIEW capstan.queues AS
SELECT q.queue,
       coalesce(q.lease_duration, interval '5 minutes') AS lease_duration,
       coalesce(q.max_attempts, 3) AS max_attempts,
       coalesce(q.backoff_base, interval '5 seconds') AS backoff_base,
       coalesce(q.backoff_max, interval '1 hour') AS backoff_max,
       q.dead_retention,
       coalesce(q.done_retention, interval '0') AS done_retention,
       coalesce(q.on_exhausted, 'dead') AS on_exhausted,
       q.dead_letter_queue,
       coalesce(q.notify, false) AS notify,
       q.concurrency,
       q.worker_concurrency,
       q.rate_limit,
       q.rate_period,
       q.partition_concurrency,
       q.partition_worker_concurrency,
       q.partition_rate_limit,
       q.partition_rate_period,
       coalesce(q.ordered, false) AS ordered,
       coalesce(q.fair, false) AS fair,
       q.workflow_retention,
       q.app,
       coalesce(q.paused_until > capstan.now(), false) AS paused,
       CASE WHEN q.paused_until > capstan.now() THEN nullif(q.paused_until, 'infinity') END AS paused_until,
       ARRAY(SELECT p.partition_key FROM capstan.partition_pause AS p
             WHERE p.queue = q.queue AND p.paused_until > capstan.now() ORDER BY 1) AS paused_partitions,
       coalesce(q.consumer_groups, '{}') AS consumer_groups,
       capstan_private.active_workers(q.queue) AS active_workers,
       coalesce(q.done_retention, interval '1 day') AS result_retention,
       q.timeout
FROM (
    SELECT * FROM capstan.queue
    UNION ALL
    SELECT blank.*
    FROM capstan_private.queues_in_use() AS used (queue),
         jsonb_populate_record(NULL::capstan.queue, jsonb_build_object('queue', used.queue)) AS blank
    WHERE NOT EXISTS (SELECT FROM capstan.queue AS s WHERE s.queue = used.queue)
) AS q
WHERE capstan_private.shows('queues', q.queue);
COMMENT ON VIEW capstan.queues IS 'Every queue that has settings, jobs or active workflows.';
COMMENT ON COLUMN capstan.queues.queue IS 'The queue''s name.';
COMMENT ON COLUMN capstan.queues.lease_duration IS 'How long a claim holds a job.';
COMMENT ON COLUMN capstan.queues.max_attempts IS 'How many claims a job gets.';
COMMENT ON COLUMN capstan.queues.backoff_base IS 'The longest wait after the first failed attempt. It doubles with each further one.';
COMMENT ON COLUMN capstan.queues.backoff_max IS 'The cap on that wait.';
COMMENT ON COLUMN capstan.queues.dead_retention IS 'How long a dead job is kept. NULL is for ever.';
COMMENT ON COLUMN capstan.queues.done_retention IS 'How long an acked job is kept.';
COMMENT ON COLUMN capstan.queues.on_exhausted IS 'What becomes of a job with no attempts left: dead, drop or forward.';
COMMENT ON COLUMN capstan.queues.dead_letter_queue IS 'Where forward sends it.';
COMMENT ON COLUMN capstan.queues.notify IS 'Whether NOTIFY capstan is sent when the queue has work.';
COMMENT ON COLUMN capstan.queues.concurrency IS 'The most valid leases at once.';
COMMENT ON COLUMN capstan.queues.worker_concurrency IS 'The most valid leases of one worker.';
COMMENT ON COLUMN capstan.queues.rate_limit IS 'The most claims in any rate_period.';
COMMENT ON COLUMN capstan.queues.rate_period IS 'The window of rate_limit.';
COMMENT ON COLUMN capstan.queues.partition_concurrency IS 'The most valid leases in one partition.';
COMMENT ON COLUMN capstan.queues.partition_worker_concurrency IS 'The most valid leases of one worker in one partition.';
COMMENT ON COLUMN capstan.queues.partition_rate_limit IS 'The most claims from one partition in any partition_rate_period.';
COMMENT ON COLUMN capstan.queues.partition_rate_period IS 'The window of partition_rate_limit.';
COMMENT ON COLUMN capstan.queues.ordered IS 'Whether each partition runs one job at a time, in id order.';
COMMENT ON COLUMN capstan.queues.fair IS 'Whether partitions take turns.';
COMMENT ON COLUMN capstan.queues.workflow_retention IS 'How long a settled workflow is kept. NULL is for ever.';
COMMENT ON COLUMN capstan.queues.app IS 'The application that owns the queue.';
COMMENT ON COLUMN capstan.queues.paused IS 'Whether the whole queue is paused.';
COMMENT ON COLUMN capstan.queues.paused_until IS 'When that pause ends, if it has an end.';
COMMENT ON COLUMN capstan.queues.paused_partitions IS 'The partitions that are paused.';
COMMENT ON COLUMN capstan.queues.consumer_groups IS 'The groups that each get every job.';
COMMENT ON COLUMN capstan.queues.active_workers IS 'The workers that hold a valid lease on it.';
COMMENT ON COLUMN capstan.queues.result_retention IS 'How long a job that is acked with a result is kept: done_retention if that is set, or else a day.';
COMMENT ON COLUMN capstan.queues.timeout IS 'The longest that one attempt of a job may take, heartbeats or not.';

CREATE FUNCTION capstan.queue_configure(
    queue text,
    lease_duration interval DEFAULT NULL,
    max_attempts integer DEFAULT NULL,
    backoff_base interval DEFAULT NULL,
    backoff_max interval DEFAULT NULL,
    dead_retention interval DEFAULT NULL,
    done_retention interval DEFAULT NULL,
    on_exhausted text DEFAULT NULL,
    dead_letter_queue text DEFAULT NULL,
    notify boolean DEFAULT NULL,
    concurrency integer DEFAULT NULL,
    worker_concurrency integer DEFAULT NULL,
    rate_limit integer DEFAULT NULL,
    rate_period interval DEFAULT NULL,
    partition_concurrency integer DEFAULT NULL,
    partition_worker_concurrency integer DEFAULT NULL,
    partition_rate_limit integer DEFAULT NULL,
    partition_rate_period interval DEFAULT NULL,
    ordered boolean DEFAULT NULL,
    fair boolean DEFAULT NULL,
    workflow_retention interval DEFAULT NULL,
    app text DEFAULT NULL,
    app_version text DEFAULT NULL,
    reset text[] DEFAULT NULL,
    if_exists text DEFAULT 'merge',
    timeout interval DEFAULT NULL
)
RETURNS capstan.queues
AS 'MODULE_PATHNAME', 'capstan_queue_configure' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.queue_configure IS
    'Changes a queue''s settings and returns them all. NULL leaves one alone, and reset restores the defaults of '
    'those it names. if_exists is merge, replace, keep or replace_if_latest.';

INSERT INTO capstan.access_rule VALUES
    ('queues', 'monitor'),
    ('queue_configure', 'admin');
