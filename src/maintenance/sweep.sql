CREATE FUNCTION capstan.sweep_expired(queue text DEFAULT NULL, max_rows integer DEFAULT 10000)
RETURNS bigint
AS 'MODULE_PATHNAME', 'capstan_sweep_expired' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.sweep_expired IS
    'Applies expiry, deadlines and retention, and exhausts lapsed last attempts, as the background worker does. '
    'Without a queue it covers all, and also ends the leases of lapsed workers. It always finishes the batches '
    'that are complete. Returns how many rows it moved or deleted.';

INSERT INTO capstan.access_rule VALUES ('sweep_expired', 'worker');
