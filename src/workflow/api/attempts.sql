CREATE FUNCTION capstan.workflow_attempts(workflow_id text)
RETURNS TABLE (attempt integer, worker text, started_at timestamptz, finished_at timestamptz, outcome text, error jsonb)
AS 'MODULE_PATHNAME', 'capstan_workflow_attempts' LANGUAGE C ROWS 3;
COMMENT ON FUNCTION capstan.workflow_attempts IS
    'A workflow''s attempts, oldest first, as queue_attempts gives a job''s. Runs that ended by suspending are left out.';

INSERT INTO capstan.access_rule VALUES ('workflow_attempts', 'reader');
