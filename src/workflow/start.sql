-- Starting and claiming workflows.

CREATE FUNCTION capstan.workflow_start(
    name text,
    input jsonb DEFAULT NULL,
    workflow_id text DEFAULT NULL,
    queue text DEFAULT 'default',
    priority integer DEFAULT NULL,
    delay interval DEFAULT NULL,
    run_at timestamptz DEFAULT NULL,
    timeout interval DEFAULT NULL,
    deadline timestamptz DEFAULT NULL,
    max_attempts integer DEFAULT 100,
    partition_key text DEFAULT NULL,
    dedup_key text DEFAULT NULL,
    on_conflict text DEFAULT 'error',
    if_exists text DEFAULT 'keep',
    attributes jsonb DEFAULT NULL,
    metadata jsonb DEFAULT NULL,
    app text DEFAULT NULL,
    app_version text DEFAULT NULL,
    parent_lease uuid DEFAULT NULL,
    step_id integer DEFAULT NULL,
    request_id text DEFAULT NULL,
    graceful_timeout boolean DEFAULT false
)
RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'capstan_workflow_start';
COMMENT ON FUNCTION capstan.workflow_start IS
    'Starts a workflow and returns its id. The same id again changes nothing. With parent_lease and step_id it '
    'starts a child, as a step of the parent.';

CREATE FUNCTION capstan.workflow_debounce(
    name text,
    dedup_key text,
    input jsonb,
    period interval,
    max_wait interval DEFAULT NULL,
    workflow_id text DEFAULT NULL,
    queue text DEFAULT 'default',
    priority integer DEFAULT NULL,
    timeout interval DEFAULT NULL,
    deadline timestamptz DEFAULT NULL,
    max_attempts integer DEFAULT 100,
    partition_key text DEFAULT NULL,
    if_exists text DEFAULT 'keep',
    attributes jsonb DEFAULT NULL,
    metadata jsonb DEFAULT NULL,
    app text DEFAULT NULL,
    app_version text DEFAULT NULL,
    parent_lease uuid DEFAULT NULL,
    step_id integer DEFAULT NULL,
    request_id text DEFAULT NULL,
    graceful_timeout boolean DEFAULT false
)
RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'capstan_workflow_debounce';
COMMENT ON FUNCTION capstan.workflow_debounce IS
    'Starts a workflow once calls with this key have paused for the period, or after max_wait, with the last '
    'call''s input. Returns its id.';

CREATE FUNCTION capstan.workflow_claim(
    queue text,
    worker text,
    max_workflows integer DEFAULT 1,
    wait interval DEFAULT NULL,
    lease_duration interval DEFAULT NULL,
    app text DEFAULT NULL,
    app_version text DEFAULT NULL,
    load_steps boolean DEFAULT true
)
RETURNS TABLE (
    workflow_id text,
    lease uuid,
    name text,
    input jsonb,
    metadata jsonb,
    attempt integer,
    deadline timestamptz,
    lease_expires_at timestamptz,
    steps jsonb
)
LANGUAGE c AS 'MODULE_PATHNAME', 'capstan_workflow_claim';
COMMENT ON FUNCTION capstan.workflow_claim IS
    'Leases runnable workflows, each with its recorded steps in the order recorded.';

CREATE FUNCTION capstan.workflow_begin(
    name text,
    worker text,
    input jsonb DEFAULT NULL,
    workflow_id text DEFAULT NULL,
    queue text DEFAULT 'default',
    priority integer DEFAULT NULL,
    delay interval DEFAULT NULL,
    run_at timestamptz DEFAULT NULL,
    timeout interval DEFAULT NULL,
    deadline timestamptz DEFAULT NULL,
    max_attempts integer DEFAULT 100,
    partition_key text DEFAULT NULL,
    dedup_key text DEFAULT NULL,
    on_conflict text DEFAULT 'error',
    if_exists text DEFAULT 'keep',
    attributes jsonb DEFAULT NULL,
    metadata jsonb DEFAULT NULL,
    app text DEFAULT NULL,
    app_version text DEFAULT NULL,
    parent_lease uuid DEFAULT NULL,
    step_id integer DEFAULT NULL,
    request_id text DEFAULT NULL,
    graceful_timeout boolean DEFAULT false,
    lease_duration interval DEFAULT NULL
)
RETURNS TABLE (
    workflow_id text,
    lease uuid,
    name text,
    input jsonb,
    metadata jsonb,
    attempt integer,
    deadline timestamptz,
    lease_expires_at timestamptz,
    steps jsonb
)
LANGUAGE c AS 'MODULE_PATHNAME', 'capstan_workflow_begin';
COMMENT ON FUNCTION capstan.workflow_begin IS
    'Starts a workflow and claims it at once. No row if the id exists already or the workflow has to wait in its '
    'queue.';

INSERT INTO capstan.access_rule VALUES
    ('workflow_start', 'producer'),
    ('workflow_debounce', 'producer'),
    ('workflow_claim', 'worker'),
    ('workflow_begin', 'worker');
