-- Rows that the library did not write: by COPY, by logical replication or by hand. Its own writes fire no trigger.

CREATE FUNCTION capstan_private.note_outside_write() RETURNS trigger
AS 'MODULE_PATHNAME', 'capstan_note_outside_write' LANGUAGE C;
COMMENT ON FUNCTION capstan_private.note_outside_write IS 'Forgets the hints about a table. Private.';

CREATE FUNCTION capstan_private.note_outside_lease() RETURNS trigger
AS 'MODULE_PATHNAME', 'capstan_note_outside_lease' LANGUAGE C;
COMMENT ON FUNCTION capstan_private.note_outside_lease IS 'Forgets the counts of leases. Private.';

CREATE FUNCTION capstan_private.note_outside_checkpoint() RETURNS trigger
AS 'MODULE_PATHNAME', 'capstan_note_outside_checkpoint' LANGUAGE C;
COMMENT ON FUNCTION capstan_private.note_outside_checkpoint IS 'Puts in doubt the missing ids above it. Private.';

CREATE FUNCTION capstan_private.note_outside_setting() RETURNS trigger
AS 'MODULE_PATHNAME', 'capstan_note_outside_setting' LANGUAGE C;
COMMENT ON FUNCTION capstan_private.note_outside_setting IS 'Makes every session read the queue settings, or the grants, again. Private.';

CREATE FUNCTION capstan_private.note_outside_partition_setting() RETURNS trigger
AS 'MODULE_PATHNAME', 'capstan_note_outside_partition_setting' LANGUAGE C;
COMMENT ON FUNCTION capstan_private.note_outside_partition_setting IS
    'Makes claims look again at the partitions that were blocked. Private.';

CREATE FUNCTION capstan_private.ignore_replicated_row() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN CASE WHEN NOT pg_replication_origin_session_is_setup() THEN coalesce(NEW, OLD) END;
END
$$;
COMMENT ON FUNCTION capstan_private.ignore_replicated_row IS
    'Keeps a publisher''s rows out of a table that describes this database alone. Private.';

CREATE FUNCTION capstan_private.replace_same_key() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('DELETE FROM %s WHERE %s', TG_RELID::regclass,
                   (SELECT string_agg(format('%1$I = ($1).%1$I', key), ' AND ') FROM unnest(TG_ARGV) AS key))
    USING NEW;
    RETURN NEW;
END
$$;
COMMENT ON FUNCTION capstan_private.replace_same_key IS
    'Makes room for a restored or replicated row that this database may already have made for itself. Private.';

CREATE FUNCTION capstan_private.upsert_row() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('INSERT INTO %s SELECT ($1).* ON CONFLICT %s DO UPDATE SET (%s) = ROW (excluded.*)',
                   TG_RELID::regclass, TG_ARGV[0], TG_ARGV[1])
    USING NEW;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION capstan_private.upsert_row IS
    'Stores a restored or replicated row over one that the background worker has written, or is writing. Private.';

CREATE FUNCTION capstan_private.advance_sequence() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    sequence regclass := TG_ARGV[0];
    drawn bigint;
BEGIN
    IF TG_ARGV[1] = 'id' THEN drawn := NEW.id; ELSE drawn := NEW.ordinal; END IF;
    IF drawn > coalesce(pg_sequence_last_value(sequence), 0) THEN
        -- Tables are copied in parallel, in long transactions. The lock keeps the sequence from going back.
        PERFORM pg_advisory_lock('pg_sequence'::regclass::integer, sequence::integer);
        PERFORM setval(sequence, greatest(drawn, pg_sequence_last_value(sequence)));
        PERFORM pg_advisory_unlock('pg_sequence'::regclass::integer, sequence::integer);
    END IF;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION capstan_private.advance_sequence IS
    'Keeps a sequence ahead of the rows that logical replication brings, since it does not bring sequences. Private.';

CREATE FUNCTION capstan_private.refuse_edit() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE feature_not_supported USING MESSAGE = format('this %s of %s is not supported', TG_OP, TG_RELID::regclass),
        DETAIL = 'pg_capstan keeps index keys and other rows in step with it, and work would be stranded without them.',
        HINT = 'Use a function such as queue_update, queue_redrive, workflow_cancel or workflow_delete.';
END
$$;
COMMENT ON FUNCTION capstan_private.refuse_edit IS 'Refuses a change by hand that would strand work. Private.';

CREATE FUNCTION capstan_private.refuse_partial_truncate() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM capstan.workflow WHERE state = 'active')
        OR EXISTS (SELECT FROM capstan.entry WHERE workflow_id IS NOT NULL) THEN
        RAISE feature_not_supported USING
            MESSAGE = format('truncating %s would leave active workflows incomplete', TG_RELID::regclass),
            HINT = 'Use queue_purge or workflow_delete, or truncate entry and every workflow table in one statement.';
    END IF;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION capstan_private.refuse_partial_truncate IS
    'Refuses a TRUNCATE that takes only part of an active workflow. Private.';

