-- Grants that arrive as plain privileges: in a dump, or from release 0.1.0, which recorded no levels.

CREATE FUNCTION capstan_private.before_grant() RETURNS event_trigger
AS 'MODULE_PATHNAME', 'capstan_before_grant' LANGUAGE C;
COMMENT ON FUNCTION capstan_private.before_grant IS
    'Lets a GRANT from an earlier release''s dump find the successor of the object that it names. Private.';

CREATE FUNCTION capstan_private.after_grant() RETURNS event_trigger
AS 'MODULE_PATHNAME', 'capstan_after_grant' LANGUAGE C;
COMMENT ON FUNCTION capstan_private.after_grant IS 'Records the level that a GRANT has completed. Private.';

-- Only the whole of a level counts, so that a grant made by hand is never widened.
CREATE PROCEDURE capstan_private.record_levels_of_0_1_0(grantees oid[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    api text[] := '{
        app_promote_version, app_register_version, app_rename, app_versions, cron_next, grant_access, health, jobs,
        maintenance_status, metrics, now, queue_ack, queue_ack_batch, queue_cancel, queue_claim, queue_configure,
        queue_counters, queue_debounce, queue_drop, queue_enqueue, queue_enqueue_batch, queue_explain, queue_fail,
        queue_find, queue_get, queue_heartbeat, queue_heartbeat_batch, queue_histograms, queue_leases, queue_pause,
        queue_peek, queue_purge, queue_read, queue_reclaim, queue_redrive, queue_release, queue_resume, queue_retry,
        queue_stats, queue_stats_snapshot, queue_subscribe, queue_unsubscribe, queue_update, queue_wait, queues,
        refresh_queue_stats, revoke_access, schedule_backfill, schedule_create, schedule_delete, schedule_pause,
        schedule_resume, schedule_tick, schedule_trigger, schedule_update, schedules, sweep_expired, verify_schema,
        worker_deregister, worker_describe, worker_heartbeat, worker_recover, worker_register, workers,
        workflow_abandon_wait, workflow_await, workflow_await_event, workflow_begin, workflow_cancel,
        workflow_check_step, workflow_claim, workflow_close_stream, workflow_complete, workflow_continue,
        workflow_debounce, workflow_delete, workflow_descendants, workflow_events, workflow_fail, workflow_fork,
        workflow_get_event, workflow_messages, workflow_patch, workflow_read_stream, workflow_record_step,
        workflow_recv, workflow_result, workflow_resume, workflow_retry, workflow_rewind, workflow_send,
        workflow_send_batch, workflow_set_attributes, workflow_set_delay, workflow_set_event, workflow_sleep,
        workflow_start, workflow_steps, workflow_streams, workflow_suspend, workflow_wait, workflow_write_stream,
        workflows
    }';
    unrecorded record;
BEGIN
    -- A confined role's rows come with the data. Any that were made here, before its mark arrived, are wrong.
    DELETE FROM capstan.access_grant
    WHERE role_id = ANY (grantees) AND role_id IN (
        TABLE capstan_private.confined_role EXCEPT SELECT role_id FROM capstan.access_grant WHERE queues <> '{*}');
    grantees := ARRAY(SELECT unnest(grantees) EXCEPT TABLE capstan_private.confined_role);
    IF grantees = '{}' THEN
        RETURN;
    END IF;

    FOR unrecorded IN
        WITH held AS MATERIALIZED (SELECT * FROM capstan_private.held_privilege WHERE role_id = ANY (grantees))
        SELECT h.role_id, needed.level
        FROM (SELECT role_id, array_agg(object) FROM held GROUP BY 1) AS h (role_id, objects)
        JOIN (
            SELECT p.level, array_agg(r.object)
            FROM capstan_private.level_part AS p JOIN capstan.access_rule AS r ON r.level = p.part
            WHERE r.object = ANY (api) AND p.level <> 'viewer' GROUP BY 1
        ) AS needed (level, objects) ON h.objects @> needed.objects
        EXCEPT
        SELECT g.role_id, p.part FROM capstan.access_grant AS g JOIN capstan_private.level_part AS p USING (level)
        WHERE (g.role_id, g.level) IN (SELECT role_id, level FROM held)
    LOOP
        -- The privileges do not say whether the levels that a higher one includes were given too.
        CONTINUE WHEN EXISTS (SELECT FROM capstan_private.held_level JOIN capstan_private.level_part USING (level)
                              WHERE role_id = unrecorded.role_id AND part = unrecorded.level);
        DELETE FROM capstan.access_grant WHERE role_id = unrecorded.role_id
            AND level IN (SELECT part FROM capstan_private.level_part WHERE level = unrecorded.level);
        CALL capstan_private.give_level(unrecorded.role_id, unrecorded.level, '{*}');
    END LOOP;
END
$$;
COMMENT ON PROCEDURE capstan_private.record_levels_of_0_1_0 IS
    'Gives each of these roles the levels of which it holds every privilege that release 0.1.0 had. Private.';

