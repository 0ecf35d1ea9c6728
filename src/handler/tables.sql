CREATE TABLE capstan.handler (
    queue text COLLATE "C" NOT NULL,
    consumer_group text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    function_schema text NOT NULL,
    function_name text NOT NULL,
    takes_payload boolean NOT NULL,
    concurrency integer NOT NULL,
    run_as text COLLATE "C" NOT NULL,
    role_id oid NOT NULL,
    PRIMARY KEY (queue, consumer_group, name)
);
COMMENT ON TABLE capstan.handler IS 'The functions that the server runs for jobs. Private.';
COMMENT ON COLUMN capstan.handler.queue IS 'As in the view handlers.';
COMMENT ON COLUMN capstan.handler.consumer_group IS 'Empty for a queue without groups.';
COMMENT ON COLUMN capstan.handler.name IS 'Empty for the handler of all other names.';
COMMENT ON COLUMN capstan.handler.function_schema IS 'The function is kept by name, since a dump would not keep its OID.';
COMMENT ON COLUMN capstan.handler.function_name IS 'The function''s name within its schema.';
COMMENT ON COLUMN capstan.handler.takes_payload IS 'Whether it has a jsonb argument.';
COMMENT ON COLUMN capstan.handler.concurrency IS 'As in the view handlers.';
COMMENT ON COLUMN capstan.handler.run_as IS 'The role''s name, by which another server finds it.';
COMMENT ON COLUMN capstan.handler.role_id IS 'The role on this server, or 0 if it is gone.';

CREATE OR REPLACE TRIGGER find_role BEFORE INSERT OR UPDATE OF run_as ON capstan.handler
FOR EACH ROW EXECUTE FUNCTION capstan_private.find_run_as_role();

SELECT pg_catalog.pg_extension_config_dump('capstan.handler', '');

