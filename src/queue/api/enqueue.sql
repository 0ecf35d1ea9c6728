CREATE FUNCTION capstan.queue_enqueue(
    queue text,
    payload jsonb,
    priority integer DEFAULT 0,
    delay interval DEFAULT NULL,
    run_at timestamptz DEFAULT NULL,
    expires_in interval DEFAULT NULL,
    max_attempts integer DEFAULT NULL,
    name text DEFAULT NULL,
    metadata jsonb DEFAULT NULL,
    partition_key text DEFAULT NULL,
    dedup_key text DEFAULT NULL,
    on_conflict text DEFAULT 'error',
    dedup_for interval DEFAULT NULL,
    lease_duration interval DEFAULT NULL,
    backoff_base interval DEFAULT NULL,
    timeout interval DEFAULT NULL,
    order_key text DEFAULT NULL,
    batch text DEFAULT NULL,
    depends_on bigint[] DEFAULT NULL
)
RETURNS bigint
AS 'MODULE_PATHNAME', 'capstan_queue_enqueue' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.queue_enqueue IS
    'Adds a job and returns its id. The queue needs no set-up. If dedup_key is held, on_conflict decides: error '
    '(QC003), keep or replace. With depends_on, it waits until those jobs have succeeded.';

CREATE FUNCTION capstan.queue_enqueue_batch(
    queue text,
    payloads jsonb[],
    priority integer DEFAULT 0,
    delay interval DEFAULT NULL,
    run_at timestamptz DEFAULT NULL,
    expires_in interval DEFAULT NULL,
    max_attempts integer DEFAULT NULL,
    name text DEFAULT NULL,
    metadata jsonb DEFAULT NULL,
    partition_keys text[] DEFAULT NULL,
    dedup_keys text[] DEFAULT NULL,
    on_conflict text DEFAULT 'error',
    dedup_for interval DEFAULT NULL,
    lease_duration interval DEFAULT NULL,
    backoff_base interval DEFAULT NULL,
    timeout interval DEFAULT NULL,
    order_keys text[] DEFAULT NULL,
    batch text DEFAULT NULL,
    depends_on bigint[] DEFAULT NULL
)
RETURNS SETOF bigint
AS 'MODULE_PATHNAME', 'capstan_queue_enqueue_batch' LANGUAGE C COST 10000 ROWS 100;
COMMENT ON FUNCTION capstan.queue_enqueue_batch IS
    'Adds a job for each payload, all or nothing, and returns their ids in the same order.';

CREATE FUNCTION capstan.queue_debounce(
    queue text,
    dedup_key text,
    payload jsonb,
    period interval,
    max_wait interval DEFAULT NULL,
    priority integer DEFAULT 0,
    expires_in interval DEFAULT NULL,
    max_attempts integer DEFAULT NULL,
    name text DEFAULT NULL,
    metadata jsonb DEFAULT NULL,
    partition_key text DEFAULT NULL,
    lease_duration interval DEFAULT NULL,
    backoff_base interval DEFAULT NULL,
    timeout interval DEFAULT NULL,
    order_key text DEFAULT NULL
)
RETURNS bigint
AS 'MODULE_PATHNAME', 'capstan_queue_debounce' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.queue_debounce IS
    'Adds a job that is due after period, or gives the one that is waiting this payload and these options and '
    'puts it off again, to no later than max_wait after the first call. Returns its id.';

CREATE FUNCTION capstan.topic_publish(
    topic text,
    payload jsonb,
    priority integer DEFAULT 0,
    delay interval DEFAULT NULL,
    run_at timestamptz DEFAULT NULL,
    expires_in interval DEFAULT NULL,
    max_attempts integer DEFAULT NULL,
    name text DEFAULT NULL,
    metadata jsonb DEFAULT NULL,
    partition_key text DEFAULT NULL,
    dedup_key text DEFAULT NULL,
    on_conflict text DEFAULT 'error',
    dedup_for interval DEFAULT NULL,
    lease_duration interval DEFAULT NULL,
    backoff_base interval DEFAULT NULL,
    timeout interval DEFAULT NULL,
    order_key text DEFAULT NULL,
    batch text DEFAULT NULL,
    depends_on bigint[] DEFAULT NULL
)
RETURNS TABLE (queue text, id bigint)
AS 'MODULE_PATHNAME', 'capstan_topic_publish' LANGUAGE C COST 10000 ROWS 3;
COMMENT ON FUNCTION capstan.topic_publish IS
    'Adds one job to each queue that is bound to the topic, all or nothing, and returns them. The options are those of '
    'queue_enqueue, and the metadata gains the topic.';

CREATE FUNCTION capstan.queue_find(queue text, dedup_key text)
RETURNS bigint
AS 'MODULE_PATHNAME', 'capstan_queue_find' LANGUAGE C;
COMMENT ON FUNCTION capstan.queue_find IS
    'The id of the job that holds a deduplication key, or NULL.';

INSERT INTO capstan.access_rule VALUES
    ('queue_enqueue', 'producer'),
    ('queue_enqueue_batch', 'producer'),
    ('queue_debounce', 'producer'),
    ('topic_publish', 'producer'),
    ('queue_find', 'reader');

