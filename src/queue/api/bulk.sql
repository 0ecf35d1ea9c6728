-- Acting on all the jobs that match. A call is one step: repeat it with its cursor as after, until that is NULL.

CREATE FUNCTION capstan.queue_redrive_all(
    queue text,
    filter jsonb,
    to_queue text DEFAULT NULL,
    after text DEFAULT NULL,
    max_jobs integer DEFAULT 1000,
    dry_run boolean DEFAULT false,
    OUT affected bigint,
    OUT cursor text
)
AS 'MODULE_PATHNAME', 'capstan_queue_redrive_all' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.queue_redrive_all IS
    'One step of redriving the dead jobs that match, oldest first. Repeat it with the cursor as after, until that is '
    'NULL.';

CREATE FUNCTION capstan.queue_cancel_all(
    queue text,
    filter jsonb,
    states text[] DEFAULT '{pending,processing}',
    keep boolean DEFAULT false,
    after text DEFAULT NULL,
    max_jobs integer DEFAULT 1000,
    dry_run boolean DEFAULT false,
    OUT affected bigint,
    OUT cursor text
)
AS 'MODULE_PATHNAME', 'capstan_queue_cancel_all' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.queue_cancel_all IS
    'One step of cancelling the jobs that match. Repeat it with the cursor as after, until that is NULL.';

CREATE FUNCTION capstan.queue_purge_all(
    queue text,
    filter jsonb,
    states text[] DEFAULT '{pending,processing}',
    after text DEFAULT NULL,
    max_jobs integer DEFAULT 1000,
    dry_run boolean DEFAULT false,
    OUT affected bigint,
    OUT cursor text
)
AS 'MODULE_PATHNAME', 'capstan_queue_purge_all' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.queue_purge_all IS
    'One step of deleting the jobs that match. Repeat it with the cursor as after, until that is NULL.';

CREATE FUNCTION capstan.queue_update_all(
    queue text,
    filter jsonb,
    states text[] DEFAULT '{pending}',
    run_now boolean DEFAULT false,
    priority integer DEFAULT NULL,
    max_attempts integer DEFAULT NULL,
    lease_duration interval DEFAULT NULL,
    dead_retention interval DEFAULT NULL,
    done_retention interval DEFAULT NULL,
    to_queue text DEFAULT NULL,
    after text DEFAULT NULL,
    max_jobs integer DEFAULT 1000,
    dry_run boolean DEFAULT false,
    OUT affected bigint,
    OUT cursor text
)
AS 'MODULE_PATHNAME', 'capstan_queue_update_all' LANGUAGE C COST 10000;
COMMENT ON FUNCTION capstan.queue_update_all IS
    'One step of changing the jobs that match, or moving them with their ids and run_at. It counts those that it '
    'changes. Repeat it with the cursor as after, until that is NULL.';

INSERT INTO capstan.access_rule VALUES
    ('queue_redrive_all', 'admin'),
    ('queue_cancel_all', 'admin'),
    ('queue_purge_all', 'admin'),
    ('queue_update_all', 'admin');
