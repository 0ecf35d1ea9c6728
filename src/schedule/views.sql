CREATE VIEW capstan.schedules AS
SELECT name AS schedule, cron, time_zone, queue, workflow, payload, catch_up, overlap, app, paused,
       last_fired_at, next_fire_at, last_error, backfill_next_at,
       job_name AS name, priority, max_attempts, timeout, expires_in, partition_key, metadata, sql,
       coalesce((SELECT rolname::text FROM pg_roles WHERE oid = role_id), run_as) AS run_as
FROM capstan.schedule
WHERE capstan_private.shows('schedules', queue);

COMMENT ON VIEW capstan.schedules IS 'Every schedule, with its definition and its progress.';
COMMENT ON COLUMN capstan.schedules.schedule IS 'The schedule''s name.';
COMMENT ON COLUMN capstan.schedules.cron IS 'The cron expression, as given.';
COMMENT ON COLUMN capstan.schedules.time_zone IS 'The zone whose clocks the expression reads.';
COMMENT ON COLUMN capstan.schedules.queue IS 'The queue that gets each tick''s job or workflow.';
COMMENT ON COLUMN capstan.schedules.workflow IS 'The workflow that each tick starts, or NULL to enqueue a job.';
COMMENT ON COLUMN capstan.schedules.payload IS 'The job''s payload or the workflow''s input.';
COMMENT ON COLUMN capstan.schedules.catch_up IS 'How many missed ticks fire: none, one or all.';
COMMENT ON COLUMN capstan.schedules.overlap IS 'Whether a tick fires while the last run is unfinished: allow or skip.';
COMMENT ON COLUMN capstan.schedules.app IS 'The app that owns the schedule and its workflows, or NULL.';
COMMENT ON COLUMN capstan.schedules.paused IS 'Whether the schedule is paused.';
COMMENT ON COLUMN capstan.schedules.last_fired_at IS 'The latest tick that fired. Triggers and backfills do not count.';
COMMENT ON COLUMN capstan.schedules.next_fire_at IS 'The earliest tick that is still to fire. NULL while paused.';
COMMENT ON COLUMN capstan.schedules.last_error IS 'Why the latest attempt to fire failed. NULL once one succeeds.';
COMMENT ON COLUMN capstan.schedules.backfill_next_at IS 'The next tick of a backfill that is under way, or NULL.';
COMMENT ON COLUMN capstan.schedules.name IS 'The name of each job, or NULL for the schedule''s.';
COMMENT ON COLUMN capstan.schedules.priority IS 'The priority of each run, or NULL for 0.';
COMMENT ON COLUMN capstan.schedules.max_attempts IS 'How many attempts each run has, or NULL for the default.';
COMMENT ON COLUMN capstan.schedules.timeout IS 'The timeout of each job''s attempts, or of each workflow.';
COMMENT ON COLUMN capstan.schedules.expires_in IS 'How long after it is enqueued a job expires, or a workflow reaches its deadline.';
COMMENT ON COLUMN capstan.schedules.partition_key IS 'The partition of each run.';
COMMENT ON COLUMN capstan.schedules.metadata IS 'What each run''s metadata has besides schedule and scheduled_at.';
COMMENT ON COLUMN capstan.schedules.sql IS 'The SQL that each tick runs, or NULL.';
COMMENT ON COLUMN capstan.schedules.run_as IS 'The role as which the SQL runs.';

-- A run that is under way, if only again, is read from its entry. The LIMITs keep these look-ups by key.
CREATE VIEW capstan.schedule_runs AS
SELECT r.schedule, r.scheduled_at,
       CASE WHEN e.state IS NULL THEN r.started_at ELSE coalesce(w.started_at, e.claimed_at) END AS started_at,
       CASE WHEN e.state IS NULL THEN r.finished_at END AS finished_at,
       CASE WHEN e.state IS NULL THEN coalesce(r.status, 'cancelled')
            WHEN e.state = 'r' OR w.started_at IS NOT NULL THEN 'running'
            ELSE 'pending' END AS status,
       CASE WHEN e.state IS NULL THEN r.error ELSE e.last_error END AS error,
       CASE WHEN r.workflow_id IS NULL THEN r.id END AS job_id,
       r.workflow_id, nullif(r.consumer_group, '') AS consumer_group
FROM capstan.schedule_run AS r
LEFT JOIN LATERAL (
    SELECT state, claimed_at, last_error FROM capstan.entry
    WHERE id = r.id AND consumer_group = r.consumer_group AND state IN ('w', 'r') LIMIT 1
) AS e ON true
LEFT JOIN LATERAL (SELECT started_at FROM capstan.workflow WHERE id = r.id LIMIT 1) AS w ON true
WHERE capstan_private.shows('schedule_runs', r.queue);

COMMENT ON VIEW capstan.schedule_runs IS
    'The latest runs of each schedule, from ticks, triggers and backfills. capstan.schedule_history says how many.';
COMMENT ON COLUMN capstan.schedule_runs.schedule IS 'The schedule''s name.';
COMMENT ON COLUMN capstan.schedule_runs.scheduled_at IS 'The tick, or when the run was triggered.';
COMMENT ON COLUMN capstan.schedule_runs.started_at IS 'When the job''s latest attempt began, or the workflow first ran.';
COMMENT ON COLUMN capstan.schedule_runs.finished_at IS 'When the run ended.';
COMMENT ON COLUMN capstan.schedule_runs.status IS 'pending, running, succeeded, failed or cancelled.';
COMMENT ON COLUMN capstan.schedule_runs.error IS 'Why it did not succeed, or while it is unfinished why its last attempt failed.';
COMMENT ON COLUMN capstan.schedule_runs.job_id IS 'The job, which for a SQL run is in the queue capstan.sql.';
COMMENT ON COLUMN capstan.schedule_runs.workflow_id IS 'The workflow.';
COMMENT ON COLUMN capstan.schedule_runs.consumer_group IS 'On a queue with groups, each has a row.';

INSERT INTO capstan.access_rule VALUES ('schedules', 'viewer'), ('schedule_runs', 'viewer');