DO $$
DECLARE
    replicating constant text := $when$pg_catalog.current_setting('session_replication_role') = 'replica'$when$;
    wanted record;
BEGIN
    FOR wanted IN
        WITH tables AS (
            SELECT r.*, r.name = 'entry' OR r.name LIKE 'workflow%' AS holds_work,
                   array_agg(quote_ident(attname) ORDER BY attnum) AS columns, bool_or(atttypid = 'bytea'::regtype) AS has_places,
                   (SELECT substring(pg_get_constraintdef(oid) FROM '\(.*\)') FROM pg_constraint
                    WHERE (conrelid, contype) = (r.id, 'p')) AS key,
                   -- Users' own values may be scrubbed, and attempts given back.
                   string_agg(quote_ident(attname), ', ' ORDER BY attnum) FILTER (
                       WHERE atttypid <> 'jsonb'::regtype AND attname NOT IN ('last_error', 'attempts', 'max_attempts')
                   ) AS kept_in_step
            FROM capstan_private.own_relation AS r JOIN pg_attribute ON attrelid = r.id AND attnum > 0
            WHERE r.kind = 'r'
            GROUP BY r.id, r.relation, r.name, r.kind, r.is_dumped
        )
        SELECT relation, trigger.* FROM tables,
        LATERAL (VALUES
            (has_places, 'outside_write', 'AFTER INSERT OR UPDATE OR DELETE', 'ROW', NULL, 'note_outside_write()'),
            (name = 'entry', 'outside_lease', 'AFTER INSERT OR UPDATE OR DELETE', 'ROW', NULL, 'note_outside_lease()'),
            (name = 'id_checkpoint', 'outside_write', 'AFTER INSERT OR UPDATE', 'ROW', NULL, 'note_outside_checkpoint()'),
            (name IN ('queue', 'access_grant'),
             'outside_write', 'AFTER INSERT OR UPDATE OR DELETE', 'ROW', NULL, 'note_outside_setting()'),
            (name IN ('partition_pause', 'partition_setting'),
             'outside_write', 'AFTER INSERT OR UPDATE OR DELETE', 'ROW', NULL, 'note_outside_partition_setting()'),
            (NOT is_dumped, 'stay_local', 'BEFORE INSERT OR UPDATE OR DELETE', 'ROW', replicating, 'ignore_replicated_row()'),
            (name = 'access_grant', 'make_room', 'BEFORE INSERT', 'ROW', NULL, 'replace_same_key(role_name, level)'),
            (name IN ('stats_refresh', 'stats_snapshot', 'history', 'id_checkpoint'), 'make_room', 'BEFORE INSERT', 'ROW',
             'pg_catalog.pg_trigger_depth() = 0', format('upsert_row(%L, %L)', key, array_to_string(columns, ', '))),
            (name IN ('entry', 'workflow', 'tombstone'),
             'advance_ids', 'AFTER INSERT', 'ROW', replicating, 'advance_sequence(''capstan.entry_id_seq'', id)'),
            (name = 'id_checkpoint',
             'advance_ids', 'AFTER INSERT OR UPDATE', 'ROW', replicating, 'advance_sequence(''capstan.entry_id_seq'', id)'),
            ('ordinal' = ANY (columns), 'advance_ordinals', 'AFTER INSERT OR UPDATE', 'ROW', replicating,
             'advance_sequence(''capstan.workflow_order_seq'', ordinal)'),
            (holds_work, 'refuse_update', 'BEFORE UPDATE OF ' || kept_in_step, 'ROW', 'NOT ' || replicating, 'refuse_edit()'),
            (holds_work, 'refuse_delete', 'BEFORE DELETE', 'ROW',
             concat(CASE name WHEN 'entry' THEN 'num_nonnulls(OLD.workflow_id, OLD.batch_id, OLD.waiting, OLD.has_dependents) > 0 AND '
                    END, 'NOT ', replicating), 'refuse_edit()'),
            (holds_work, 'refuse_truncate', 'AFTER TRUNCATE', 'STATEMENT', 'NOT ' || replicating, 'refuse_partial_truncate()')
        ) AS trigger (applies, name, events, unit, condition, action)
        WHERE applies
    LOOP
        EXECUTE format('CREATE OR REPLACE TRIGGER %I %s ON %s FOR EACH %s %s EXECUTE FUNCTION capstan_private.%s',
                       wanted.name, wanted.events, wanted.relation, wanted.unit, 'WHEN (' || wanted.condition || ')',
                       wanted.action);
    END LOOP;
END
$$;

