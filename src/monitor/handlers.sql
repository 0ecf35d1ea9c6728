CREATE FUNCTION capstan_private.check_handlers(OUT ok boolean, OUT detail text, OUT hint text)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT count(*) = 0,
           coalesce('stopped in ' || capstan_private.some_names(array_agg(DISTINCT queue ORDER BY queue)) || ': ' || min(reason),
                    'none is stopped'),
           CASE WHEN count(*) > 0 THEN 'See reason in capstan.handlers. Their jobs wait meanwhile.' END
    FROM capstan.handlers
    WHERE state = 'stopped' AND capstan_private.reaches(queue)
    INTO ok, detail, hint;
END
$$;
COMMENT ON FUNCTION capstan_private.check_handlers IS 'A row of health(). Private.';

CREATE FUNCTION capstan_private.check_sql_workers(OUT ok boolean, OUT detail text, OUT hint text)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT coalesce(waiting_since > clock_timestamp() - interval '3 seconds', true),
           format('%s of %s are running in the server', workers, max_workers)
               || coalesce('; work has been waiting for a slot since ' || capstan_private.utc_text(waiting_since), ''),
           CASE WHEN lacks_process THEN 'Raise max_worker_processes.'
                WHEN waiting_since IS NOT NULL THEN
                    'Raise capstan.max_sql_workers and, if need be, max_worker_processes, or lower a handler''s concurrency.'
           END
    FROM capstan_private.sql_worker_status()
    INTO ok, detail, hint;
END
$$;
COMMENT ON FUNCTION capstan_private.check_sql_workers IS 'A row of health(). Private.';

