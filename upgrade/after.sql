-- What every upgrade does once today's functions and views exist: it looks after users' own objects and grants.

CREATE VIEW capstan_script.users_dependency AS
SELECT * FROM pg_depend AS d
WHERE d.deptype = 'n' AND NOT EXISTS (
    SELECT FROM pg_depend AS member
    WHERE member.deptype = 'e' AND member.refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_capstan')
        AND (member.classid, member.objid) IN (
            (d.classid, d.objid),
            ('pg_class'::regclass, (SELECT ev_class FROM pg_rewrite WHERE (tableoid, oid) = (d.classid, d.objid)))
        )
);

-- A user's object keeps calling the function that it was made with, so that one becomes a call of its successor.
-- It leaves the extension, or a dump would lack it. The background worker drops it once nothing depends on it.
CREATE PROCEDURE capstan_script.keep_as_forwarder(earlier pg_proc, successor pg_proc) LANGUAGE plpgsql AS $$
DECLARE
    parameters text;
    arguments text;
    results text;
    grantee regrole;
BEGIN
    -- The successor's defaults, since a call that leaves an argument out must mean what it does there.
    SELECT string_agg(format('%s %I %s', CASE mode WHEN 'o' THEN 'OUT' END, name, type_id::regtype)
                      || coalesce(' DEFAULT ' || CASE mode WHEN 'i' THEN pg_get_function_arg_default(successor.oid, n::integer) END, ''),
                      ', ' ORDER BY n) FILTER (WHERE mode <> 't'),
           string_agg('$' || n, ', ' ORDER BY n) FILTER (WHERE mode = 'i'),
           string_agg(quote_ident(name), ', ' ORDER BY n) FILTER (WHERE mode <> 'i')
    INTO parameters, arguments, results
    FROM (
        SELECT name, type_id, coalesce(mode, 'i'), n
        FROM unnest(earlier.proargnames, coalesce(earlier.proallargtypes, earlier.proargtypes::oid[]), earlier.proargmodes)
            WITH ORDINALITY AS p (name, type_id, mode, n)
    ) AS p (name, type_id, mode, n);

    IF to_regnamespace('capstan_superseded') IS NULL THEN
        CALL capstan_script.execute_as_outsider('CREATE SCHEMA capstan_superseded; GRANT USAGE ON SCHEMA capstan_superseded TO PUBLIC');
        COMMENT ON SCHEMA capstan_superseded IS 'Earlier forms of pg_capstan''s functions that your own objects call.';
    END IF;
    EXECUTE format('ALTER FUNCTION %s SET SCHEMA capstan_superseded', earlier.oid::regprocedure);
    EXECUTE format('ALTER EXTENSION pg_capstan DROP FUNCTION %s', earlier.oid::regprocedure);
    -- Anyone may call it, because the successor checks the caller.
    CALL capstan_script.execute_as_outsider(format(
        'CREATE OR REPLACE FUNCTION capstan_superseded.%I(%s) RETURNS %s LANGUAGE sql %s COST %s BEGIN ATOMIC %s; END;'
        'ALTER FUNCTION %7$s DEPENDS ON EXTENSION pg_capstan; GRANT EXECUTE ON FUNCTION %7$s TO PUBLIC',
        earlier.proname, parameters, pg_get_function_result(earlier.oid),
        CASE earlier.provolatile WHEN 'i' THEN 'IMMUTABLE' WHEN 's' THEN 'STABLE' END, successor.procost,
        format('SELECT %s FROM %s(%s)', coalesce(results, '*'), successor.oid::regproc, arguments),
        earlier.oid::regprocedure));
    FOR grantee IN SELECT a.grantee FROM aclexplode(earlier.proacl) AS a WHERE a.grantee NOT IN (0, earlier.proowner) LOOP
        CALL capstan_script.execute_as_outsider(
            format('REVOKE ALL ON FUNCTION %s FROM %s CASCADE', earlier.oid::regprocedure, grantee));
    END LOOP;
END
$$;

DO $$
DECLARE
    needed record;
