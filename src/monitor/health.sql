-- One function per check. They run only inside a Statement, and those that name queues keep to its caller's.
-- Since metrics() includes them, none reads a job, and they are PL/pgSQL, which keeps its plans.

CREATE FUNCTION capstan_private.check_background_worker(OUT ok boolean, OUT detail text, OUT hint text)
LANGUAGE plpgsql AS $$
DECLARE
    worker record;
BEGIN
    SELECT * INTO worker FROM capstan.maintenance_status();
    ok := false;
    IF pg_is_in_recovery() THEN
        ok := true;
        detail := 'not needed on a standby';
    ELSIF EXISTS (TABLE capstan_private.subscription) THEN
        ok := true;
        detail := 'not needed while a subscription fills the tables';
    ELSIF NOT worker.enabled THEN
        detail := 'turned off, so no schedule fires and nothing is swept';
        hint := 'Turn the setting capstan.maintenance on.';
    ELSIF NOT worker.in_use AND worker.pid IS NULL AND worker.last_error IS NULL THEN
        ok := NOT EXISTS (SELECT FROM capstan.schedules WHERE NOT paused) AND NOT EXISTS (TABLE capstan.handler);
        detail := 'the database is inert: nothing has used it since it was created or restored';
        hint := 'Any enqueue, start, claim or schedule call puts it to use.';
    ELSIF worker.pid IS NULL THEN
        detail := 'not running';
        hint := 'Any call starts it, if max_worker_processes leaves room.';
    ELSE
        ok := coalesce(worker.last_error_at < clock_timestamp() - interval '5 minutes', true);
        detail := format('running as process %s', worker.pid);
        hint := CASE WHEN NOT ok THEN 'The server log has the whole error.' END;
    END IF;
    detail := concat(detail, '; its last error, at ' || capstan_private.utc_text(worker.last_error_at)
        || CASE WHEN capstan_private.reaches(NULL) THEN ': ' || worker.last_error ELSE '' END);
END
$$;
COMMENT ON FUNCTION capstan_private.check_background_worker IS 'A row of health(). Private.';

CREATE FUNCTION capstan_private.check_preloaded(OUT ok boolean, OUT detail text, OUT hint text)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT will_be_preloaded OR NOT runs_sql,
           CASE WHEN will_be_preloaded THEN CASE WHEN preloaded THEN 'preloaded' ELSE 'preloaded from the next restart' END
                WHEN preloaded THEN 'preloaded, but no longer listed in the configuration'
                ELSE 'not preloaded' END,
           CASE WHEN will_be_preloaded THEN NULL
                WHEN runs_sql THEN
                    'After a restart or a failover, handlers and SQL schedules stop. Add pg_capstan to '
                    'shared_preload_libraries.'
                ELSE
                    'After a restart or a failover, schedules and sweeps wait for the first call, unless pg_capstan is in '
                    'shared_preload_libraries.'
           END
    FROM capstan.maintenance_status(),
    LATERAL (
        SELECT EXISTS (TABLE capstan.handler) OR EXISTS (SELECT FROM capstan.schedule WHERE role_id IS NOT NULL AND NOT paused),
               -- After a reload that found another value, the files say what the next start will load.
               CASE WHEN (SELECT pending_restart FROM pg_settings WHERE name = 'shared_preload_libraries')
                    THEN coalesce((SELECT setting ~ '\mpg_capstan\M' FROM pg_file_settings
                                   WHERE name = 'shared_preload_libraries' ORDER BY seqno DESC LIMIT 1), false)
                    ELSE preloaded END
    ) AS outlook (runs_sql, will_be_preloaded)
    INTO ok, detail, hint;
END
$$;
COMMENT ON FUNCTION capstan_private.check_preloaded IS 'A row of health(). Private.';

