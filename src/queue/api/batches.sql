CREATE FUNCTION capstan.batch_create(
    batch text,
    finish_queue text DEFAULT NULL,
    finish_name text DEFAULT NULL,
    finish_payload jsonb DEFAULT NULL,
    retention interval DEFAULT '7 days'
)
RETURNS text
AS 'MODULE_PATHNAME', 'capstan_batch_create' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.batch_create IS
    'Creates a batch and returns its name, or raises QC005. Once it is sealed and all its jobs have ended, one job goes '
    'to finish_queue, with the counts in its metadata. The batch is then kept for retention.';

CREATE FUNCTION capstan.batch_seal(batch text)
RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_batch_seal' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.batch_seal IS
    'Lets a batch finish. From now on jobs can be added only while one of its jobs is running. False if it was sealed '
    'already.';

CREATE FUNCTION capstan.batch_cancel(batch text)
RETURNS bigint
AS 'MODULE_PATHNAME', 'capstan_batch_cancel' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.batch_cancel IS
    'Seals a batch, and cancels and counts its pending and processing jobs. The finishing job is still enqueued.';

CREATE FUNCTION capstan.batch_delete(batch text)
RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_batch_delete' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.batch_delete IS
    'Deletes a finished batch before its retention is up, which frees its name. False if there is none.';

CREATE VIEW capstan.batches AS
SELECT b.batch, b.sealed_at IS NOT NULL AS sealed,
       n.total, n.total - n.succeeded - n.failed - n.cancelled AS unfinished, n.succeeded, n.failed, n.cancelled,
       b.created_at, b.sealed_at, b.finished_at, b.finish_queue, b.finish_job_id, b.cancelled_at
FROM capstan.batch AS b,
LATERAL (
    SELECT b.total + coalesce(sum(c.total), 0)::bigint, b.succeeded + coalesce(sum(c.succeeded), 0)::bigint,
           b.failed + coalesce(sum(c.failed), 0)::bigint, b.cancelled + coalesce(sum(c.cancelled), 0)::bigint
    FROM capstan.batch_change AS c
    WHERE c.batch_id = b.batch_id AND b.finished_at IS NULL
) AS n (total, succeeded, failed, cancelled)
WHERE capstan_private.shows('batches', (
    SELECT min(pattern) FROM unnest(b.reach) AS pattern WHERE capstan_private.shows('batches', pattern)
    HAVING count(*) = cardinality(b.reach)
));
COMMENT ON VIEW capstan.batches IS 'Every batch, with exact counts.';
COMMENT ON COLUMN capstan.batches.batch IS 'The batch''s name.';
COMMENT ON COLUMN capstan.batches.sealed IS 'Whether it has been sealed or cancelled.';
COMMENT ON COLUMN capstan.batches.total IS 'How many jobs were added, counting one for each consumer group.';
COMMENT ON COLUMN capstan.batches.unfinished IS 'How many of them are pending or processing.';
COMMENT ON COLUMN capstan.batches.succeeded IS 'How many were acked.';
COMMENT ON COLUMN capstan.batches.failed IS 'How many were exhausted or expired.';
COMMENT ON COLUMN capstan.batches.cancelled IS 'How many were cancelled, purged or replaced.';
COMMENT ON COLUMN capstan.batches.created_at IS 'When it was created.';
COMMENT ON COLUMN capstan.batches.sealed_at IS 'When it was sealed.';
COMMENT ON COLUMN capstan.batches.finished_at IS 'When it was found to be complete. Its counts are final from then on.';
COMMENT ON COLUMN capstan.batches.finish_queue IS 'Where its finishing job goes.';
COMMENT ON COLUMN capstan.batches.finish_job_id IS 'That job, once it has been enqueued.';
COMMENT ON COLUMN capstan.batches.cancelled_at IS 'When batch_cancel was called.';

INSERT INTO capstan.access_rule VALUES
    ('batch_create', 'producer'),
    ('batch_seal', 'producer'),
    ('batch_cancel', 'worker'),
    ('batch_delete', 'admin'),
    ('batches', 'monitor');
