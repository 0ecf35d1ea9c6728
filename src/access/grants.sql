CREATE VIEW capstan.securable AS
SELECT 'ROUTINE' AS kind, p.proname::text AS object, 'EXECUTE' AS privilege,
       coalesce(p.proacl, pg_catalog.acldefault('f', p.proowner)) AS acl, p.proowner AS owner
FROM pg_catalog.pg_proc AS p
JOIN pg_catalog.pg_depend AS d ON (d.classid, d.objid, d.deptype) = (p.tableoid, p.oid, 'e')
WHERE p.pronamespace = 'capstan'::regnamespace
UNION ALL
SELECT 'TABLE', c.relname::text, 'SELECT', c.relacl, c.relowner
FROM pg_catalog.pg_class AS c
JOIN pg_catalog.pg_depend AS d ON (d.classid, d.objid, d.deptype) = (c.tableoid, c.oid, 'e')
WHERE c.relnamespace = 'capstan'::regnamespace AND c.relkind IN ('r', 'v', 'S');
COMMENT ON VIEW capstan.securable IS 'The extension''s objects that have privileges. Private.';
COMMENT ON COLUMN capstan.securable.kind IS 'The object''s kind, as GRANT spells it.';
COMMENT ON COLUMN capstan.securable.object IS 'The object''s name.';
COMMENT ON COLUMN capstan.securable.privilege IS 'The one privilege that a level can have on it.';
COMMENT ON COLUMN capstan.securable.acl IS 'Its current privileges.';
COMMENT ON COLUMN capstan.securable.owner IS 'Its owner.';

CREATE FUNCTION capstan.revoke_everything() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT DISTINCT format('REVOKE ALL ON %s capstan.%I FROM %s', s.kind, s.object,
                               CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END)
        FROM capstan.securable AS s, aclexplode(s.acl) AS a
        WHERE a.grantee <> s.owner
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
COMMENT ON FUNCTION capstan.revoke_everything IS 'Takes every privilege from everyone but the owner. Private.';

CREATE FUNCTION capstan.checked_role(role text) RETURNS oid
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    found_role oid := (SELECT oid FROM pg_roles WHERE rolname::text = role);
BEGIN
    IF role IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'role must not be null';
    ELSIF found_role IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('role "%s" does not exist', left(role, 100)),
            HINT = 'Give the name as pg_roles shows it, without quotes.';
    END IF;
    RETURN found_role;
END
$$;
COMMENT ON FUNCTION capstan.checked_role IS 'The role of that name, or an error. Private.';

CREATE FUNCTION capstan.grant_access(role text, level text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    grantee regrole := capstan.checked_role(role);
    levels text[] := CASE lower(btrim(level) COLLATE "C")
        WHEN 'monitor' THEN '{any,monitor}'
        WHEN 'producer' THEN '{any,producer}'
        WHEN 'worker' THEN '{any,producer,worker}'
        WHEN 'admin' THEN '{any,monitor,producer,worker,admin}'
    END;
    statement text;
BEGIN
    IF level IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'level must not be null';
    ELSIF levels IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('invalid value for level: "%s"', left(level, 100)),
            HINT = 'Use one of: monitor, producer, worker, admin.';
    END IF;

    -- Two grants on one object at once would fail with "tuple concurrently updated".
    LOCK TABLE capstan.access_rule IN SHARE ROW EXCLUSIVE MODE;
    EXECUTE format('GRANT USAGE ON SCHEMA capstan TO %s', grantee);
    FOR statement IN
        SELECT format('GRANT %s ON %s capstan.%I TO %s', s.privilege, s.kind, s.object, grantee)
        FROM capstan.securable AS s
        JOIN capstan.access_rule AS r ON r.object = s.object COLLATE "C"
        WHERE r.level = ANY (levels)
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
COMMENT ON FUNCTION capstan.grant_access IS
    'Lets a role use this database''s queues at a level: monitor, producer, worker or admin. Levels add up.';

CREATE FUNCTION capstan.revoke_access(role text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    grantee regrole := capstan.checked_role(role);
    statement text;
BEGIN
    LOCK TABLE capstan.access_rule IN SHARE ROW EXCLUSIVE MODE;
    FOR statement IN
        SELECT format('REVOKE ALL ON %s capstan.%I FROM %s', s.kind, s.object, grantee)
        FROM capstan.securable AS s
        WHERE s.owner <> grantee
    LOOP
        EXECUTE statement;
    END LOOP;
    IF grantee <> (SELECT nspowner FROM pg_namespace WHERE nspname = 'capstan') THEN
        EXECUTE format('REVOKE USAGE ON SCHEMA capstan FROM %s', grantee);
    END IF;
END
$$;
COMMENT ON FUNCTION capstan.revoke_access IS 'Takes every level from a role in this database.';

INSERT INTO capstan.access_rule VALUES ('grant_access', 'admin'), ('revoke_access', 'admin');