CREATE FUNCTION capstan_private.check_vacuum_horizon(OUT ok boolean, OUT detail text, OUT hint text)
LANGUAGE plpgsql AS $$
BEGIN
    WITH holder (who, transactions, since, remedy) AS (
        -- Never its query, which may hold a payload. A transaction that has written counts in any database,
        -- because every snapshot taken here reaches back to it.
        SELECT format('process %s (%s, user %s, database %s, application %s)', pid, coalesce(state, backend_type),
                      to_json(usename), to_json(datname), to_json(application_name)),
               greatest(age(backend_xid), CASE WHEN datname = current_database() THEN age(backend_xmin) END),
               xact_start,
               format('End that transaction, or run pg_terminate_backend(%s).', pid)
        FROM pg_stat_activity
        WHERE pid <> pg_backend_pid() AND datname IS NOT NULL AND backend_type <> 'autovacuum worker'
            AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
        UNION ALL
        SELECT format('prepared transaction %s', to_json(gid)), age(transaction), prepared,
               format('Run COMMIT PREPARED or ROLLBACK PREPARED in database %s.', to_json(database))
        FROM pg_prepared_xacts
        UNION ALL
        SELECT format('standby %s', to_json(application_name)), age(backend_xmin), NULL,
               'End the long query on that standby, or turn its hot_standby_feedback off.'
        FROM pg_stat_replication
        UNION ALL
        SELECT format('replication slot %s', to_json(slot_name)), age(xmin), NULL,
               'End the long query on its standby, or drop the slot if it is abandoned.'
        FROM pg_replication_slots
    ),
    judged AS (
        SELECT *, coalesce(since < capstan.now() - interval '5 minutes', transactions > 1000000) AS too_old
        FROM holder
        WHERE transactions IS NOT NULL
        ORDER BY too_old DESC, transactions DESC, since
        LIMIT 1
    )
    SELECT too_old IS NOT TRUE,
           coalesce(who || ' holds back vacuum by ' || transactions || ' transactions'
                        || coalesce(', since ' || capstan_private.utc_text(since), ''),
                    'nothing holds back vacuum'),
           CASE WHEN too_old THEN remedy END
    FROM (SELECT) AS always LEFT JOIN judged ON true
    INTO ok, detail, hint;
END
$$;
COMMENT ON FUNCTION capstan_private.check_vacuum_horizon IS 'A row of health(). Private.';

CREATE FUNCTION capstan_private.check_bloat(OUT ok boolean, OUT detail text, OUT hint text)
LANGUAGE plpgsql AS $$
BEGIN
    -- A busy queue leaves many dead rows between two vacuums. Trouble is when no vacuum comes for them.
    SELECT NOT neglected,
           format('capstan.%s%s last vacuumed %s', relname,
                  CASE WHEN capstan_private.reaches(NULL) THEN format(' has about %s live and %s dead rows;', n_live_tup, n_dead_tup)
                       ELSE ' was' END,
                  coalesce(capstan_private.utc_text(vacuumed_at), 'never')),
           CASE WHEN neglected THEN
               format('Run VACUUM capstan.%s, and see that autovacuum is on and has a worker to spare.', relname)
           END
    FROM pg_stat_all_tables,
    LATERAL (SELECT greatest(last_vacuum, last_autovacuum) AS vacuumed_at) AS vacuum,
    LATERAL (
        SELECT n_dead_tup > greatest(n_live_tup, 100000)
            AND coalesce(vacuumed_at < capstan.now() - interval '10 minutes', true) AS neglected
    ) AS verdict
    WHERE schemaname = 'capstan'
    ORDER BY neglected DESC, n_dead_tup DESC, relname = 'entry' DESC
    LIMIT 1
    INTO ok, detail, hint;
END
$$;
COMMENT ON FUNCTION capstan_private.check_bloat IS 'A row of health(). Private.';

CREATE FUNCTION capstan_private.check_schedules(OUT ok boolean, OUT detail text, OUT hint text)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT count(*) = 0,
           coalesce('overdue or failing: ' || capstan_private.some_names(array_agg(schedule ORDER BY schedule)),
                    'none is overdue or failing'),
           CASE WHEN count(*) > 0 THEN
               'See last_error in capstan.schedules, and the check background_worker.'
           END
    FROM capstan.schedules
    WHERE NOT paused AND (last_error IS NOT NULL OR next_fire_at < capstan.now() - interval '1 minute')
        AND capstan_private.reaches(queue)
    INTO ok, detail, hint;
END
$$;
COMMENT ON FUNCTION capstan_private.check_schedules IS 'A row of health(). Private.';

