CREATE VIEW capstan.schedules AS
SELECT name AS schedule, cron, time_zone, queue, workflow, payload, catch_up, overlap, app, paused,
       last_fired_at, next_fire_at, last_error, backfill_next_at
FROM capstan.schedule;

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

INSERT INTO capstan.access_rule VALUES ('schedules', 'admin');
