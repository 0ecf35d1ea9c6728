-- The settings of one partition: how they are stored, shown and changed.

CREATE TABLE capstan.partition_setting (
    queue text COLLATE "C" NOT NULL,
    partition_key text COLLATE "C" NOT NULL,
    concurrency integer,
    rate_limit integer,
    rate_period interval,
    weight integer,
    PRIMARY KEY (queue, partition_key)
);
-- These tell whether a queue has any setting of a kind, so that its claims look up only what they may find.
CREATE INDEX partition_setting_concurrency ON capstan.partition_setting (queue) WHERE concurrency IS NOT NULL;
CREATE INDEX partition_setting_rate_limit ON capstan.partition_setting (queue) WHERE rate_limit IS NOT NULL;
CREATE INDEX partition_setting_weight ON capstan.partition_setting (queue) WHERE weight IS NOT NULL;
COMMENT ON TABLE capstan.partition_setting IS 'Limits and weights of single partitions. Private.';
COMMENT ON COLUMN capstan.partition_setting.queue IS 'As in the view partitions.';
COMMENT ON COLUMN capstan.partition_setting.partition_key IS 'As in the view partitions.';
COMMENT ON COLUMN capstan.partition_setting.concurrency IS 'As in the view partitions.';
COMMENT ON COLUMN capstan.partition_setting.rate_limit IS 'As in the view partitions.';
COMMENT ON COLUMN capstan.partition_setting.rate_period IS 'As in the view partitions.';
COMMENT ON COLUMN capstan.partition_setting.weight IS 'As in the view partitions.';
SELECT pg_catalog.pg_extension_config_dump('capstan.partition_setting', '');

CREATE VIEW capstan.partitions AS
SELECT p.queue, p.partition_key, p.concurrency, p.rate_limit, p.rate_period, coalesce(p.weight, 1) AS weight
FROM capstan.partition_setting AS p
WHERE capstan_private.shows('partitions', p.queue);
COMMENT ON VIEW capstan.partitions IS 'Every partition that has a limit or a weight of its own.';
COMMENT ON COLUMN capstan.partitions.queue IS 'The queue''s name.';
COMMENT ON COLUMN capstan.partitions.partition_key IS 'The partition.';
COMMENT ON COLUMN capstan.partitions.concurrency IS 'The most valid leases in it. NULL leaves that to the queue''s partition_concurrency.';
COMMENT ON COLUMN capstan.partitions.rate_limit IS 'The most claims from it in any rate_period. NULL leaves that to the queue''s partition_rate_limit.';
COMMENT ON COLUMN capstan.partitions.rate_period IS 'The window of rate_limit.';
COMMENT ON COLUMN capstan.partitions.weight IS 'Its share of the claims on a fair queue, from 1 to 1,000,000.';

CREATE FUNCTION capstan.partition_configure(
    queue text,
    partition_key text,
    concurrency integer DEFAULT NULL,
    rate_limit integer DEFAULT NULL,
    rate_period interval DEFAULT NULL,
    weight integer DEFAULT NULL,
    reset text[] DEFAULT NULL
)
RETURNS capstan.partitions
AS 'MODULE_PATHNAME', 'capstan_partition_configure' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.partition_configure IS
    'Gives one partition limits in place of the queue''s partition limits, or a weight, and returns its settings. '
    'NULL leaves one alone, and reset removes those it names.';

INSERT INTO capstan.access_rule VALUES
    ('partitions', 'monitor'),
    ('partition_configure', 'admin');
