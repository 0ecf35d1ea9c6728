-- What the private tables' columns hold.
COMMENT ON COLUMN capstan.stats_snapshot.queue IS 'As in the view queue_stats.';
COMMENT ON COLUMN capstan.stats_snapshot.kind IS 'As in the view queue_stats.';
COMMENT ON COLUMN capstan.stats_snapshot.ready IS 'As in the view queue_stats.';
COMMENT ON COLUMN capstan.stats_snapshot.delayed IS 'As in the view queue_stats.';
COMMENT ON COLUMN capstan.stats_snapshot.processing IS 'As in the view queue_stats.';
COMMENT ON COLUMN capstan.stats_snapshot.lapsed IS 'As in the view queue_stats.';
COMMENT ON COLUMN capstan.stats_snapshot.expired IS 'As in the view queue_stats.';
COMMENT ON COLUMN capstan.stats_snapshot.dead IS 'As in the view queue_stats.';
COMMENT ON COLUMN capstan.stats_snapshot.done IS 'As in the view queue_stats.';
COMMENT ON COLUMN capstan.stats_snapshot.oldest_ready_age IS 'As in the view queue_stats.';
COMMENT ON COLUMN capstan.stats_snapshot.consumer_group IS 'Empty for none.';

COMMENT ON COLUMN capstan.stats_refresh.only_row IS 'Always true, so that there is one row at most.';
COMMENT ON COLUMN capstan.stats_refresh.refreshed_at IS 'As in the view queue_stats_snapshot.';

COMMENT ON COLUMN capstan.history.starts_at IS 'When the bucket starts.';
COMMENT ON COLUMN capstan.history.seconds IS 'How long the bucket is.';
COMMENT ON COLUMN capstan.history.queue IS 'The queue, with all its groups.';
COMMENT ON COLUMN capstan.history.is_workflow IS 'Whether the row counts workflows or jobs.';
COMMENT ON COLUMN capstan.history.other_names IS 'Whether it counts the names that have no row of their own.';
COMMENT ON COLUMN capstan.history.name IS 'The name that it counts. Empty for none.';
COMMENT ON COLUMN capstan.history.enqueued IS 'As in queue_history.';
COMMENT ON COLUMN capstan.history.acked IS 'As in queue_history.';
COMMENT ON COLUMN capstan.history.retried IS 'As in queue_history.';
COMMENT ON COLUMN capstan.history.dead IS 'As in queue_history.';
COMMENT ON COLUMN capstan.history.failed IS 'As in queue_history.';
COMMENT ON COLUMN capstan.history.depth IS 'The queue''s latest depth, in its row for jobs without a name. NULL while it stays 0.';
COMMENT ON COLUMN capstan.history.waiting IS 'For each bucket of src/core/timings.cpp in use, 64 times its count plus its number.';
COMMENT ON COLUMN capstan.history.running IS 'As waiting.';
