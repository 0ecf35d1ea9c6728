-- Filled by the install script, so a dump leaves it out.
CREATE TABLE capstan.access_rule (
    object text PRIMARY KEY,
    level text NOT NULL CHECK (level IN ('any', 'reader', 'monitor', 'viewer', 'producer', 'worker', 'admin'))
);
COMMENT ON TABLE capstan.access_rule IS 'The lowest level that may use each public function and view. Private.';
COMMENT ON COLUMN capstan.access_rule.object IS 'The function''s or view''s name.';
COMMENT ON COLUMN capstan.access_rule.level IS 'The level; any means every one, and reader means viewer or producer.';

-- Privileges decide what a role can call. This says which level they stand for, and for which queues.
-- Rows are replaced and never updated, so that a subscriber finds its own role_id for each.
CREATE TABLE capstan.access_grant (
    role_name text COLLATE "C" NOT NULL,
    level text COLLATE "C" NOT NULL,
    role_id oid,
    queues text[] COLLATE "C" NOT NULL,
    PRIMARY KEY (role_name, level)
);
COMMENT ON TABLE capstan.access_grant IS 'The levels that roles were given. Private.';
COMMENT ON COLUMN capstan.access_grant.role_name IS 'The role''s name when grants last changed, by which another server finds it.';
COMMENT ON COLUMN capstan.access_grant.level IS 'The level.';
COMMENT ON COLUMN capstan.access_grant.role_id IS 'The role on this server, or NULL if it had none of that name.';
COMMENT ON COLUMN capstan.access_grant.queues IS 'The patterns, sorted. All queues are {*} and nothing besides.';
-- pg_dump appends this to its SELECT. No trigger hears of a role being renamed or dropped, so the names are read then.
SELECT pg_catalog.pg_extension_config_dump('capstan.access_grant',
    'WHERE false UNION ALL SELECT r.rolname::text, g.level, g.role_id, g.queues '
    'FROM capstan.access_grant AS g JOIN pg_catalog.pg_roles AS r ON r.oid = g.role_id');

