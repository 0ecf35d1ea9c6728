CREATE VIEW capstan_private.securable AS
SELECT 'ROUTINE' AS kind, p.proname::text COLLATE "default" AS object, 'EXECUTE' AS privilege,
       coalesce(p.proacl, acldefault('f', p.proowner)) AS acl, p.proowner AS owner,
       p.oid AS id, format('%s.%I', p.pronamespace::regnamespace, p.proname) AS identity
FROM pg_proc AS p
JOIN pg_depend AS d ON (d.classid, d.objid, d.deptype) = (p.tableoid, p.oid, 'e')
WHERE p.pronamespace IN ('capstan'::regnamespace, 'capstan_private'::regnamespace)
UNION ALL
SELECT 'TABLE', c.relname::text COLLATE "default", 'SELECT', c.relacl, c.relowner,
       c.oid, format('%s.%I', c.relnamespace::regnamespace, c.relname)
FROM pg_class AS c
JOIN pg_depend AS d ON (d.classid, d.objid, d.deptype) = (c.tableoid, c.oid, 'e')
WHERE c.relnamespace IN ('capstan'::regnamespace, 'capstan_private'::regnamespace) AND c.relkind IN ('r', 'v', 'S');
COMMENT ON VIEW capstan_private.securable IS 'The extension''s objects that have privileges. Private.';

CREATE VIEW capstan_private.level_part (level, part) AS
SELECT level, unnest(parts)
FROM (VALUES ('monitor', '{any,monitor}'::text[]),
             ('producer', '{any,reader,producer}'),
             ('viewer', '{any,reader,monitor,viewer}'),
             ('worker', '{any,reader,producer,worker}'),
             ('admin', '{any,reader,monitor,viewer,producer,worker,admin}')) AS levels (level, parts);
COMMENT ON VIEW capstan_private.level_part IS 'Each level, with the levels of access_rule that it includes. Private.';

CREATE VIEW capstan_private.held_privilege AS
SELECT DISTINCT a.grantee AS role_id, s.object, r.level
FROM capstan_private.securable AS s JOIN capstan.access_rule AS r USING (object), aclexplode(s.acl) AS a
WHERE a.privilege_type = s.privilege AND a.grantee NOT IN (0, s.owner);
COMMENT ON VIEW capstan_private.held_privilege IS 'What of the API each role was granted itself. Private.';

-- DROP OWNED, DROP ROLE and a restore without privileges all leave rows behind, which must not count.
CREATE VIEW capstan_private.held_level AS
SELECT g.role_id, g.level COLLATE "default", g.queues FROM capstan.access_grant AS g
WHERE (g.role_id, g.level) IN (SELECT role_id, level FROM capstan_private.held_privilege);
COMMENT ON VIEW capstan_private.held_level IS 'The levels that roles were given and still have. Private.';

-- It is a privilege, and no row, so that a restore which brings privileges without rows opens no queue.
CREATE FUNCTION capstan_private.mark_of_confinement() RETURNS void LANGUAGE sql AS '';
COMMENT ON FUNCTION capstan_private.mark_of_confinement IS
    'Does nothing. EXECUTE on it marks a role that has a level for only some queues. Private.';

CREATE VIEW capstan_private.confined_role AS
SELECT a.grantee AS role_id FROM pg_proc AS p, aclexplode(p.proacl) AS a
WHERE p.proname = 'mark_of_confinement' AND p.pronamespace = 'capstan_private'::regnamespace AND a.grantee <> p.proowner;
COMMENT ON VIEW capstan_private.confined_role IS 'The roles that have a level for only some queues. Private.';

CREATE FUNCTION capstan_private.plan_shows(request internal) RETURNS internal
AS 'MODULE_PATHNAME', 'capstan_plan_shows' LANGUAGE C;
COMMENT ON FUNCTION capstan_private.plan_shows IS 'Turns a call of shows into a filter for the view''s reader. Private.';

-- A view has this as a term of a WHERE clause's AND, once for each relation that it shows columns of. The queue is a
-- column of that relation, or a subquery about its row. See src/pg/call/view_filter.hpp.
CREATE FUNCTION capstan_private.shows(view_name text, queue text) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE SUPPORT capstan_private.plan_shows AS $$
BEGIN
    RAISE 'the planner has left the filter of capstan.% in place', view_name;
END
$$;
COMMENT ON FUNCTION capstan_private.shows IS 'Whether the view''s reader may see this queue. Private.';

CREATE VIEW capstan.access_grants AS
SELECT r.rolname::text COLLATE "default" AS role, h.level, h.queues COLLATE "default" AS queues
FROM (TABLE capstan_private.held_level OFFSET 0) AS h JOIN pg_roles AS r ON r.oid = h.role_id
WHERE capstan_private.shows('access_grants', (
    SELECT min(pattern) FROM unnest(h.queues) AS pattern WHERE capstan_private.shows('access_grants', pattern)
    HAVING count(*) = cardinality(h.queues)
));
COMMENT ON VIEW capstan.access_grants IS
    'The levels that roles were given. An admin of some queues sees the grants that lie wholly within them.';
COMMENT ON COLUMN capstan.access_grants.role IS 'The role that was given the level. Its members inherit it.';
COMMENT ON COLUMN capstan.access_grants.level IS 'monitor, viewer, producer, worker or admin.';
COMMENT ON COLUMN capstan.access_grants.queues IS 'The patterns of its queues: {*} for all.';

INSERT INTO capstan.access_rule VALUES ('access_grants', 'admin');

