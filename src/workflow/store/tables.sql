-- What a workflow remembers. While it is active, its lease, attempts and place in line are in capstan.entry.
-- tables.hpp lists the same columns, and table_comments.sql says what they hold.

CREATE SEQUENCE capstan.workflow_order_seq;

CREATE TABLE capstan.workflow (
    id bigint NOT NULL UNIQUE,
    created_at timestamptz NOT NULL,
    round integer NOT NULL,
    priority integer NOT NULL,
    max_attempts integer NOT NULL,
    suspended boolean NOT NULL,
    has_waited boolean NOT NULL,
    graceful_timeout boolean NOT NULL,
    cancel_delivered boolean NOT NULL,
    workflow_id text COLLATE "C" PRIMARY KEY,
    state text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    queue text COLLATE "C" NOT NULL,
    started_at timestamptz,
    timeout interval,
    deadline timestamptz,
    finished_at timestamptz,
    place bytea,
    cancel_reason text,
    app text COLLATE "C",
    app_version text COLLATE "C",
    partition_key text COLLATE "C",
    dedup_key text COLLATE "C",
    request_id text COLLATE "C",
    first_lease uuid,
    schedule text COLLATE "C",
    parent_id text COLLATE "C",
    parent bigint,
    parent_round integer,
    parent_step integer,
    forked_from text COLLATE "C",
    fork_source bigint,
    attempts integer,
    worker text COLLATE "C",
    attributes jsonb,
    metadata jsonb,
    input jsonb,
    output jsonb,
    error jsonb,
    order_key text COLLATE "C",
    claimed_at timestamptz,
    attempt_log jsonb,
    parent_topic text COLLATE "C"
) WITH (fillfactor = 85);

CREATE INDEX workflow_by_state ON capstan.workflow (state, created_at);
CREATE INDEX workflow_by_creation ON capstan.workflow (created_at);
CREATE INDEX workflow_by_place ON capstan.workflow (place) WHERE place IS NOT NULL;
CREATE INDEX workflow_by_parent ON capstan.workflow (parent_id, parent_round, parent_step) WHERE parent_id IS NOT NULL;
CREATE INDEX workflow_by_source ON capstan.workflow (forked_from) WHERE forked_from IS NOT NULL;
-- For workflow_list.
CREATE INDEX workflow_by_finish ON capstan.workflow (state, finished_at, id);
CREATE INDEX workflow_by_name ON capstan.workflow (name, state, finished_at, id);
CREATE INDEX workflow_by_queue ON capstan.workflow (queue, state, finished_at, id);
CREATE INDEX workflow_by_version ON capstan.workflow (app_version, state, finished_at, id) WHERE app_version IS NOT NULL;
CREATE INDEX workflow_by_schedule ON capstan.workflow (schedule, state, finished_at, id) WHERE schedule IS NOT NULL;
CREATE INDEX workflow_by_parent_and_finish ON capstan.workflow (parent_id, state, finished_at, id)
    WHERE parent_id IS NOT NULL;
CREATE INDEX workflow_by_attributes ON capstan.workflow USING gin (attributes jsonb_path_ops)
    WHERE attributes IS NOT NULL;

CREATE TABLE capstan.workflow_step (
    workflow bigint NOT NULL,
    ordinal bigint NOT NULL,
    finished_at timestamptz NOT NULL,
    step_id integer NOT NULL,
    step_name text NOT NULL,
    output jsonb,
    error jsonb,
    started_at timestamptz,
    status text,
    child_id text COLLATE "C",
    requested_name text,
    requested_id text,
    PRIMARY KEY (workflow, step_id)
);

CREATE TABLE capstan.workflow_open_wait (
    workflow bigint NOT NULL,
    started_at timestamptz NOT NULL,
    ends_at timestamptz NOT NULL,
    step_id integer NOT NULL,
    any_target boolean NOT NULL,
    step_name text NOT NULL,
    subject text COLLATE "C" NOT NULL,
    target_ids text[] NOT NULL,
    targets bigint[] NOT NULL,
    PRIMARY KEY (workflow, step_id)
);

CREATE INDEX workflow_open_wait_by_publisher ON capstan.workflow_open_wait ((target_ids[1] COLLATE "C"))
    WHERE step_name = 'capstan.await_event' AND ends_at < 'infinity';

