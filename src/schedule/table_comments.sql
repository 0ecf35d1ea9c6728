-- What the private tables' columns hold.
COMMENT ON COLUMN capstan.schedule.name IS 'The schedule''s name.';
COMMENT ON COLUMN capstan.schedule.cron IS 'As in the view schedules.';
COMMENT ON COLUMN capstan.schedule.time_zone IS 'As in the view schedules.';
COMMENT ON COLUMN capstan.schedule.queue IS 'As in the view schedules.';
COMMENT ON COLUMN capstan.schedule.workflow IS 'As in the view schedules.';
COMMENT ON COLUMN capstan.schedule.payload IS 'As in the view schedules.';
COMMENT ON COLUMN capstan.schedule.catch_up IS 'As in the view schedules.';
COMMENT ON COLUMN capstan.schedule.overlap IS 'As in the view schedules.';
COMMENT ON COLUMN capstan.schedule.app IS 'As in the view schedules.';
COMMENT ON COLUMN capstan.schedule.paused IS 'As in the view schedules.';
COMMENT ON COLUMN capstan.schedule.last_fired_at IS 'As in the view schedules.';
COMMENT ON COLUMN capstan.schedule.last_error IS 'As in the view schedules.';
COMMENT ON COLUMN capstan.schedule.backfill_next_at IS 'As in the view schedules.';
COMMENT ON COLUMN capstan.schedule.next_fire_at IS
    'Advanced in the transaction that fires the tick, which is what makes a tick fire exactly once.';
COMMENT ON COLUMN capstan.schedule.last_job_id IS 'The job of the latest tick or trigger, for overlap.';
COMMENT ON COLUMN capstan.schedule.last_workflow_id IS 'The workflow of the latest tick or trigger, for overlap.';
COMMENT ON COLUMN capstan.schedule.backfill_until IS 'Where the backfill under way ends, exclusive.';
COMMENT ON COLUMN capstan.schedule.due_at IS
    'When to look at this row next: its next tick, the next batch of a long run of ticks, or a retry after an error.';
COMMENT ON COLUMN capstan.schedule.job_name IS 'The column name of the view schedules.';
COMMENT ON COLUMN capstan.schedule.priority IS 'As in the view schedules.';
COMMENT ON COLUMN capstan.schedule.max_attempts IS 'As in the view schedules.';
COMMENT ON COLUMN capstan.schedule.timeout IS 'As in the view schedules.';
COMMENT ON COLUMN capstan.schedule.expires_in IS 'As in the view schedules.';
COMMENT ON COLUMN capstan.schedule.partition_key IS 'As in the view schedules.';
COMMENT ON COLUMN capstan.schedule.metadata IS 'As in the view schedules.';
COMMENT ON COLUMN capstan.schedule.sql IS 'As in the view schedules.';
COMMENT ON COLUMN capstan.schedule.run_as IS 'The role''s name, by which another server finds it.';
COMMENT ON COLUMN capstan.schedule.role_id IS 'The role on this server: 0 if it is gone, and NULL without sql.';

COMMENT ON COLUMN capstan.schedule_run.id IS 'The id of the job''s or workflow''s entry.';
COMMENT ON COLUMN capstan.schedule_run.ordinal IS 'Counts the schedule''s runs, for retention.';
COMMENT ON COLUMN capstan.schedule_run.consumer_group IS 'As in the entry.';
COMMENT ON COLUMN capstan.schedule_run.schedule IS 'As in the view schedule_runs.';
COMMENT ON COLUMN capstan.schedule_run.scheduled_at IS 'As in the view schedule_runs.';
COMMENT ON COLUMN capstan.schedule_run.workflow_id IS 'As in the view schedule_runs.';
COMMENT ON COLUMN capstan.schedule_run.started_at IS 'As in the view schedule_runs, once the run has ended.';
COMMENT ON COLUMN capstan.schedule_run.finished_at IS 'As in the view schedule_runs, once the run has ended.';
COMMENT ON COLUMN capstan.schedule_run.status IS 'As in the view schedule_runs, once the run has ended.';
COMMENT ON COLUMN capstan.schedule_run.error IS 'As in the view schedule_runs, once the run has ended.';
COMMENT ON COLUMN capstan.schedule_run.queue IS 'The queue that it was started in, which decides who may see it.';
