CREATE SEQUENCE capstan.entry_id_seq;

-- One row per job and consumer group, and one per active workflow. src/queue/store/entry.hpp lists the same columns.
-- Fixed-width columns come first, to waste no padding. Only columns that are mostly NULL follow the payload, so that an
-- update within a page does not log it again. A setting that was copied at enqueue is NULL where it has its built-in default.
CREATE TABLE capstan.entry (
    id bigint NOT NULL,
    enqueued_at timestamptz NOT NULL,
    run_at timestamptz NOT NULL,
    claimed_at timestamptz,
    lease_expires_at timestamptz,
    lease_secret bigint,
    expires_at timestamptz,
    finished_at timestamptz,
    lapsed_at timestamptz,
    debounce_until timestamptz,
    claim_duration interval,
    lease_duration interval,
    backoff_base interval,
    backoff_max interval,
    dead_retention interval,
    done_retention interval,
    priority integer NOT NULL,
    attempts integer NOT NULL,
    max_attempts integer,
    state "char" NOT NULL,
    key_released boolean,
    consumer_group text COLLATE "C" NOT NULL,
    queue text COLLATE "C" NOT NULL,
    worker text COLLATE "C",
    -- Index keys, derived from the other columns in src/queue/store/places.cpp.
    place bytea NOT NULL,
    partition_place bytea,
    turn_place bytea,
    timer_place bytea,
    lapse_place bytea,
    key_place bytea,
    name text COLLATE "C",
    partition_key text COLLATE "C",
    dedup_key text COLLATE "C",
    workflow_id text COLLATE "C",
    app text COLLATE "C",
    app_version text COLLATE "C",
    last_error text,
    result jsonb,
    metadata jsonb,
    payload jsonb,
    replaced boolean,
    cancelled boolean,
    holds_line boolean,
    timeout interval,
    order_key text COLLATE "C",
    line_place bytea,
    batch text COLLATE "C",
    batch_id bigint,
    batch_place bytea,
    waiting boolean,
    has_dependents boolean,
    progress jsonb,
    attempt_log jsonb,
    PRIMARY KEY (id, consumer_group) WITH (deduplicate_items = off)
) WITH (
    -- Dead rows follow throughput, not size. Truncating takes a lock that would stall every claim.
    autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 10000, autovacuum_vacuum_cost_delay = 0,
    vacuum_index_cleanup = on, vacuum_truncate = false
);
CREATE INDEX entry_place ON capstan.entry (place) WITH (deduplicate_items = off);
CREATE INDEX entry_partition_place ON capstan.entry (partition_place) WHERE partition_place IS NOT NULL;
CREATE INDEX entry_turn_place ON capstan.entry (turn_place) WHERE turn_place IS NOT NULL;
CREATE INDEX entry_timer_place ON capstan.entry (timer_place) WHERE timer_place IS NOT NULL;
CREATE INDEX entry_lapse_place ON capstan.entry (lapse_place) WHERE lapse_place IS NOT NULL;
CREATE INDEX entry_key_place ON capstan.entry (key_place) WHERE key_place IS NOT NULL;
CREATE INDEX entry_line_place ON capstan.entry (line_place) WHERE line_place IS NOT NULL;
CREATE INDEX entry_batch_place ON capstan.entry (batch_place) WHERE batch_place IS NOT NULL;
CREATE INDEX entry_holds_line ON capstan.entry (id) WHERE holds_line IS NOT NULL;
COMMENT ON TABLE capstan.entry IS 'Jobs, and the queue entries of active workflows. Private.';

CREATE TABLE capstan.partition_pause (
    queue text COLLATE "C" NOT NULL,
    partition_key text COLLATE "C" NOT NULL,
    paused_until timestamptz NOT NULL,
    PRIMARY KEY (queue, partition_key)
);
COMMENT ON TABLE capstan.partition_pause IS 'Paused partitions. Private.';

CREATE TABLE capstan.key_hold (
    place bytea PRIMARY KEY,
    timer_place bytea NOT NULL,
    dedup_key text COLLATE "C" NOT NULL
);
CREATE INDEX key_hold_timer_place ON capstan.key_hold (timer_place);
COMMENT ON TABLE capstan.key_hold IS 'Deduplication keys held by dedup_for, even after their job has gone. Private.';

