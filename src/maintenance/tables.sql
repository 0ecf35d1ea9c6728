-- Marks the database as in use, so that the launcher may start its worker without a call. It is left out of dumps on
-- purpose, and names the database so that a copy made from a template is not marked either.
CREATE TABLE capstan.activation (
    database oid PRIMARY KEY
);
COMMENT ON TABLE capstan.activation IS 'Says that this database is in use. Private.';

-- Applications' worker processes, as far as they register or an operator describes them.
CREATE TABLE capstan.worker (
    name text COLLATE "C" PRIMARY KEY,
    token uuid UNIQUE,
    registered_at timestamptz,
    last_seen timestamptz,
    lapses_at timestamptz, -- not indexed, so that a heartbeat touches no index
    timeout interval,
    queues text[],
    metadata jsonb,
    reach text[]
) WITH (fillfactor = 70);
COMMENT ON TABLE capstan.worker IS 'Registered and described workers. Private.';

SELECT pg_catalog.pg_extension_config_dump('capstan.worker', '');
