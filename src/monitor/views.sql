CREATE VIEW capstan.queue_stats AS
WITH clock AS MATERIALIZED (SELECT capstan.now() AS now)
SELECT queue, nullif(consumer_group, '') AS consumer_group, kind,
       count(*) FILTER (WHERE standing = 'ready') AS ready,
       count(*) FILTER (WHERE standing = 'delayed') AS delayed,
       count(*) FILTER (WHERE standing = 'processing') AS processing,
       count(*) FILTER (WHERE standing = 'lapsed') AS lapsed,
       count(*) FILTER (WHERE standing = 'expired') AS expired,
       count(*) FILTER (WHERE standing = 'dead') AS dead,
       count(*) FILTER (WHERE standing = 'done') AS done,
       (SELECT now FROM clock) - min(waiting_since) FILTER (WHERE standing = 'ready') AS oldest_ready_age
FROM (
    SELECT queue, consumer_group, CASE WHEN workflow_id IS NULL THEN 'job' ELSE 'workflow' END AS kind,
           CASE
               WHEN state = 'd' THEN 'dead'
               WHEN state = 'f' THEN 'done'
               WHEN state = 'r' AND lease_expires_at >= (SELECT now FROM clock) THEN 'processing'
               WHEN expires_at <= (SELECT now FROM clock) THEN 'expired'
               WHEN state = 'r' THEN 'lapsed'
               WHEN state = 'w' AND (waiting OR run_at > (SELECT now FROM clock)) THEN 'delayed'
               WHEN state = 'w' THEN 'ready'
           END AS standing,
           -- A run_at in the past moves a job ahead, but it has not waited for all that time.
           greatest(run_at, enqueued_at) AS waiting_since
    FROM capstan.entry
    -- A dead workflow keeps an entry only to hold its line, and is counted below.
    WHERE state <> 'd' OR workflow_id IS NULL
    UNION ALL
    SELECT queue, '', 'workflow', 'dead', NULL FROM capstan.workflow WHERE state = 'dead'
    UNION ALL
    -- A configured queue that has been drained shows zeros instead of vanishing.
    SELECT queue, coalesce(consumer_group, ''), 'job', NULL, NULL
    FROM capstan.queue LEFT JOIN unnest(consumer_groups) AS consumer_group ON true
) AS counted
WHERE capstan_private.shows('queue_stats', queue)
GROUP BY queue, counted.consumer_group, kind;
COMMENT ON VIEW capstan.queue_stats IS
    'Exact counts per queue, group and kind, each job or workflow in one of them. It reads every job.';
COMMENT ON COLUMN capstan.queue_stats.queue IS 'The queue.';
COMMENT ON COLUMN capstan.queue_stats.consumer_group IS 'The consumer group, or NULL in a queue without groups.';
COMMENT ON COLUMN capstan.queue_stats.kind IS 'job or workflow.';
COMMENT ON COLUMN capstan.queue_stats.ready IS 'Pending and due, whether or not a pause or a limit holds it back.';
COMMENT ON COLUMN capstan.queue_stats.delayed IS 'Pending and not yet due. Includes backoff, jobs that wait for others, and suspended workflows.';
COMMENT ON COLUMN capstan.queue_stats.processing IS 'Under a valid lease.';
COMMENT ON COLUMN capstan.queue_stats.lapsed IS 'Its lease has run out, and nothing has claimed it or put it back yet.';
COMMENT ON COLUMN capstan.queue_stats.expired IS 'Past its expiry, not under a valid lease, and not yet swept.';
COMMENT ON COLUMN capstan.queue_stats.dead IS 'Dead jobs, or dead workflows.';
COMMENT ON COLUMN capstan.queue_stats.done IS 'Jobs kept under done_retention. Always 0 for workflows.';
COMMENT ON COLUMN capstan.queue_stats.oldest_ready_age IS
    'The longest that anything ready has waited, or NULL if nothing is ready.';

CREATE VIEW capstan.queue_stats_snapshot AS
SELECT queue, nullif(consumer_group, '') AS consumer_group, kind,
       ready, delayed, processing, lapsed, expired, dead, done, oldest_ready_age,
       (SELECT refreshed_at FROM capstan.stats_refresh)
FROM capstan.stats_snapshot
WHERE capstan_private.shows('queue_stats_snapshot', queue);
COMMENT ON VIEW capstan.queue_stats_snapshot IS
    'queue_stats as of the last refresh. Its cost does not depend on the number of jobs.';
COMMENT ON COLUMN capstan.queue_stats_snapshot.queue IS 'The queue.';
COMMENT ON COLUMN capstan.queue_stats_snapshot.consumer_group IS
    'The consumer group, or NULL in a queue without groups.';
COMMENT ON COLUMN capstan.queue_stats_snapshot.kind IS 'job or workflow.';
COMMENT ON COLUMN capstan.queue_stats_snapshot.ready IS
    'Pending and due, whether or not a pause or a limit holds it back.';
COMMENT ON COLUMN capstan.queue_stats_snapshot.delayed IS
    'Pending and not yet due. Includes backoff, jobs that wait for others, and suspended workflows.';
COMMENT ON COLUMN capstan.queue_stats_snapshot.processing IS 'Under a valid lease.';
COMMENT ON COLUMN capstan.queue_stats_snapshot.lapsed IS
    'Its lease has run out, and nothing has claimed it or put it back yet.';
COMMENT ON COLUMN capstan.queue_stats_snapshot.expired IS
    'Past its expiry, not under a valid lease, and not yet swept.';
COMMENT ON COLUMN capstan.queue_stats_snapshot.dead IS 'Dead jobs, or dead workflows.';
COMMENT ON COLUMN capstan.queue_stats_snapshot.done IS 'Jobs kept under done_retention. Always 0 for workflows.';
COMMENT ON COLUMN capstan.queue_stats_snapshot.oldest_ready_age IS
    'The longest that anything ready has waited, or NULL if nothing is ready.';
COMMENT ON COLUMN capstan.queue_stats_snapshot.refreshed_at IS 'When these counts were taken.';

INSERT INTO capstan.access_rule VALUES ('queue_stats', 'monitor'), ('queue_stats_snapshot', 'monitor');
