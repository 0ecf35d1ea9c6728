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
