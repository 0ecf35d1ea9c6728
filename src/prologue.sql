\echo Use "CREATE EXTENSION pg_capstan" to load this file. \quit

-- The library reads its tables' pages itself.
SET LOCAL default_table_access_method = heap;
-- Nothing that was in the schema beforehand may be picked up by name.
SET LOCAL search_path = pg_catalog, pg_temp;

-- Whoever owns the schema, or can create in it, could swap in objects that would then run as the extension's owner.
DO $$
DECLARE
    creator text;
BEGIN
    IF NOT (SELECT r.rolsuper FROM pg_catalog.pg_namespace AS n JOIN pg_catalog.pg_roles AS r ON r.oid = n.nspowner
            WHERE n.nspname = 'capstan') THEN
        RAISE insufficient_privilege USING MESSAGE = 'schema "capstan" is not owned by a superuser',
            HINT = 'Drop the schema, or change its owner.';
    END IF;
    FOR creator IN
        SELECT CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::pg_catalog.regrole::text END
        FROM pg_catalog.pg_namespace AS n, pg_catalog.aclexplode(n.nspacl) AS a
        WHERE n.nspname = 'capstan' AND a.grantee <> n.nspowner AND a.privilege_type = 'CREATE'
    LOOP
        EXECUTE 'REVOKE CREATE ON SCHEMA capstan FROM ' || creator;
    END LOOP;
END
$$;

