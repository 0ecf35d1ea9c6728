-- A call that changes something runs after the other conditions of a WHERE clause.
\ir ../helpers/queue.psql

-- Every other public function must have the cost, so a new one is either listed here or declares it.
CREATE TEMP TABLE only_looks AS SELECT unnest('{
  now, queue_get, queue_find, queue_peek, queue_read, queue_leases, queue_explain, cron_next,
  queue_attempts, queue_lost_leases, queue_result, workflow_attempts,
  workflow_descendants, workflow_get_event, workflow_read_stream, workflow_result, workflow_wait,
  queue_jobs, queue_failures, workflow_list, queue_history,
  health, metrics, my_access, verify_schema, maintenance_status
}'::name[]) AS proname;

SELECT is_empty($$
  SELECT proname FROM pg_proc
  WHERE pronamespace = 'capstan'::regnamespace AND prokind = 'f' AND provolatile = 'v' AND procost < 10000
    AND obj_description(oid, 'pg_proc') NOT LIKE '%Private.' AND proname NOT IN (TABLE only_looks) $$,
  'every function that changes something costs 10000');

SELECT queue_enqueue(queue, '1', metadata => jsonb_build_object('batch', batch))
FROM unnest('{q,other}'::text[]) AS queue, generate_series(1, 4) AS batch;
SELECT is(count(*), 1::bigint, 'a cancel in a WHERE clause counts one job')
FROM jobs WHERE queue_cancel(id) AND queue = 'q' AND metadata @> '{"batch": 1}';
SELECT is(count(*), 7::bigint, 'and deletes only that') FROM jobs;

CREATE TEMP TABLE batch (number integer PRIMARY KEY, is_void boolean);
INSERT INTO batch SELECT n, n = 2 FROM generate_series(1, 10000) AS n;
ANALYZE batch;
SELECT count(*) FROM jobs
WHERE queue_cancel(id) AND (SELECT is_void FROM batch WHERE number = (metadata ->> 'batch')::integer);
SELECT is(count(*), 5::bigint, 'it runs after a subquery by index too') FROM jobs;

CREATE FUNCTION total_cost(query text) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
  plan json;
BEGIN
  EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
  RETURN plan -> 0 -> 'Plan' ->> 'Total Cost';
END $$;
SELECT cmp_ok(total_cost($$ SELECT queue_enqueue('q', '1'), queue_cancel(n) FROM generate_series(1, 1000) AS n $$), '<',
              boot_val::float8, 'two calls for each of a thousand rows do not start JIT')
FROM pg_settings WHERE name = 'jit_above_cost';

SELECT * FROM finish();
ROLLBACK;
