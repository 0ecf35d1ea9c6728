-- Finding workflows, and acting on all that match.

CREATE FUNCTION capstan.workflow_list(
    status text DEFAULT NULL,
    filter jsonb DEFAULT NULL,
    after text DEFAULT NULL,
    max_workflows integer DEFAULT 50,
    max_payload_bytes integer DEFAULT NULL
)
RETURNS TABLE (
    cursor text, payload_bytes integer, truncated boolean,
    workflow_id text, name text, status text, queue text, input jsonb, output jsonb, error jsonb, attempts integer,
    worker text, app text, app_version text, parent_id text, forked_from text, schedule text, dedup_key text,
    attributes jsonb, metadata jsonb, created_at timestamptz, started_at timestamptz, deadline timestamptz,
    finished_at timestamptz, waiting_for jsonb, priority integer, partition_key text, max_attempts integer,
    run_at timestamptz, cancel_reason text, order_key text
)
AS 'MODULE_PATHNAME', 'capstan_workflow_list' LANGUAGE C ROWS 50;
COMMENT ON FUNCTION capstan.workflow_list IS
    'A page of workflows, as in the view workflows: next to run first, or last finished first. The status may also be '
    'active, settled or all. It pages as queue_jobs does.';

CREATE FUNCTION capstan.workflow_cancel_all(
    filter jsonb,
    status text DEFAULT 'active',
    children boolean DEFAULT false,
    graceful boolean DEFAULT false,
    after text DEFAULT NULL,
    max_workflows integer DEFAULT 1000,
    dry_run boolean DEFAULT false,
    OUT affected bigint,
    OUT cursor text
)
AS 'MODULE_PATHNAME', 'capstan_workflow_cancel_all' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.workflow_cancel_all IS
    'One step of cancelling the workflows that match. Repeat it with the cursor as after, until that is NULL.';

CREATE FUNCTION capstan.workflow_resume_all(
    filter jsonb,
    status text DEFAULT 'dead',
    queue text DEFAULT NULL,
    app_version text DEFAULT NULL,
    after text DEFAULT NULL,
    max_workflows integer DEFAULT 1000,
    dry_run boolean DEFAULT false,
    OUT affected bigint,
    OUT cursor text
)
AS 'MODULE_PATHNAME', 'capstan_workflow_resume_all' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.workflow_resume_all IS
    'One step of resuming the workflows that match and can be resumed. Repeat it with the cursor as after, until that '
    'is NULL.';

CREATE FUNCTION capstan.workflow_delete_all(
    filter jsonb,
    status text DEFAULT 'settled',
    children boolean DEFAULT false,
    after text DEFAULT NULL,
    max_workflows integer DEFAULT 1000,
    dry_run boolean DEFAULT false,
    OUT affected bigint,
    OUT cursor text
)
AS 'MODULE_PATHNAME', 'capstan_workflow_delete_all' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.workflow_delete_all IS
    'One step of deleting the workflows that match. Repeat it with the cursor as after, until that is NULL.';

INSERT INTO capstan.access_rule VALUES
    ('workflow_list', 'viewer'),
    ('workflow_cancel_all', 'admin'),
    ('workflow_resume_all', 'admin'),
    ('workflow_delete_all', 'admin');
