CREATE FUNCTION capstan.now()
RETURNS timestamptz
AS 'MODULE_PATHNAME', 'capstan_now' LANGUAGE C;
COMMENT ON FUNCTION capstan.now IS
    'The clock that pg_capstan goes by: the wall clock, or capstan.fake_now.';

CREATE FUNCTION capstan_private.plan_sought(request internal)
RETURNS internal
AS 'MODULE_PATHNAME', 'capstan_plan_sought' LANGUAGE C;
COMMENT ON FUNCTION capstan_private.plan_sought IS 'Replaces the calls of sought and sought_word by constants. Private.';

CREATE FUNCTION capstan_private.sought(view_column text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE SUPPORT capstan_private.plan_sought RETURN NULL::text;
COMMENT ON FUNCTION capstan_private.sought IS
    'For a view: the constant that the query equates this column with, or NULL. Private.';

CREATE FUNCTION capstan_private.sought_word(view_column text) RETURNS bytea
LANGUAGE sql STABLE PARALLEL SAFE SUPPORT capstan_private.plan_sought RETURN NULL::bytea;
COMMENT ON FUNCTION capstan_private.sought_word IS 'As sought, in the form that a name has in a place. Private.';

-- The defaults here are those of src/queue/store/entry.hpp.
CREATE VIEW capstan.jobs AS
SELECT e.id, e.queue, nullif(e.consumer_group, '') AS consumer_group,
       CASE e.state WHEN 'w' THEN 'pending' WHEN 'r' THEN 'processing' WHEN 'd' THEN 'dead' WHEN 'f' THEN 'done' END AS state,
       e.name, e.payload, e.metadata, e.priority, e.partition_key, e.dedup_key, e.attempts,
       coalesce(e.max_attempts, 3) AS max_attempts,
       e.worker, e.enqueued_at, e.run_at, e.claimed_at, e.lease_expires_at, e.expires_at, e.finished_at,
       e.last_error, e.result,
       coalesce(e.lease_duration, interval '5 minutes') AS lease_duration,
       coalesce(e.backoff_base, interval '5 seconds') AS backoff_base,
       coalesce(e.backoff_max, interval '1 hour') AS backoff_max,
       e.dead_retention,
       coalesce(e.done_retention, interval '0') AS done_retention,
       e.holds_line IS NOT NULL AS holds_line,
       e.timeout, coalesce(e.order_key, e.partition_key) AS order_key, e.batch, e.progress,
       CASE WHEN e.waiting THEN ARRAY(SELECT d.parent FROM capstan.dependency AS d WHERE d.child = e.id ORDER BY 1) END
           AS waiting_for,
       e.state = 'd' AND coalesce(e.cancelled, e.last_error = 'cancelled', false) AS cancelled
FROM capstan.entry AS e
-- This leaves out no row. It turns a condition on queue or state into ranges of the index on place, whose first byte is
-- a zone of src/queue/store/zones.hpp. The places of a queue with groups can be anywhere.
-- It repeats itself, since a view with a subquery in FROM could not be updated.
WHERE (
    capstan_private.sought(e.queue) IS NULL AND capstan_private.sought(
        CASE e.state WHEN 'w' THEN 'pending' WHEN 'r' THEN 'processing' WHEN 'd' THEN 'dead' WHEN 'f' THEN 'done' END) IS NULL
    OR coalesce(capstan_private.sought(
           CASE e.state WHEN 'w' THEN 'pending' WHEN 'r' THEN 'processing' WHEN 'd' THEN 'dead' WHEN 'f' THEN 'done' END) = 'pending', true)
       AND e.place BETWEEN '\x21' || coalesce(capstan_private.sought_word(e.queue), '')
                       AND '\x21' || coalesce(capstan_private.sought_word(e.queue), '') || decode(repeat('ff', 48), 'hex')
    OR coalesce(capstan_private.sought(
           CASE e.state WHEN 'w' THEN 'pending' WHEN 'r' THEN 'processing' WHEN 'd' THEN 'dead' WHEN 'f' THEN 'done' END) = 'pending', true)
       AND e.place BETWEEN '\x22' || coalesce(capstan_private.sought_word(e.queue), '')
                       AND '\x22' || coalesce(capstan_private.sought_word(e.queue), '') || decode(repeat('ff', 48), 'hex')
    OR coalesce(capstan_private.sought(
           CASE e.state WHEN 'w' THEN 'pending' WHEN 'r' THEN 'processing' WHEN 'd' THEN 'dead' WHEN 'f' THEN 'done' END) = 'processing', true)
       AND e.place BETWEEN '\x47' || coalesce(capstan_private.sought_word(e.queue), '')
                       AND '\x47' || coalesce(capstan_private.sought_word(e.queue), '') || decode(repeat('ff', 48), 'hex')
    OR coalesce(capstan_private.sought(
           CASE e.state WHEN 'w' THEN 'pending' WHEN 'r' THEN 'processing' WHEN 'd' THEN 'dead' WHEN 'f' THEN 'done' END) = 'dead', true)
       AND e.place BETWEEN '\x09' || coalesce(capstan_private.sought_word(e.queue), '')
                       AND '\x09' || coalesce(capstan_private.sought_word(e.queue), '') || decode(repeat('ff', 48), 'hex')
    OR coalesce(capstan_private.sought(
           CASE e.state WHEN 'w' THEN 'pending' WHEN 'r' THEN 'processing' WHEN 'd' THEN 'dead' WHEN 'f' THEN 'done' END) = 'done', true)
       AND e.place BETWEEN '\x0a' || coalesce(capstan_private.sought_word(e.queue), '')
                       AND '\x0a' || coalesce(capstan_private.sought_word(e.queue), '') || decode(repeat('ff', 48), 'hex')
    OR e.place BETWEEN CASE WHEN capstan_private.sought(e.queue) = ANY (ARRAY(
           SELECT q.queue FROM capstan.queue AS q WHERE q.consumer_groups <> '{}')) THEN bytea '' END AND '\xff'
) AND e.workflow_id IS NULL AND capstan_private.shows('jobs', e.queue);
COMMENT ON VIEW capstan.jobs IS 'Every job, once for each consumer group, with the settings that it was enqueued under.';
COMMENT ON COLUMN capstan.jobs.id IS 'The job''s id, shared by its copies in every group.';
COMMENT ON COLUMN capstan.jobs.queue IS 'The job''s queue.';
COMMENT ON COLUMN capstan.jobs.consumer_group IS 'The group that this copy belongs to. NULL on a queue without groups.';
COMMENT ON COLUMN capstan.jobs.state IS 'pending, processing, dead or done.';
COMMENT ON COLUMN capstan.jobs.name IS 'Which handler the job is for.';
COMMENT ON COLUMN capstan.jobs.payload IS 'The payload.';
COMMENT ON COLUMN capstan.jobs.metadata IS 'The metadata.';
COMMENT ON COLUMN capstan.jobs.priority IS 'Higher priorities are claimed first.';
COMMENT ON COLUMN capstan.jobs.partition_key IS 'The job''s partition.';
COMMENT ON COLUMN capstan.jobs.dedup_key IS 'The deduplication key that it was added with.';
COMMENT ON COLUMN capstan.jobs.attempts IS 'How many attempts it has spent.';
COMMENT ON COLUMN capstan.jobs.max_attempts IS 'How many attempts it has in all.';
COMMENT ON COLUMN capstan.jobs.worker IS 'Who holds the job, or held it when it finished.';
COMMENT ON COLUMN capstan.jobs.enqueued_at IS 'When it was added.';
COMMENT ON COLUMN capstan.jobs.run_at IS 'When it is, or was, due.';
COMMENT ON COLUMN capstan.jobs.claimed_at IS 'When it was last claimed.';
COMMENT ON COLUMN capstan.jobs.lease_expires_at IS 'The last instant at which its lease is valid.';
COMMENT ON COLUMN capstan.jobs.expires_at IS 'From when it can no longer be claimed.';
COMMENT ON COLUMN capstan.jobs.finished_at IS 'When it became dead or done.';
COMMENT ON COLUMN capstan.jobs.last_error IS 'Its latest error.';
COMMENT ON COLUMN capstan.jobs.result IS 'What it was acked with.';
COMMENT ON COLUMN capstan.jobs.lease_duration IS 'How long a claim holds a job.';
COMMENT ON COLUMN capstan.jobs.backoff_base IS 'The longest wait after the first failed attempt. It doubles with each further one.';
COMMENT ON COLUMN capstan.jobs.backoff_max IS 'The cap on that wait.';
COMMENT ON COLUMN capstan.jobs.dead_retention IS 'How long a dead job is kept. NULL is for ever.';
COMMENT ON COLUMN capstan.jobs.done_retention IS 'How long an acked job is kept. Where this is zero, result_retention in the view queues applies to an ack with a result.';
COMMENT ON COLUMN capstan.jobs.holds_line IS 'Whether it is dead and keeps its partition waiting, for as long as the queue is ordered.';
COMMENT ON COLUMN capstan.jobs.timeout IS 'The longest that one attempt may take, heartbeats or not.';
COMMENT ON COLUMN capstan.jobs.order_key IS 'Its line, on an ordered queue.';
COMMENT ON COLUMN capstan.jobs.batch IS 'The batch that it was added to.';
COMMENT ON COLUMN capstan.jobs.progress IS 'What a heartbeat last reported.';
COMMENT ON COLUMN capstan.jobs.waiting_for IS 'The jobs that it depends on and that have not succeeded. NULL if there are none.';
COMMENT ON COLUMN capstan.jobs.cancelled IS 'Whether it is dead because it, or a job that it depends on, was cancelled.';

CREATE FUNCTION capstan_private.queues_in_use()
RETURNS SETOF text
AS 'MODULE_PATHNAME', 'capstan_queues_in_use' LANGUAGE C ROWS 10;
COMMENT ON FUNCTION capstan_private.queues_in_use IS
    'The queues that hold a job or an active workflow, for the view queues. Private.';

CREATE FUNCTION capstan_private.active_workers(queue text)
RETURNS text[]
AS 'MODULE_PATHNAME', 'capstan_active_workers' LANGUAGE C;
COMMENT ON FUNCTION capstan_private.active_workers IS
    'The workers that hold a valid lease on a queue, for the view queues. Private.';

-- A view's functions are checked against its reader.
INSERT INTO capstan.access_rule VALUES
    ('now', 'any'),
    ('jobs', 'viewer'),
    ('queues_in_use', 'monitor'),
    ('active_workers', 'monitor');

