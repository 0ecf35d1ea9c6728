-- What has happened since the server started.

CREATE FUNCTION capstan_private.read_counters()
RETURNS TABLE (
    queue text, consumer_group text, kind text,
    enqueued bigint, claimed bigint, acked bigint, retried bigint, dead bigint, dropped bigint, forwarded bigint,
    expired bigint, lapsed bigint, failed bigint, cancelled bigint,
    waiting_seconds double precision, running_seconds double precision
)
AS 'MODULE_PATHNAME', 'capstan_read_counters' LANGUAGE C ROWS 10;
COMMENT ON FUNCTION capstan_private.read_counters IS 'The rows of queue_counters. Private.';

CREATE VIEW capstan.queue_counters AS
SELECT * FROM capstan_private.read_counters() WHERE capstan_private.shows('queue_counters', queue);
COMMENT ON VIEW capstan.queue_counters IS
    'What has been committed on this server since it started, per queue, group and kind. Leaves out prepared '
    'transactions.';
COMMENT ON COLUMN capstan.queue_counters.queue IS 'The queue.';
COMMENT ON COLUMN capstan.queue_counters.consumer_group IS 'The consumer group, or NULL in a queue without groups.';
COMMENT ON COLUMN capstan.queue_counters.kind IS 'job or workflow.';
COMMENT ON COLUMN capstan.queue_counters.enqueued IS 'Jobs enqueued, or workflows started.';
COMMENT ON COLUMN capstan.queue_counters.claimed IS 'Leases handed out.';
COMMENT ON COLUMN capstan.queue_counters.acked IS 'Jobs acked, or workflows that succeeded.';
COMMENT ON COLUMN capstan.queue_counters.retried IS 'Attempts given back to be tried again.';
COMMENT ON COLUMN capstan.queue_counters.dead IS 'Jobs or workflows that ended dead.';
COMMENT ON COLUMN capstan.queue_counters.dropped IS 'Exhausted jobs that were deleted.';
COMMENT ON COLUMN capstan.queue_counters.forwarded IS 'Exhausted jobs sent to the dead-letter queue.';
COMMENT ON COLUMN capstan.queue_counters.expired IS 'Jobs that expired, or workflows that timed out.';
COMMENT ON COLUMN capstan.queue_counters.lapsed IS 'Leases that ran out.';
COMMENT ON COLUMN capstan.queue_counters.failed IS 'Workflows that failed.';
COMMENT ON COLUMN capstan.queue_counters.cancelled IS 'Workflows that were cancelled.';
COMMENT ON COLUMN capstan.queue_counters.waiting_seconds IS 'Total time from falling due to being claimed.';
COMMENT ON COLUMN capstan.queue_counters.running_seconds IS 'Total time from being claimed to the end of the lease.';

CREATE FUNCTION capstan_private.read_histograms()
RETURNS TABLE (queue text, consumer_group text, kind text, phase text, up_to interval, count bigint)
AS 'MODULE_PATHNAME', 'capstan_read_histograms' LANGUAGE C ROWS 100;
COMMENT ON FUNCTION capstan_private.read_histograms IS 'The rows of queue_histograms. Private.';

CREATE VIEW capstan.queue_histograms AS
SELECT * FROM capstan_private.read_histograms() WHERE capstan_private.shows('queue_histograms', queue);
COMMENT ON VIEW capstan.queue_histograms IS
    'How long work has waited and run on this server since it started, one row per bucket.';
COMMENT ON COLUMN capstan.queue_histograms.queue IS 'The queue.';
COMMENT ON COLUMN capstan.queue_histograms.consumer_group IS 'The consumer group, or NULL in a queue without groups.';
COMMENT ON COLUMN capstan.queue_histograms.kind IS 'job or workflow.';
COMMENT ON COLUMN capstan.queue_histograms.phase IS
    'waiting (from falling due to being claimed) or running (from being claimed to the end of the lease).';
COMMENT ON COLUMN capstan.queue_histograms.up_to IS 'The longest time in this bucket, or NULL for the last bucket.';
COMMENT ON COLUMN capstan.queue_histograms.count IS 'Attempts that fell in this bucket and in no shorter one.';

-- A view's functions are checked against its reader.
INSERT INTO capstan.access_rule VALUES
    ('read_counters', 'monitor'),
    ('queue_counters', 'monitor'),
    ('read_histograms', 'monitor'),
    ('queue_histograms', 'monitor');
