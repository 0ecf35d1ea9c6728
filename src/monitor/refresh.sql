-- Not an upsert, whose trigger would run for every row and not just the new ones.
CREATE FUNCTION capstan_private.store_stats(live capstan.stats_snapshot[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET enable_nestloop = off AS $$
BEGIN
    DELETE FROM capstan.stats_snapshot AS kept
    WHERE NOT EXISTS (
        SELECT FROM unnest(live) AS fresh
        WHERE (fresh.queue, fresh.consumer_group, fresh.kind) = (kept.queue, kept.consumer_group, kept.kind)
    );
    MERGE INTO capstan.stats_snapshot AS kept USING unnest(live) AS fresh
    ON (fresh.queue, fresh.consumer_group, fresh.kind) = (kept.queue, kept.consumer_group, kept.kind)
    WHEN NOT MATCHED THEN INSERT VALUES (fresh.*)
    WHEN MATCHED AND ROW (fresh.*) IS DISTINCT FROM ROW (kept.*) THEN UPDATE
    SET (ready, delayed, processing, lapsed, expired, dead, done, oldest_ready_age) =
        (fresh.ready, fresh.delayed, fresh.processing, fresh.lapsed, fresh.expired, fresh.dead, fresh.done,
         fresh.oldest_ready_age);
END
$$;
COMMENT ON FUNCTION capstan_private.store_stats IS 'Makes these the rows of queue_stats_snapshot. Private.';

CREATE FUNCTION capstan.refresh_queue_stats()
RETURNS timestamptz
LANGUAGE sql COST 10000 SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    -- This row's lock makes refreshes take turns, and stands in the way of no reader and no vacuum.
    INSERT INTO capstan.stats_refresh (refreshed_at) VALUES (capstan.now())
    ON CONFLICT (only_row) DO UPDATE SET refreshed_at = capstan.now();

    SELECT capstan_private.store_stats(ARRAY(
        SELECT (ready, delayed, processing, lapsed, expired, dead, done, oldest_ready_age,
                queue, coalesce(consumer_group, ''), kind)::capstan.stats_snapshot
        FROM capstan.queue_stats
    ));

    SELECT refreshed_at FROM capstan.stats_refresh;
$$;
COMMENT ON FUNCTION capstan.refresh_queue_stats IS
    'Copies queue_stats into queue_stats_snapshot, and returns the time. The background worker calls it every '
    'capstan.stats_interval.';

INSERT INTO capstan.access_rule VALUES ('refresh_queue_stats', 'admin');
