CREATE FUNCTION capstan.metrics()
RETURNS text
AS 'MODULE_PATHNAME', 'capstan_metrics' LANGUAGE C;
COMMENT ON FUNCTION capstan.metrics IS
    'Returns the snapshot, the counters, the histograms and the health checks in Prometheus'' text format, at a '
    'cost that does not depend on the number of jobs.';

INSERT INTO capstan.access_rule VALUES ('metrics', 'monitor');
