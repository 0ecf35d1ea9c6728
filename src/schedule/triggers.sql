CREATE OR REPLACE TRIGGER find_role BEFORE INSERT OR UPDATE OF run_as ON capstan.schedule
FOR EACH ROW EXECUTE FUNCTION capstan_private.find_run_as_role();

