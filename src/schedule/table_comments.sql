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
