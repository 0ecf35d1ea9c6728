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
    due_at timestamptz,
    job_name text COLLATE "C",
    priority integer,
    max_attempts integer,
    timeout interval,
    expires_in interval,
    partition_key text COLLATE "C",
    metadata jsonb,
    sql text,
    run_as text COLLATE "C",
    role_id oid
);
COMMENT ON TABLE capstan.schedule IS 'Schedules and their progress. Private.';

CREATE INDEX schedule_by_due_at ON capstan.schedule (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX schedule_with_sql ON capstan.schedule (role_id) WHERE role_id IS NOT NULL;

CREATE TABLE capstan.schedule_run (
    id bigint NOT NULL,
    ordinal bigint NOT NULL,
    scheduled_at timestamptz NOT NULL,
    started_at timestamptz,
    finished_at timestamptz,
    schedule text COLLATE "C" NOT NULL,
    consumer_group text COLLATE "C" NOT NULL,
    workflow_id text COLLATE "C",
    status text,
    error text,
    queue text COLLATE "C" NOT NULL,
    PRIMARY KEY (id, consumer_group)
) WITH (fillfactor = 85, vacuum_truncate = false);
COMMENT ON TABLE capstan.schedule_run IS 'The latest runs of each schedule. Private.';

CREATE INDEX schedule_run_by_schedule ON capstan.schedule_run (schedule, ordinal);

SELECT pg_catalog.pg_extension_config_dump('capstan.schedule_run', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.schedule', '');
