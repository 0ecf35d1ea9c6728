CREATE TABLE capstan.schedule (
    name text COLLATE "C" PRIMARY KEY,
    cron text NOT NULL,
    time_zone text NOT NULL,
    queue text COLLATE "C" NOT NULL,
    workflow text COLLATE "C",
    payload jsonb,
    catch_up text NOT NULL,
    overlap text NOT NULL,
    app text COLLATE "C",
    paused boolean NOT NULL DEFAULT false,
    last_fired_at timestamptz,
    next_fire_at timestamptz,
    last_job_id bigint,
    last_workflow_id text COLLATE "C",
    backfill_next_at timestamptz,
    backfill_until timestamptz,
    last_error text,
    due_at timestamptz
);
COMMENT ON TABLE capstan.schedule IS 'Schedules and their progress. Private.';

CREATE INDEX schedule_by_due_at ON capstan.schedule (due_at) WHERE due_at IS NOT NULL;

SELECT pg_catalog.pg_extension_config_dump('capstan.schedule', '');