BEGIN
    FOR needed IN
        SELECT DISTINCT ON (s.id) s.signature, earlier, successor, pg_describe_object(d.classid, d.objid, 0) AS dependent
        FROM capstan_script.superseded AS s
        JOIN capstan_script.users_dependency AS d
            ON (d.refclassid, d.refobjid) = (CASE s.kind WHEN 'VIEW' THEN 'pg_class' ELSE 'pg_proc' END::regclass, s.id)
        LEFT JOIN pg_proc AS earlier ON s.kind = 'ROUTINE' AND earlier.oid = s.id
        LEFT JOIN pg_proc AS successor
            ON successor.proname = earlier.proname AND successor.pronamespace = 'capstan'::regnamespace
    LOOP
        IF (needed.successor).oid IS NULL THEN
            RAISE dependent_objects_still_exist USING
                MESSAGE = format('%s uses %s, which is private and has been removed', needed.dependent, needed.signature),
                HINT = 'Drop that object, or make it use the documented API.';
        END IF;
        CALL capstan_script.keep_as_forwarder(needed.earlier, needed.successor);
    END LOOP;
    CALL capstan_private.drop_unused_forwarders();
END
$$;

-- A BEGIN ATOMIC function has its * expanded when it is made. If it returns one of our row types and that has grown,
-- its last statement is now too narrow, and gets NULLs for the new columns.
DO $$
DECLARE
    narrow record;
    wider text;
BEGIN
    SET LOCAL check_function_bodies = on;
    FOR narrow IN
        SELECT p.oid, pg_get_function_sqlbody(p.oid) AS body, added.nulls
        FROM capstan_script.earlier_row_type AS t
        JOIN pg_proc AS p ON p.prorettype = t.type_id AND p.prosqlbody IS NOT NULL,
        LATERAL (SELECT string_agg('NULL::' || atttypid::regtype, ', ' ORDER BY attnum) FROM pg_attribute
                 WHERE attrelid = t.relation AND attnum > t.columns) AS added (nulls)
        WHERE added.nulls IS NOT NULL
    LOOP
        BEGIN
            PERFORM fmgr_sql_validator(narrow.oid);
        EXCEPTION WHEN invalid_function_definition THEN
            wider := regexp_replace(narrow.body, '^(BEGIN ATOMIC(?:.*;\n)?)(.*);\nEND$',
                                    '\1 WITH earlier AS (\2) SELECT *, ' || narrow.nulls || ' FROM earlier; END');
            CALL capstan_script.execute_as_outsider(replace(pg_get_functiondef(narrow.oid), narrow.body, wider));
            RAISE WARNING USING MESSAGE = format('function %s returns NULL in the new columns of its result', narrow.oid::regprocedure),
                HINT = 'Create it again to have them filled.';
        END;
    END LOOP;
    SET LOCAL check_function_bodies = off;
END
$$;

-- Release 0.1.0 left no tombstones, so it cannot be told how a job ended that is missing by now.
INSERT INTO capstan.tombstone (id, lease_secret, cancelled, is_horizon, queue, consumer_group)
SELECT last_value, 0, false, true, '', '' FROM capstan.entry_id_seq
WHERE is_called AND 'capstan.tombstone'::regclass NOT IN (SELECT objid FROM capstan_script.earlier_member);

-- The background worker does this when it starts, but it may be turned off.
CREATE PROCEDURE capstan_script.wake_sleepers_with_mail()
AS 'MODULE_PATHNAME', 'capstan_wake_sleepers_with_mail' LANGUAGE C;
CALL capstan_script.wake_sleepers_with_mail();

-- The epilogue calls this once new objects have been closed.
CREATE PROCEDURE capstan_script.carry_over_grants() LANGUAGE plpgsql AS $$
DECLARE
    grantees oid[] := ARRAY(SELECT oid FROM pg_roles);
    statement text;
BEGIN
    FOR statement IN
        SELECT format('GRANT %s ON %s %s TO %s %s', a.privilege_type, successor.kind, successor.identity,
                      CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END,
                      CASE WHEN a.is_grantable THEN 'WITH GRANT OPTION' END)
        FROM capstan_script.superseded AS s
        JOIN capstan_private.securable AS successor ON successor.object = s.name COLLATE "default",
        aclexplode(s.acl) AS a
        WHERE a.grantee <> s.owner
    LOOP
        EXECUTE statement;
    END LOOP;
    CALL capstan_private.record_levels_of_0_1_0(grantees);
END
$$;
