-- A queue's settings, which settings.sql shows and changes. A new one goes last.

-- A queue needs no row here. NULL means the default.
CREATE TABLE capstan.queue (
    queue text COLLATE "C" PRIMARY KEY,
    lease_duration interval,
    max_attempts integer,
    backoff_base interval,
    backoff_max interval,
    dead_retention interval,
    done_retention interval,
    on_exhausted text COLLATE "C",
    dead_letter_queue text COLLATE "C",
    notify boolean,
    concurrency integer,
    worker_concurrency integer,
    rate_limit integer,
    rate_period interval,
    partition_concurrency integer,
    partition_worker_concurrency integer,
    partition_rate_limit integer,
    partition_rate_period interval,
    ordered boolean,
    fair boolean,
    workflow_retention interval,
    app text COLLATE "C",
    paused_until timestamptz,
    consumer_groups text[] COLLATE "C",
    timeout interval
);
COMMENT ON TABLE capstan.queue IS 'Queue settings. Private.';
SELECT pg_catalog.pg_extension_config_dump('capstan.queue', '');
DO $$
DECLARE
    setting name;
BEGIN
    FOR setting IN SELECT attname FROM pg_attribute WHERE attrelid = 'capstan.queue'::regclass AND attnum > 0 LOOP
        EXECUTE format('COMMENT ON COLUMN capstan.queue.%I IS %L', setting, 'As in the view queues.');
    END LOOP;
END
$$;