CREATE FUNCTION capstan_private.check_unattended_queues(OUT ok boolean, OUT detail text, OUT hint text)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT count(*) = 0,
           coalesce('work has waited for over a minute with no worker in '
                        || capstan_private.some_names(array_agg(DISTINCT queue ORDER BY queue)),
                    'no queue has work waiting without a worker'),
           CASE WHEN count(*) > 0 THEN 'Start a worker, or ask capstan.queue_explain why claims come back empty.' END
    FROM capstan.queue_stats_snapshot
    WHERE oldest_ready_age > interval '1 minute' AND processing = 0 AND capstan_private.reaches(queue)
        AND queue NOT IN (
            SELECT name FROM capstan.workers, unnest(queues) AS name WHERE state = 'alive' AND name IS NOT NULL
        )
        AND queue NOT IN (SELECT queue FROM capstan.queue WHERE paused_until > capstan.now())
    INTO ok, detail, hint;
END
$$;
COMMENT ON FUNCTION capstan_private.check_unattended_queues IS 'A row of health(). Private.';

CREATE FUNCTION capstan_private.check_dead_jobs(OUT ok boolean, OUT detail text, OUT hint text)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT count(*) = 0,
           coalesce(sum(dead) || ' dead jobs or workflows have piled up in '
                        || capstan_private.some_names(array_agg(queue ORDER BY dead DESC, queue)),
                    'no queue has 100 dead jobs or workflows'),
           CASE WHEN count(*) > 0 THEN
               'Ask capstan.queue_failures why they died, and redrive or purge them. For workflows, see '
               'capstan.workflow_list(''dead'').'
           END
    FROM (
        SELECT queue, sum(dead) AS dead FROM capstan.queue_stats_snapshot WHERE capstan_private.reaches(queue)
        GROUP BY queue HAVING sum(dead) >= 100
    ) AS pile
    INTO ok, detail, hint;
END
$$;
COMMENT ON FUNCTION capstan_private.check_dead_jobs IS 'A row of health(). Private.';

-- The column is NULL in nearly every row, but the planner knows that only after an ANALYZE.
CREATE FUNCTION capstan_private.check_ordered_partitions(OUT ok boolean, OUT detail text, OUT hint text)
LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    WITH holder AS MATERIALIZED (
        SELECT id, consumer_group, queue, workflow_id FROM capstan.entry WHERE holds_line IS NOT NULL
    ),
    named AS (
        SELECT row_number() OVER (ORDER BY id, consumer_group) AS position,
               concat(coalesce('workflow ' || to_json(workflow_id), 'job ' || id), ' in ', to_json(queue),
                      ' for group ' || to_json(nullif(consumer_group, ''))) AS name
        FROM holder
        WHERE queue IN (SELECT queue FROM capstan.queue WHERE ordered AND capstan_private.reaches(queue))
    )
    SELECT count(*) = 0,
           coalesce('dead and holding up a partition: '
                        || string_agg(name, ', ' ORDER BY position) FILTER (WHERE position <= 10)
                        || CASE WHEN count(*) > 10 THEN format(' and %s more', count(*) - 10) ELSE '' END,
                    'nothing dead holds up a partition'),
           CASE WHEN count(*) > 0 THEN
               'Run it again with capstan.queue_redrive or capstan.workflow_resume, or cancel it to let the rest go on.'
           END
    FROM named
    INTO ok, detail, hint;
END
$$;
COMMENT ON FUNCTION capstan_private.check_ordered_partitions IS 'A row of health(). Private.';

CREATE FUNCTION capstan_private.check_statistics(OUT ok boolean, OUT detail text, OUT hint text)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT fresh,
           coalesce('refreshed at ' || capstan_private.utc_text(refreshed_at), 'never refreshed'),
           CASE WHEN NOT fresh THEN
               'The gauges of metrics() are stale. See the check background_worker, or run '
               'capstan.refresh_queue_stats().'
           END
    FROM capstan.maintenance_status()
    LEFT JOIN capstan.stats_refresh ON true,
    LATERAL (SELECT coalesce(refreshed_at >= capstan.now() - interval '10 minutes', NOT in_use) AS fresh) AS verdict
    INTO ok, detail, hint;
END
$$;
COMMENT ON FUNCTION capstan_private.check_statistics IS 'A row of health(). Private.';

CREATE FUNCTION capstan_private.check_tables(OUT ok boolean, OUT detail text, OUT hint text)
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM capstan.verify_schema();
    -- Only an upgrade can have left something in place that would be refused.
    PERFORM FROM capstan.installed_trait WHERE kind NOT IN ('name', 'shape');
    IF FOUND THEN
        SELECT format('%s is not supported on %s. %s', trait, relation, reason), instead INTO detail, hint
        FROM capstan_private.trait, capstan_private.explain_refusal(kind)
        WHERE kind NOT IN ('name', 'shape');
    END IF;
    ok := NOT FOUND;
    detail := coalesce(detail, 'the tables and indexes are as the library expects');
