CREATE TABLE capstan.stats_snapshot (
    ready bigint NOT NULL,
    delayed bigint NOT NULL,
    processing bigint NOT NULL,
    lapsed bigint NOT NULL,
    expired bigint NOT NULL,
    dead bigint NOT NULL,
    done bigint NOT NULL,
    oldest_ready_age interval,
    queue text COLLATE "C",
    consumer_group text COLLATE "C",
    kind text,
    PRIMARY KEY (queue, consumer_group, kind)
) WITH (fillfactor = 50);
COMMENT ON TABLE capstan.stats_snapshot IS 'The rows of queue_stats_snapshot. Private.';

-- Apart from the counts, so that a refresh does not rewrite the rows of idle queues.
CREATE TABLE capstan.stats_refresh (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    refreshed_at timestamptz NOT NULL
);
COMMENT ON TABLE capstan.stats_refresh IS 'When queue_stats_snapshot was last refreshed. Private.';

CREATE TABLE capstan.history (
    starts_at timestamptz NOT NULL,
    enqueued bigint NOT NULL,
    acked bigint NOT NULL,
    retried bigint NOT NULL,
    dead bigint NOT NULL,
    failed bigint NOT NULL,
    depth bigint,
    seconds integer NOT NULL,
    is_workflow boolean NOT NULL,
    other_names boolean NOT NULL,
    queue text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    waiting bigint[] NOT NULL,
    running bigint[] NOT NULL,
    PRIMARY KEY (seconds, starts_at, queue, is_workflow, other_names, name)
) WITH (fillfactor = 70);
COMMENT ON TABLE capstan.history IS 'What queue_history sums up, at each resolution. Private.';

SELECT pg_catalog.pg_extension_config_dump('capstan.history', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.stats_snapshot', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.stats_refresh', '');
