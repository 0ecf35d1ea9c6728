CREATE VIEW capstan.workflows AS
SELECT w.workflow_id, w.name, w.status, w.queue, w.input, w.output, w.error,
    coalesce(e.attempts, w.attempts) AS attempts,
    coalesce(e.worker, w.worker) AS worker,
    w.app, w.app_version, w.parent_id, w.forked_from, w.schedule, w.dedup_key, w.attributes, w.metadata,
    w.created_at, w.started_at, w.deadline, w.finished_at,
    CASE WHEN w.is_active THEN (
        SELECT jsonb_agg(jsonb_strip_nulls(jsonb_build_object(
            'step_id', o.step_id,
            'step_name', o.step_name,
            CASE o.step_name WHEN 'capstan.recv' THEN 'topic' ELSE 'key' END, nullif(o.subject, ''),
            'workflow_ids', nullif(o.target_ids, '{}'),
            'mode', CASE WHEN o.any_target THEN 'any' WHEN o.step_name = 'capstan.await' THEN 'all' END,
            'until', to_char(o.ends_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')
        )) ORDER BY o.step_id)
        FROM capstan.workflow_open_wait AS o
        WHERE o.workflow = w.id
    ) END AS waiting_for,
    w.priority, w.partition_key, w.max_attempts, e.run_at, w.cancel_reason,
    coalesce(w.order_key, w.partition_key) AS order_key
-- An active workflow's status depends on the clock, so it is not stored. With a branch for each one, a search by status
-- drops the other branches and uses the index on state. The branches have no WHERE, or joins could not use indexes.
FROM (
    SELECT *, state AS status, false AS is_active FROM capstan.workflow
    UNION ALL SELECT *, 'delayed', true FROM capstan.workflow
    UNION ALL SELECT *, 'enqueued', true FROM capstan.workflow
    UNION ALL SELECT *, 'running', true FROM capstan.workflow
    UNION ALL SELECT *, 'suspended', true FROM capstan.workflow
) AS w
-- The LIMIT keeps this a look-up by key, whatever the statistics say of the queue's size.
LEFT JOIN LATERAL (
    SELECT attempts, worker, run_at, lease_expires_at FROM capstan.entry
    WHERE w.is_active AND id = w.id AND consumer_group = '' LIMIT 1
) AS e ON true
-- The last ANALYZE may have seen no active workflow. The four states that never occur make the index on state cost
-- a few descents even then, so that a search by id, parent or attributes keeps to its own index.
WHERE CASE WHEN w.is_active THEN w.state IN ('active', '1', '2', '3', '4') ELSE w.state <> 'active' END
    AND (NOT w.is_active OR w.status = CASE
        WHEN e.lease_expires_at >= (SELECT capstan.now()) THEN 'running'
        WHEN e.run_at <= (SELECT capstan.now()) THEN 'enqueued'
        WHEN w.suspended THEN 'suspended'
        ELSE 'delayed'
    END)
    AND capstan_private.shows('workflows', w.queue)
    -- This leaves out no row. Few workflows run at once, so a search for those starts from the zone of leases.
    AND (capstan_private.sought(w.status) IS DISTINCT FROM 'running' OR capstan_private.sought(w.workflow_id) IS NOT NULL
        OR w.id = ANY (ARRAY(
            SELECT id FROM capstan.entry WHERE place >= '\x47' AND place < '\x48' AND workflow_id IS NOT NULL)));

COMMENT ON VIEW capstan.workflows IS 'Every workflow, active or settled.';
COMMENT ON COLUMN capstan.workflows.workflow_id IS 'The id given at the start, or made then.';
COMMENT ON COLUMN capstan.workflows.name IS 'Which workflow function runs it.';
COMMENT ON COLUMN capstan.workflows.status IS
    'While active: delayed, enqueued, running or suspended. Then succeeded, failed, cancelled or dead.';
COMMENT ON COLUMN capstan.workflows.queue IS 'The queue that it runs on.';
COMMENT ON COLUMN capstan.workflows.input IS 'What it was started or last continued with.';
COMMENT ON COLUMN capstan.workflows.output IS 'What it completed with.';
COMMENT ON COLUMN capstan.workflows.error IS
    'Why it did not succeed. While it is active, the error of its latest retry.';
COMMENT ON COLUMN capstan.workflows.attempts IS
    'Claims since it was started, suspended, continued or resumed. One that records a step counts as the first.';
COMMENT ON COLUMN capstan.workflows.worker IS 'The worker that holds it, or that held it when it settled.';
COMMENT ON COLUMN capstan.workflows.app IS 'The application that owns it, or NULL.';
COMMENT ON COLUMN capstan.workflows.app_version IS 'The version that it is pinned to, or NULL.';
COMMENT ON COLUMN capstan.workflows.parent_id IS 'The workflow that started it.';
COMMENT ON COLUMN capstan.workflows.forked_from IS 'The workflow that it is a fork of.';
COMMENT ON COLUMN capstan.workflows.schedule IS 'The schedule that started it.';
COMMENT ON COLUMN capstan.workflows.dedup_key IS 'The deduplication key, held while it is active.';
COMMENT ON COLUMN capstan.workflows.attributes IS 'Searchable tags: attributes @> uses an index.';
COMMENT ON COLUMN capstan.workflows.metadata IS 'Carried for the runner, unread.';
COMMENT ON COLUMN capstan.workflows.created_at IS 'When it was started.';
COMMENT ON COLUMN capstan.workflows.started_at IS 'When it was first claimed.';
COMMENT ON COLUMN capstan.workflows.deadline IS
    'When it is cancelled unless it has settled. A timeout becomes a deadline at the first claim.';
COMMENT ON COLUMN capstan.workflows.finished_at IS 'When it settled.';
COMMENT ON COLUMN capstan.workflows.waiting_for IS
    'Its pending waits: an array of step_id, step_name and, as they apply, topic, key, workflow_ids, mode and until.';
COMMENT ON COLUMN capstan.workflows.priority IS 'Higher is claimed first.';
COMMENT ON COLUMN capstan.workflows.partition_key IS 'Its partition, for the queue''s limits and ordering.';
COMMENT ON COLUMN capstan.workflows.max_attempts IS 'How many claims without progress it gets before it is dead.';
COMMENT ON COLUMN capstan.workflows.run_at IS 'While it is active, when it became or becomes claimable.';
COMMENT ON COLUMN capstan.workflows.cancel_reason IS 'Set once a graceful cancel was asked for: cancelled or timeout.';
COMMENT ON COLUMN capstan.workflows.order_key IS 'Its line, on an ordered queue.';

CREATE VIEW capstan.workflow_steps AS
SELECT w.workflow_id, s.step_id, s.step_name, s.output, s.error, s.child_id, s.started_at, s.finished_at, s.status
FROM capstan.workflow_step AS s
JOIN capstan.workflow AS w ON w.id = s.workflow
WHERE capstan_private.shows('workflow_steps', w.queue)
    AND capstan_private.shows('workflow_steps', (SELECT queue FROM capstan.workflow WHERE id = s.workflow));

COMMENT ON VIEW capstan.workflow_steps IS 'Recorded steps.';
COMMENT ON COLUMN capstan.workflow_steps.workflow_id IS 'The workflow that recorded it.';
COMMENT ON COLUMN capstan.workflow_steps.step_id IS 'Its position, from 0.';
COMMENT ON COLUMN capstan.workflow_steps.step_name IS 'Its name. Built-in steps start with "capstan.".';
COMMENT ON COLUMN capstan.workflow_steps.output IS 'What it returned; for a wait, its value.';
COMMENT ON COLUMN capstan.workflow_steps.error IS 'What it raised.';
COMMENT ON COLUMN capstan.workflow_steps.child_id IS 'The child that it started.';
COMMENT ON COLUMN capstan.workflow_steps.started_at IS 'When it began, if the runner said; for a wait, its first call.';
COMMENT ON COLUMN capstan.workflow_steps.finished_at IS 'When it was recorded.';
COMMENT ON COLUMN capstan.workflow_steps.status IS
    'How a wait ended: ready, timed_out, cancelled or abandoned. cancelled for capstan.cancel, and otherwise NULL.';

CREATE VIEW capstan.workflow_messages AS
SELECT w.workflow_id, m.ordinal AS message_id, nullif(m.topic, '') AS topic, m.message, m.idempotency_key, m.sent_at,
    m.consumed_at, m.consumed_step
FROM capstan.workflow_message AS m
JOIN capstan.workflow AS w ON w.id = m.workflow
WHERE capstan_private.shows('workflow_messages', w.queue)
    AND capstan_private.shows('workflow_messages', (SELECT queue FROM capstan.workflow WHERE id = m.workflow));

COMMENT ON VIEW capstan.workflow_messages IS 'Messages to workflows, consumed ones too.';
COMMENT ON COLUMN capstan.workflow_messages.workflow_id IS 'The destination.';
COMMENT ON COLUMN capstan.workflow_messages.message_id IS 'Rises in the order sent.';
COMMENT ON COLUMN capstan.workflow_messages.topic IS 'Its topic, or NULL.';
COMMENT ON COLUMN capstan.workflow_messages.message IS 'What was sent.';
COMMENT ON COLUMN capstan.workflow_messages.idempotency_key IS 'The key under which it is sent only once.';
COMMENT ON COLUMN capstan.workflow_messages.sent_at IS 'When it was sent.';
COMMENT ON COLUMN capstan.workflow_messages.consumed_at IS 'When it was received, or NULL while it is unread.';
COMMENT ON COLUMN capstan.workflow_messages.consumed_step IS 'The step_id that received it.';

CREATE VIEW capstan.workflow_events AS
SELECT w.workflow_id, e.key, e.value, e.step_id, e.set_at
FROM capstan.workflow_event AS e
JOIN capstan.workflow AS w ON w.id = e.workflow
WHERE capstan_private.shows('workflow_events', w.queue)
    AND capstan_private.shows('workflow_events', (SELECT queue FROM capstan.workflow WHERE id = e.workflow))
    AND e.ordinal = (
    SELECT max(v.ordinal) FROM capstan.workflow_event AS v WHERE v.workflow = e.workflow AND v.key = e.key
);

COMMENT ON VIEW capstan.workflow_events IS 'The current value of each event.';
COMMENT ON COLUMN capstan.workflow_events.workflow_id IS 'The workflow that set it.';
COMMENT ON COLUMN capstan.workflow_events.key IS 'The event''s name.';
COMMENT ON COLUMN capstan.workflow_events.value IS 'Its current value.';
COMMENT ON COLUMN capstan.workflow_events.step_id IS 'The step that set this value.';
COMMENT ON COLUMN capstan.workflow_events.set_at IS 'When it did.';

CREATE VIEW capstan.workflow_streams AS
SELECT w.workflow_id, s.key, s.stream_offset, s.value, s.value IS NULL AS closed, s.step_id, s.written_at,
    s.replaces_from
FROM capstan.workflow_stream_entry AS s
JOIN capstan.workflow AS w ON w.id = s.workflow
WHERE capstan_private.shows('workflow_streams', w.queue)
    AND capstan_private.shows('workflow_streams', (SELECT queue FROM capstan.workflow WHERE id = s.workflow));

COMMENT ON VIEW capstan.workflow_streams IS 'Stream entries, and a last row for each stream that was closed.';
COMMENT ON COLUMN capstan.workflow_streams.workflow_id IS 'The workflow that wrote it.';
COMMENT ON COLUMN capstan.workflow_streams.key IS 'The stream''s name.';
COMMENT ON COLUMN capstan.workflow_streams.stream_offset IS 'Its position, dense from 0.';
COMMENT ON COLUMN capstan.workflow_streams.value IS 'What was written. NULL for the close.';
COMMENT ON COLUMN capstan.workflow_streams.closed IS 'Whether this row is the close.';
COMMENT ON COLUMN capstan.workflow_streams.step_id IS 'The step that wrote it.';
COMMENT ON COLUMN capstan.workflow_streams.written_at IS 'When it did.';
COMMENT ON COLUMN capstan.workflow_streams.replaces_from IS
    'Set where a step''s output begins again: its earlier entries, from this offset on, are void.';

CREATE VIEW capstan.app_versions AS
SELECT nullif(r.app, '') AS app, r.app_version, r.ordinal = max(r.ordinal) OVER (PARTITION BY r.app) AS latest,
    r.registered_at, r.promoted_at
FROM capstan.app_release AS r
WHERE capstan_private.shows('app_versions', (
    SELECT min(q.queue) FROM capstan.queue AS q WHERE q.app = r.app AND capstan_private.shows('app_versions', q.queue)
));

COMMENT ON VIEW capstan.app_versions IS 'The registered versions of each application.';
COMMENT ON COLUMN capstan.app_versions.app IS 'The application, or NULL for workers that name none.';
COMMENT ON COLUMN capstan.app_versions.app_version IS 'The version.';
COMMENT ON COLUMN capstan.app_versions.latest IS 'Whether it takes the workflows that are not pinned yet.';
COMMENT ON COLUMN capstan.app_versions.registered_at IS 'When it was first registered.';
COMMENT ON COLUMN capstan.app_versions.promoted_at IS 'When it was last promoted.';

INSERT INTO capstan.access_rule VALUES
    ('workflows', 'viewer'),
    ('workflow_steps', 'viewer'),
    ('workflow_messages', 'viewer'),
    ('workflow_events', 'viewer'),
    ('workflow_streams', 'viewer'),
    ('app_versions', 'viewer');