EXCEPTION WHEN object_not_in_prerequisite_state THEN
    ok := false;
    GET STACKED DIAGNOSTICS detail = MESSAGE_TEXT, hint = PG_EXCEPTION_HINT;
END
$$;
COMMENT ON FUNCTION capstan_private.check_tables IS 'A row of health(). Private.';

CREATE FUNCTION capstan_private.check_hints(OUT ok boolean, OUT detail text, OUT hint text)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT NOT is_recent,
           coalesce('the audit has mended the hints for ' || hint_faults || ' rows, last at ' || capstan_private.utc_text(last_hint_fault_at),
                    'the audit has found nothing wrong'),
           CASE WHEN is_recent THEN 'No work was lost. Find out what changed the tables'' rows or files at that time.' END
    FROM capstan.maintenance_status(),
    LATERAL (SELECT coalesce(last_hint_fault_at > clock_timestamp() - interval '1 hour', false) AS is_recent) AS verdict
    INTO ok, detail, hint;
END
$$;
COMMENT ON FUNCTION capstan_private.check_hints IS 'A row of health(). Private.';

CREATE FUNCTION capstan_private.utc_text(instant timestamptz) RETURNS text
LANGUAGE sql STABLE
RETURN to_char(instant AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS "UTC"');
COMMENT ON FUNCTION capstan_private.utc_text IS 'An instant as text, whatever the session''s settings. Private.';

CREATE FUNCTION capstan_private.some_names(names text[]) RETURNS text
LANGUAGE sql STABLE STRICT
RETURN (SELECT string_agg(to_json(name)::text, ', ') FROM unnest(names[:10]) AS name)
    || CASE WHEN cardinality(names) > 10 THEN format(' and %s more', cardinality(names) - 10) ELSE '' END;
COMMENT ON FUNCTION capstan_private.some_names IS 'The first ten names, quoted, and how many are left out. Private.';

CREATE FUNCTION capstan_private.health_checks()
RETURNS TABLE (check_name text, ok boolean, detail text, hint text)
LANGUAGE sql ROWS 10 SET enable_seqscan = on AS $$
    SELECT 'background_worker', * FROM capstan_private.check_background_worker()
    UNION ALL SELECT 'preloaded', * FROM capstan_private.check_preloaded()
    UNION ALL SELECT 'vacuum_horizon', * FROM capstan_private.check_vacuum_horizon()
    UNION ALL SELECT 'bloat', * FROM capstan_private.check_bloat()
    UNION ALL SELECT 'schedules', * FROM capstan_private.check_schedules()
    UNION ALL SELECT 'unattended_queues', * FROM capstan_private.check_unattended_queues()
    UNION ALL SELECT 'statistics', * FROM capstan_private.check_statistics()
    UNION ALL SELECT 'ordered_partitions', * FROM capstan_private.check_ordered_partitions()
    UNION ALL SELECT 'tables', * FROM capstan_private.check_tables()
    UNION ALL SELECT 'hints', * FROM capstan_private.check_hints()
    UNION ALL SELECT 'hint_memory', * FROM capstan_private.check_hint_memory()
    UNION ALL SELECT 'dead_jobs', * FROM capstan_private.check_dead_jobs()
    UNION ALL SELECT 'handlers', * FROM capstan_private.check_handlers()
    UNION ALL SELECT 'sql_workers', * FROM capstan_private.check_sql_workers()
$$;
COMMENT ON FUNCTION capstan_private.health_checks IS 'The rows of health(). Private.';

CREATE FUNCTION capstan.health()
RETURNS TABLE (check_name text, ok boolean, detail text, hint text)
AS 'MODULE_PATHNAME', 'capstan_health' LANGUAGE C ROWS 10;
COMMENT ON FUNCTION capstan.health IS
    'Checks the background worker, what holds back vacuum, bloat, schedules, queues without workers, dead jobs that '
    'pile up or hold a line, the age of the statistics, the tables, the hints and their memory, handlers, and SQL workers. Each row says what was found and, where something can be done, what.';

INSERT INTO capstan.access_rule VALUES ('health', 'monitor');