CREATE TABLE capstan.workflow_watch (
    workflow bigint NOT NULL,
    signal bigint NOT NULL,
    queue text COLLATE "C" NOT NULL,
    PRIMARY KEY (workflow, signal)
);

CREATE INDEX workflow_watch_by_signal ON capstan.workflow_watch (signal);

CREATE TABLE capstan.workflow_wake (
    workflow bigint NOT NULL,
    place bytea PRIMARY KEY,
    settled bigint
);

CREATE TABLE capstan.workflow_message (
    workflow bigint NOT NULL,
    ordinal bigint NOT NULL,
    sent_at timestamptz NOT NULL,
    consumed_round integer NOT NULL,
    topic text COLLATE "C" NOT NULL,
    message jsonb NOT NULL,
    idempotency_key text COLLATE "C",
    consumed_step integer,
    consumed_at timestamptz,
    unread_place bytea,
    PRIMARY KEY (workflow, consumed_round, topic, ordinal)
);

CREATE INDEX workflow_message_unread ON capstan.workflow_message (unread_place) WHERE unread_place IS NOT NULL;
CREATE UNIQUE INDEX workflow_message_by_key ON capstan.workflow_message (workflow, idempotency_key)
    WHERE idempotency_key IS NOT NULL;

CREATE TABLE capstan.workflow_event (
    workflow bigint NOT NULL,
    ordinal bigint NOT NULL,
    set_at timestamptz NOT NULL,
    round integer NOT NULL,
    step_id integer NOT NULL,
    key text COLLATE "C" NOT NULL,
    value jsonb NOT NULL,
    PRIMARY KEY (workflow, key, ordinal)
);

CREATE TABLE capstan.workflow_stream_entry (
    workflow bigint NOT NULL,
    stream_offset bigint NOT NULL,
    written_at timestamptz NOT NULL,
    round integer NOT NULL,
    step_id integer NOT NULL,
    key text COLLATE "C" NOT NULL,
    value jsonb,
    writer bigint,
    replaces_from bigint,
    write_number integer,
    PRIMARY KEY (workflow, key, stream_offset)
);

CREATE INDEX workflow_stream_entry_by_step ON capstan.workflow_stream_entry
    (workflow, key, round, step_id, stream_offset);

CREATE TABLE capstan.app_release (
    ordinal bigint NOT NULL,
    registered_at timestamptz NOT NULL,
    promoted_at timestamptz,
    app text COLLATE "C" NOT NULL,
    app_version text COLLATE "C" NOT NULL,
    PRIMARY KEY (app, app_version)
);

CREATE INDEX app_release_by_recency ON capstan.app_release (app, ordinal);

COMMENT ON SEQUENCE capstan.workflow_order_seq IS 'Numbers steps, messages and events in the order written. Private.';
COMMENT ON TABLE capstan.workflow IS 'Workflows, active and settled. Private.';
COMMENT ON TABLE capstan.workflow_step IS 'Recorded steps. Private.';
COMMENT ON TABLE capstan.workflow_open_wait IS 'Waits that have not ended. An ended wait is a step. Private.';
COMMENT ON TABLE capstan.workflow_watch IS 'What suspended workflows have asked to be told of. Private.';
COMMENT ON TABLE capstan.workflow_wake IS 'Workflows whose waits the next claim is to look at again, and parents whose children a sweep is to. Private.';
COMMENT ON TABLE capstan.workflow_message IS 'Messages, read and unread. Private.';
COMMENT ON TABLE capstan.workflow_event IS 'Every value that an event has had. The last is current. Private.';
COMMENT ON TABLE capstan.workflow_stream_entry IS 'Stream entries and closes. Private.';
COMMENT ON TABLE capstan.app_release IS 'Registered versions. Private.';

SELECT pg_catalog.pg_extension_config_dump('capstan.workflow_order_seq', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.workflow', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.workflow_step', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.workflow_open_wait', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.workflow_watch', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.workflow_wake', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.workflow_message', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.workflow_event', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.workflow_stream_entry', '');
SELECT pg_catalog.pg_extension_config_dump('capstan.app_release', '');
