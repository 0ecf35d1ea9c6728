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
    graceful_timeout boolean DEFAULT false,
    order_key text DEFAULT NULL,
    parent_topic text DEFAULT NULL
)
RETURNS text
AS 'MODULE_PATHNAME', 'capstan_workflow_start' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.workflow_start IS
    'Starts a workflow and returns its id. The same id again changes nothing. With parent_lease and step_id it '
    'starts a child, as a step of the parent. With parent_topic, the parent gets the child''s outcome as a message. '
    'on_conflict is error or keep; if_exists is keep or error.';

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
    graceful_timeout boolean DEFAULT false,
    order_key text DEFAULT NULL
)
RETURNS text
AS 'MODULE_PATHNAME', 'capstan_workflow_debounce' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.workflow_debounce IS
    'Starts a workflow once calls with this key have paused for the period, or after max_wait, with the last '
    'call''s input and options. Returns its id.';

CREATE TYPE capstan.claimed_workflow AS (
    workflow_id text,
    lease uuid,
    name text,
    input jsonb,
    metadata jsonb,
    attempt integer,
    deadline timestamptz,
    lease_expires_at timestamptz,
    steps jsonb,
    cancel_pending boolean
);
COMMENT ON TYPE capstan.claimed_workflow IS 'A workflow as a runner gets it.';
COMMENT ON COLUMN capstan.claimed_workflow.workflow_id IS 'The workflow''s id.';
COMMENT ON COLUMN capstan.claimed_workflow.lease IS 'What the runner quotes in every call of this run.';
COMMENT ON COLUMN capstan.claimed_workflow.name IS 'Which workflow function runs it.';
COMMENT ON COLUMN capstan.claimed_workflow.input IS 'What it was started or last continued with.';
COMMENT ON COLUMN capstan.claimed_workflow.metadata IS 'Carried for the runner, unread.';
COMMENT ON COLUMN capstan.claimed_workflow.attempt IS 'Which attempt this is since the last progress, from 1.';
COMMENT ON COLUMN capstan.claimed_workflow.deadline IS 'When it is cancelled unless it has settled.';
COMMENT ON COLUMN capstan.claimed_workflow.lease_expires_at IS 'The last instant at which the lease is valid.';
COMMENT ON COLUMN capstan.claimed_workflow.steps IS
    'Its history, in the order recorded. NULL if it was not asked for, or is too large for jsonb.';
COMMENT ON COLUMN capstan.claimed_workflow.cancel_pending IS
    'Whether the run has yet to be told of a graceful cancel: call workflow_check_cancel before the first new step.';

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
RETURNS SETOF capstan.claimed_workflow
AS 'MODULE_PATHNAME', 'capstan_workflow_claim' LANGUAGE C COST 10000 ROWS 1;
COMMENT ON FUNCTION capstan.workflow_claim IS
    'Leases runnable workflows, each with its steps in the order recorded. With wait, blocks until there is one '
    'or the time is up.';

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
    lease_duration interval DEFAULT NULL,
    order_key text DEFAULT NULL
)
RETURNS SETOF capstan.claimed_workflow
AS 'MODULE_PATHNAME', 'capstan_workflow_begin' LANGUAGE C COST 10000 ROWS 1;
COMMENT ON FUNCTION capstan.workflow_begin IS
    'Starts a workflow and claims it at once. No row if the id exists already or the workflow has to wait in its '
    'queue.';

INSERT INTO capstan.access_rule VALUES
    ('workflow_start', 'producer'),
    ('workflow_debounce', 'producer'),
    ('workflow_claim', 'worker'),
    ('workflow_begin', 'worker');
