CREATE FUNCTION capstan_private.checked_role(role text) RETURNS oid
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    found_role oid := (SELECT oid FROM pg_roles WHERE rolname::text = role);
BEGIN
    IF found_role IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('role "%s" does not exist', left(role, 100)),
            HINT = 'Give the name as pg_roles shows it, without quotes.';
    END IF;
    RETURN found_role;
END
$$;
COMMENT ON FUNCTION capstan_private.checked_role IS 'The role of that name, or an error. Private.';

-- Every change starts here. It forgets what dropped roles have left, and brings the names of the others up to date.
CREATE PROCEDURE capstan_private.begin_changing_grants()
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    renamed capstan.access_grant[];
BEGIN
    -- Two grants on one object at once would fail with "tuple concurrently updated".
    LOCK TABLE capstan.access_rule IN SHARE ROW EXCLUSIVE MODE;
    DELETE FROM capstan.access_grant AS g WHERE NOT EXISTS (SELECT FROM pg_roles WHERE oid = g.role_id);
    WITH removed AS (DELETE FROM capstan.access_grant AS g WHERE role_name <> pg_get_userbyid(role_id) RETURNING g)
    SELECT array_agg(g) INTO renamed FROM removed;
    INSERT INTO capstan.access_grant (role_name, level, queues)
    SELECT pg_get_userbyid(role_id), level, queues FROM unnest(renamed);
END
$$;
COMMENT ON PROCEDURE capstan_private.begin_changing_grants IS 'Locks the grants, and tidies them. Private.';

