CREATE FUNCTION capstan.sweep_expired(queue text DEFAULT NULL, max_rows integer DEFAULT 10000)
RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'capstan_sweep_expired';
COMMENT ON FUNCTION capstan.sweep_expired IS
    'Does what the background worker does about expiry, lapsed leases, overdue workflows and retention, in one queue '
    'or in all, and then also about lapsed workers. Returns how many rows it moved or deleted.';

INSERT INTO capstan.access_rule VALUES ('sweep_expired', 'worker');
