-- A role_id of 0 says that the role was dropped. Another of the same name must not inherit its code.
CREATE FUNCTION capstan_private.find_run_as_role() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NEW.role_id <> 0 THEN
        NEW.role_id := coalesce((SELECT oid FROM pg_roles WHERE rolname = NEW.run_as), 0);
    END IF;
    RETURN NEW;
END
$$;
COMMENT ON FUNCTION capstan_private.find_run_as_role IS
    'Ties a handler or schedule to this server''s role of its name, since it may come from another server. Private.';