CREATE TABLE capstan.rate_ledger (
    place bytea PRIMARY KEY,
    timer_place bytea NOT NULL,
    claims integer NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 10000, vacuum_truncate = false);
CREATE INDEX rate_ledger_timer_place ON capstan.rate_ledger (timer_place);
COMMENT ON TABLE capstan.rate_ledger IS 'Recent claims under a rate limit. Private.';

CREATE TABLE capstan.dependency (
    parent bigint NOT NULL,
    child bigint NOT NULL,
    PRIMARY KEY (parent, child)
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 10000, vacuum_truncate = false);
CREATE INDEX dependency_by_child ON capstan.dependency (child, parent);
COMMENT ON TABLE capstan.dependency IS 'What waiting jobs still wait for. Private.';

CREATE TABLE capstan.job_review (
    id bigint NOT NULL,
    first_child bigint NOT NULL,
    last_child bigint NOT NULL,
    tries integer NOT NULL,
    cause "char" NOT NULL,
    place bytea PRIMARY KEY
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 10000, vacuum_truncate = false);
CREATE INDEX job_review_superseded ON capstan.job_review (id) WHERE cause = 's';
COMMENT ON TABLE capstan.job_review IS 'What a call could not do for a job at once, and left to a sweep. Private.';

CREATE TABLE capstan.tombstone (
    id bigint NOT NULL,
    lease_secret bigint NOT NULL,
    cancelled boolean NOT NULL,
    is_horizon boolean,
    queue text COLLATE "C" NOT NULL,
    consumer_group text COLLATE "C" NOT NULL,
    attempt_outcome text COLLATE "C",
    timer_place bytea,
    error text,
    void_from bigint,
    PRIMARY KEY (id, lease_secret)
) WITH (vacuum_truncate = false);
CREATE INDEX tombstone_timer_place ON capstan.tombstone (timer_place) WHERE timer_place IS NOT NULL;
CREATE INDEX tombstone_horizon ON capstan.tombstone (id) WHERE is_horizon IS NOT NULL;
CREATE INDEX tombstone_void ON capstan.tombstone (id) WHERE void_from IS NOT NULL;
COMMENT ON TABLE capstan.tombstone IS
    'Jobs that were deleted without having succeeded, or never committed, for a week. Private.';

CREATE TABLE capstan.id_checkpoint (
    only_row boolean PRIMARY KEY,
    id bigint NOT NULL
) WITH (vacuum_truncate = false);
COMMENT ON TABLE capstan.id_checkpoint IS 'How far the tombstones of rollbacks are complete. Private.';

CREATE TABLE capstan.batch (
    batch_id bigint NOT NULL,
    created_at timestamptz NOT NULL,
    total bigint NOT NULL,
    succeeded bigint NOT NULL,
    failed bigint NOT NULL,
    cancelled bigint NOT NULL,
    retention interval NOT NULL,
    sealed_at timestamptz,
    cancelled_at timestamptz,
    finished_at timestamptz,
    finish_job_id bigint,
    batch text COLLATE "C" PRIMARY KEY,
    finish_queue text COLLATE "C",
    finish_name text COLLATE "C",
    timer_place bytea,
    finish_payload jsonb NOT NULL,
    reach text[] COLLATE "C" NOT NULL
) WITH (fillfactor = 70, vacuum_truncate = false);
CREATE UNIQUE INDEX batch_by_id ON capstan.batch (batch_id);
CREATE INDEX batch_timer_place ON capstan.batch (timer_place) WHERE timer_place IS NOT NULL;
COMMENT ON TABLE capstan.batch IS 'Batches, with their counts but for what batch_change still holds. Private.';

CREATE TABLE capstan.batch_change (
    batch_id bigint NOT NULL,
    total bigint NOT NULL,
    succeeded bigint NOT NULL,
    failed bigint NOT NULL,
    cancelled bigint NOT NULL,
    place bytea PRIMARY KEY
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 10000, vacuum_truncate = false);
CREATE INDEX batch_change_by_batch ON capstan.batch_change (batch_id);
COMMENT ON TABLE capstan.batch_change IS 'Changes to the counts of batches, until a sweep adds them up. Private.';

SELECT pg_catalog.pg_extension_config_dump('capstan.job_review', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.tombstone', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.id_checkpoint', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.batch', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.batch_change', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.dependency', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.entry_id_seq', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.entry', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.partition_pause', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.key_hold', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.rate_ledger', '');

