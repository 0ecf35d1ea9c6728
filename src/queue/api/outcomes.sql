CREATE FUNCTION capstan.queue_result(id bigint, wait interval DEFAULT NULL, consumer_group text DEFAULT NULL)
RETURNS TABLE (state text, result jsonb, error text)
AS 'MODULE_PATHNAME', 'capstan_queue_result' LANGUAGE C ROWS 1;
COMMENT ON FUNCTION capstan.queue_result IS
    'How a job stands, even after it has been deleted: pending, processing, done, dead, cancelled or unknown. With '
    'wait, blocks until it has ended or the time is up.';

CREATE FUNCTION capstan.queue_attempts(id bigint, consumer_group text DEFAULT NULL)
RETURNS TABLE (attempt integer, worker text, started_at timestamptz, finished_at timestamptz, outcome text, error text)
AS 'MODULE_PATHNAME', 'capstan_queue_attempts' LANGUAGE C ROWS 3;
COMMENT ON FUNCTION capstan.queue_attempts IS
    'A job''s attempts, oldest first. The outcome is running, succeeded, retried, failed, lapsed, timed_out, released, '
    'cancelled or expired.';

CREATE FUNCTION capstan.queue_lost_leases(leases uuid[])
RETURNS TABLE (lease uuid, reason text)
AS 'MODULE_PATHNAME', 'capstan_queue_lost_leases' LANGUAGE C ROWS 1;
COMMENT ON FUNCTION capstan.queue_lost_leases IS
    'Those of the leases that are no longer valid, and why: cancelled, lapsed, timed_out or finished. Changes nothing.';

INSERT INTO capstan.access_rule VALUES
    ('queue_result', 'reader'),
    ('queue_attempts', 'reader'),
    ('queue_lost_leases', 'worker');
