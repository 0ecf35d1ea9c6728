-- Managing workflows.

CREATE FUNCTION capstan.workflow_cancel(
    workflow_ids text[],
    children boolean DEFAULT false,
    graceful boolean DEFAULT false
)
RETURNS SETOF text
AS 'MODULE_PATHNAME', 'capstan_workflow_cancel' LANGUAGE C COST 10000 ROWS 10;
COMMENT ON FUNCTION capstan.workflow_cancel IS
    'Cancels workflows, with their descendants if asked, and returns the ids changed. A graceful cancel lets a '
    'started workflow compensate first.';

CREATE FUNCTION capstan.workflow_resume(workflow_ids text[], queue text DEFAULT NULL, app_version text DEFAULT NULL)
RETURNS SETOF text
AS 'MODULE_PATHNAME', 'capstan_workflow_resume' LANGUAGE C COST 10000 ROWS 10;
COMMENT ON FUNCTION capstan.workflow_resume IS
    'Puts workflows that have not succeeded or failed back on the queue, with attempts, deadline and deduplication '
    'key reset. Returns the ids changed. One that has cleaned up after a graceful cancel raises QC007.';

CREATE FUNCTION capstan.workflow_delete(workflow_ids text[], children boolean DEFAULT false)
RETURNS SETOF text
AS 'MODULE_PATHNAME', 'capstan_workflow_delete' LANGUAGE C COST 10000 ROWS 10;
COMMENT ON FUNCTION capstan.workflow_delete IS
    'Deletes workflows with their steps, messages, events and streams, and their descendants if asked. Returns the '
    'ids deleted.';

CREATE FUNCTION capstan.workflow_fork(
    workflow_id text,
    from_step integer DEFAULT 0,
    from_point text DEFAULT NULL,
    step_name text DEFAULT NULL,
    new_id text DEFAULT NULL,
    queue text DEFAULT NULL,
    app_version text DEFAULT NULL,
    timeout interval DEFAULT NULL,
    partition_key text DEFAULT NULL,
    replace_children jsonb DEFAULT NULL
)
RETURNS text
AS 'MODULE_PATHNAME', 'capstan_workflow_fork' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.workflow_fork IS
    'Starts a copy of a workflow that replays the steps below the cut and runs the rest afresh. Returns the new id. '
    'The cut is from_step, or from_point: last_step, last_failure, or step_named with a step_name.';

CREATE FUNCTION capstan.workflow_rewind(
    workflow_id text,
    from_step integer,
    queue text DEFAULT NULL,
    app_version text DEFAULT NULL,
    partition_key text DEFAULT NULL,
    drop_messages boolean DEFAULT false
)
RETURNS void
AS 'MODULE_PATHNAME', 'capstan_workflow_rewind' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.workflow_rewind IS
    'Runs a settled workflow again under its own id, from the given step. The messages that it had not received '
    'before that step are there to receive, unless drop_messages.';

CREATE FUNCTION capstan.workflow_set_delay(
    workflow_id text,
    delay interval DEFAULT NULL,
    run_at timestamptz DEFAULT NULL
)
RETURNS boolean
AS 'MODULE_PATHNAME', 'capstan_workflow_set_delay' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.workflow_set_delay IS
    'Moves the start of a delayed workflow. False for any other.';

CREATE FUNCTION capstan.workflow_set_attributes(workflow_id text, attributes jsonb, merge boolean DEFAULT false)
RETURNS void
AS 'MODULE_PATHNAME', 'capstan_workflow_set_attributes' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.workflow_set_attributes IS
    'Replaces a workflow''s attributes, clears them with NULL, or merges into them.';

CREATE FUNCTION capstan.workflow_descendants(workflow_id text)
RETURNS TABLE (workflow_id text, parent_id text, depth integer, name text, status text)
AS 'MODULE_PATHNAME', 'capstan_workflow_descendants' LANGUAGE C ROWS 10;
COMMENT ON FUNCTION capstan.workflow_descendants IS
    'Lists a workflow''s children, their children and so on, nearest first.';

INSERT INTO capstan.access_rule VALUES
    ('workflow_cancel', 'worker'),
    ('workflow_resume', 'admin'),
    ('workflow_delete', 'admin'),
    ('workflow_fork', 'admin'),
    ('workflow_rewind', 'admin'),
    ('workflow_set_delay', 'admin'),
    ('workflow_set_attributes', 'admin'),
    ('workflow_descendants', 'viewer');