CREATE PROCEDURE capstan_private.record_level(grantee regrole, given text, patterns text[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM capstan.access_grant WHERE role_id = grantee AND level = given;
    INSERT INTO capstan.access_grant (role_name, level, queues)
    SELECT pg_get_userbyid(grantee), given, capstan_private.tidy_patterns(patterns) WHERE patterns <> '{}';

    IF EXISTS (SELECT FROM capstan.access_grant WHERE role_id = grantee AND queues <> '{*}') THEN
        EXECUTE format('GRANT EXECUTE ON FUNCTION capstan_private.mark_of_confinement TO %s', grantee);
    ELSIF grantee IN (TABLE capstan_private.confined_role) THEN
        EXECUTE format('REVOKE ALL ON FUNCTION capstan_private.mark_of_confinement FROM %s', grantee);
    END IF;
END
$$;
COMMENT ON PROCEDURE capstan_private.record_level IS 'Sets the queues of a role''s level. With none, it has no row. Private.';

CREATE FUNCTION capstan_private.tidy_patterns(patterns text[]) RETURNS text[]
LANGUAGE sql IMMUTABLE
RETURN (SELECT CASE WHEN bool_or(btrim(pattern, '*') = '') THEN '{*}' ELSE array_agg(DISTINCT pattern COLLATE "C") END
        FROM unnest(patterns) AS pattern);
COMMENT ON FUNCTION capstan_private.tidy_patterns IS 'The patterns in order and once each, or just * if that is one. Private.';

CREATE FUNCTION capstan_private.covers(patterns text[], queue text) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN EXISTS (SELECT FROM unnest(patterns) AS pattern
               WHERE queue COLLATE "C" LIKE replace(regexp_replace(pattern COLLATE "C", E'[\\\\%_]', E'\\\\\\&', 'g'), '*', '%'));
COMMENT ON FUNCTION capstan_private.covers IS 'Whether one of the patterns names the queue, or all that another pattern does. Private.';

-- The row comes before the privileges, so that after_grant finds nothing to record.
CREATE PROCEDURE capstan_private.give_level(grantee regrole, given text, patterns text[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    statement text;
BEGIN
    CALL capstan_private.record_level(grantee, given, patterns);
    FOR statement IN
        SELECT format('GRANT %s ON %s %s TO %s', s.privilege, s.kind, string_agg(s.identity, ', '), grantee)
        FROM capstan_private.securable AS s JOIN capstan.access_rule AS r USING (object)
        WHERE r.level IN (SELECT part FROM capstan_private.level_part WHERE level = given)
        GROUP BY s.privilege, s.kind
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
COMMENT ON PROCEDURE capstan_private.give_level IS 'Records a level for these queues, and grants its privileges. Private.';

CREATE PROCEDURE capstan_private.take_everything(grantee regrole)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    statement text;
BEGIN
    DELETE FROM capstan.access_grant WHERE role_id = grantee;
    FOR statement IN
        SELECT format('REVOKE ALL ON %s %s FROM %s', s.kind, string_agg(s.identity, ', '), grantee)
        FROM capstan_private.securable AS s
        WHERE s.owner <> grantee
        GROUP BY s.kind
    LOOP
        EXECUTE statement;
    END LOOP;
    IF grantee <> (SELECT nspowner FROM pg_namespace WHERE nspname = 'capstan') THEN
        EXECUTE format('REVOKE USAGE ON SCHEMA capstan FROM %s', grantee);
    END IF;
END
$$;
COMMENT ON PROCEDURE capstan_private.take_everything IS 'Takes every level and privilege from a role. Private.';

CREATE PROCEDURE capstan_private.add_grant(role text, given text, patterns text[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    grantee regrole := capstan_private.checked_role(role);
    wider text;
BEGIN
    CALL capstan_private.begin_changing_grants();
    DELETE FROM capstan.access_grant
    WHERE role_id = grantee AND level NOT IN (SELECT level FROM capstan_private.held_level WHERE role_id = grantee);
    -- A restore of the schema alone has left privileges whose queues are unknown. They must not get these.
    IF grantee IN (TABLE capstan_private.confined_role) AND NOT EXISTS (SELECT FROM capstan.access_grant WHERE role_id = grantee) THEN
        CALL capstan_private.take_everything(grantee);
    END IF;

    SELECT level INTO wider FROM capstan.access_grant JOIN capstan_private.level_part USING (level)
    WHERE role_id = grantee AND part = given AND queues = '{*}' AND capstan_private.tidy_patterns(patterns) <> '{*}';
    IF FOUND THEN
        RAISE WARNING USING MESSAGE = format('role %s keeps the level %s for all queues', to_json(role), wider),
            HINT = 'Grants add up. To narrow one, revoke it and grant again in one transaction.';
    END IF;
    patterns := patterns || (SELECT queues FROM capstan.access_grant WHERE role_id = grantee AND level = given);
    EXECUTE format('GRANT USAGE ON SCHEMA capstan TO %s', grantee);
    CALL capstan_private.give_level(grantee, given, patterns);
END
$$;
COMMENT ON PROCEDURE capstan_private.add_grant IS 'Does the work of grant_access. Private.';

CREATE PROCEDURE capstan_private.remove_grant(role text, taken text, patterns text[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    grantee regrole := capstan_private.checked_role(role);
    held record;
    lost_levels text[] := '{}';
    statement text;
BEGIN
    CALL capstan_private.begin_changing_grants();
    IF taken IS NULL AND '*' = ANY (patterns) THEN
        CALL capstan_private.take_everything(grantee);
        RETURN;
    END IF;

    FOR held IN
        SELECT level, ARRAY(SELECT q FROM unnest(queues) AS q WHERE NOT capstan_private.covers(patterns, q)) AS kept
        FROM capstan.access_grant WHERE role_id = grantee AND level = coalesce(taken, level)
    LOOP
        IF EXISTS (SELECT FROM unnest(patterns) AS q WHERE capstan_private.covers(held.kept, q)) THEN
            RAISE invalid_parameter_value USING MESSAGE = 'queues cannot be taken out of a wider pattern',
                DETAIL = format('Role %s has the level %s for %s.', to_json(role), held.level, to_json(held.kept)),
                HINT = 'Revoke the wider pattern, and grant the queues that the role is to keep.';
        END IF;
        CALL capstan_private.record_level(grantee, held.level, held.kept);
        lost_levels := lost_levels || ARRAY(SELECT held.level WHERE held.kept = '{}');
    END LOOP;

    IF lost_levels <> '{}' AND NOT EXISTS (SELECT FROM capstan.access_grant WHERE role_id = grantee) THEN
        CALL capstan_private.take_everything(grantee);
        RETURN;
    END IF;
    FOR statement IN
        SELECT format('REVOKE ALL ON %s %s FROM %s', s.kind, string_agg(s.identity, ', '), grantee)
        FROM capstan_private.securable AS s JOIN capstan.access_rule AS r USING (object)
        WHERE s.owner <> grantee AND r.level IN (
            SELECT part FROM capstan_private.level_part WHERE level = ANY (lost_levels)
            EXCEPT
            SELECT part FROM capstan_private.level_part JOIN capstan.access_grant USING (level) WHERE role_id = grantee)
        GROUP BY s.kind
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
COMMENT ON PROCEDURE capstan_private.remove_grant IS 'Does the work of revoke_access. A NULL level is every one. Private.';

CREATE FUNCTION capstan.grant_access(role text, level text, queues text[] DEFAULT '[-1:-1]={NULL}') RETURNS void
AS 'MODULE_PATHNAME', 'capstan_grant_access' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.grant_access IS
    'Gives a role a level (monitor, viewer, producer, worker or admin) for some queues, or all. In their names, * '
    'stands for any text. Grants add up. It takes an admin of all queues.';

CREATE FUNCTION capstan.revoke_access(
    role text,
    level text DEFAULT rpad('all', 1025),
    queues text[] DEFAULT '[-1:-1]={NULL}'
) RETURNS void
AS 'MODULE_PATHNAME', 'capstan_revoke_access' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.revoke_access IS
    'Takes back all of a role''s grants in this database, or those of one level or some queues. It takes an admin of '
    'all queues.';

CREATE FUNCTION capstan.my_access() RETURNS TABLE (level text, queues text[])
AS 'MODULE_PATHNAME', 'capstan_my_access' LANGUAGE C ROWS 5;
COMMENT ON FUNCTION capstan.my_access IS
    'Each level that the current role has, inherited or included in a higher one, with the patterns of its queues: '
    '{*} for all.';

INSERT INTO capstan.access_rule VALUES ('grant_access', 'admin'), ('revoke_access', 'admin'), ('my_access', 'any');

CREATE FUNCTION capstan_private.find_granted_role() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    NEW.role_id := (SELECT oid FROM pg_roles WHERE rolname = NEW.role_name);
    RETURN NEW;
END
$$;
COMMENT ON FUNCTION capstan_private.find_granted_role IS
    'Ties a grant to this server''s role of its name, since it may come from another server. Private.';

CREATE OR REPLACE TRIGGER find_role BEFORE INSERT ON capstan.access_grant
FOR EACH ROW EXECUTE FUNCTION capstan_private.find_granted_role();

