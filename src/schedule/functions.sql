CREATE FUNCTION capstan.schedule_create(
    schedule text,
    cron text,
    queue text DEFAULT NULL,
    payload jsonb DEFAULT NULL,
    workflow text DEFAULT NULL,
    time_zone text DEFAULT 'UTC',
    catch_up text DEFAULT 'one',
    overlap text DEFAULT NULL,
    app text DEFAULT NULL,
    if_exists text DEFAULT 'error',
    name text DEFAULT NULL,
    priority integer DEFAULT NULL,
    max_attempts integer DEFAULT NULL,
    timeout interval DEFAULT NULL,
    expires_in interval DEFAULT NULL,
    partition_key text DEFAULT NULL,
    metadata jsonb DEFAULT NULL,
    sql text DEFAULT NULL,
    run_as text DEFAULT NULL
)
RETURNS timestamptz
AS 'MODULE_PATHNAME', 'capstan_schedule_create' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.schedule_create IS
    'Enqueues a job, starts the named workflow, or runs sql, at each tick of a cron expression. Returns the next tick. '
    'It needs either queue or sql. catch_up is none, one or all; overlap is allow (the default, except with sql) or '
    'skip; if_exists is error, keep or replace.';

CREATE FUNCTION capstan.schedule_update(
    schedule text,
    cron text DEFAULT NULL,
    queue text DEFAULT NULL,
    payload jsonb DEFAULT NULL,
    workflow text DEFAULT NULL,
    time_zone text DEFAULT NULL,
    catch_up text DEFAULT NULL,
    overlap text DEFAULT NULL,
    app text DEFAULT NULL,
    name text DEFAULT NULL,
    priority integer DEFAULT NULL,
    max_attempts integer DEFAULT NULL,
    timeout interval DEFAULT NULL,
    expires_in interval DEFAULT NULL,
    partition_key text DEFAULT NULL,
    metadata jsonb DEFAULT NULL,
    sql text DEFAULT NULL,
    run_as text DEFAULT NULL
)
RETURNS timestamptz
AS 'MODULE_PATHNAME', 'capstan_schedule_update' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.schedule_update IS
    'Changes the parts of a schedule that are given, and returns its next tick. New sql runs as the caller, or as run_as.';

CREATE FUNCTION capstan.schedule_pause(schedule text)
RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_schedule_pause' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.schedule_pause IS
    'Stops a schedule''s ticks and abandons its backfill. False if it was paused already.';

CREATE FUNCTION capstan.schedule_resume(schedule text)
RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_schedule_resume' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.schedule_resume IS
    'Lets a paused schedule fire again, from its next tick on. False if it was not paused.';

CREATE FUNCTION capstan.schedule_delete(schedule text)
RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_schedule_delete' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.schedule_delete IS
    'Deletes a schedule and its history, and leaves the jobs and workflows that it has started. False if there was none.';

CREATE FUNCTION capstan.schedule_trigger(schedule text, OUT job_id bigint, OUT workflow_id text)
RETURNS record
AS 'MODULE_PATHNAME', 'capstan_schedule_trigger' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.schedule_trigger IS
    'Runs a schedule once now, even if it is paused or its last run is unfinished. Its ticks are unaffected.';

CREATE FUNCTION capstan.schedule_backfill(schedule text, since timestamptz, until timestamptz)
RETURNS bigint
AS 'MODULE_PATHNAME', 'capstan_schedule_backfill' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.schedule_backfill IS
    'Runs the past ticks from since up to but not including until, except those whose workflow exists. Returns how '
    'many runs this call started: it takes the first 1,000 ticks and leaves the rest to schedule_tick.';

CREATE FUNCTION capstan.schedule_tick()
RETURNS bigint
AS 'MODULE_PATHNAME', 'capstan_schedule_tick' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.schedule_tick IS
    'Fires up to 1,000 ticks that are due, as the background worker does, and returns how many runs it started.';

CREATE FUNCTION capstan.cron_next(cron text, after timestamptz, time_zone text DEFAULT 'UTC', ticks integer DEFAULT 1)
RETURNS SETOF timestamptz
AS 'MODULE_PATHNAME', 'capstan_cron_next' LANGUAGE C STABLE ROWS 1;
COMMENT ON FUNCTION capstan.cron_next IS 'The first ticks of a cron expression that are later than an instant.';

INSERT INTO capstan.access_rule VALUES
    ('schedule_create', 'admin'),
    ('schedule_update', 'admin'),
    ('schedule_pause', 'admin'),
    ('schedule_resume', 'admin'),
    ('schedule_delete', 'admin'),
    ('schedule_trigger', 'admin'),
    ('schedule_backfill', 'admin'),
    ('schedule_tick', 'admin'),
    ('cron_next', 'any');
