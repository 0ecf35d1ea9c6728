-- Pages of jobs: their order, their cursors, filters, and the summary of failures.
\ir ../helpers/queue.psql
\ir ../helpers/listing.psql

CREATE FUNCTION listed(queue text, state text, filter jsonb DEFAULT NULL) RETURNS jsonb LANGUAGE sql
AS $$ SELECT paged(format('queue_jobs(%L, %L, %L, $1, 2)', queue, state, filter)) $$;

SELECT queue_configure('q', done_retention => '1 day');
SELECT queue_enqueue('q', to_jsonb(n), name => 'n' || n % 2) FROM generate_series(1, 9) AS n;
SELECT queue_ack(lease, '"sent"') FROM queue_claim('q', 'ann', 2);
SELECT queue_fail(take('q'), 'disk is full');
CALL set_clock('1 s');
SELECT queue_fail(lease, 'no route to host') FROM queue_claim('q', 'ann', 2);
CREATE TEMP TABLE held AS SELECT * FROM queue_claim('q', 'bob', 3);
SELECT queue_enqueue('q', '10', priority => 5, partition_key => 'acme', metadata => '{"a": 1, "b": 2}');
SELECT queue_enqueue('q', '11', priority => 9, delay => '2 hours');
SELECT queue_enqueue('q', '12', priority => -1, delay => '1 hour', dedup_key => 'once');
SELECT queue_enqueue('q', '{"order": {"id": 13}}', priority => -1);
SELECT queue_enqueue('other', '0');
SELECT workflow_start('flow', queue => 'q');

SELECT is(listed('q', 'pending'), '[10, 9, {"order": {"id": 13}}, 12, 11]',
          'pending jobs come as claims would take them, and then by when they fall due');
SELECT is(listed('q', 'dead'), '[5, 4, 3]', 'dead jobs come last finished first');
SELECT is(listed('q', ' Done'), '[2, 1]', 'and so do done ones');
SELECT is(listed('q', 'processing'), '[6, 7, 8]', 'processing jobs come by id');
SELECT is(listed('q', NULL), '[10, 9, {"order": {"id": 13}}, 12, 11, 6, 7, 8, 5, 4, 3, 2, 1]', 'without a state, all come');
SELECT is(listed('unheard of', NULL), '[]', 'an unknown queue has none');
SELECT set_eq($$ SELECT to_jsonb(j) - '{cursor,payload_bytes,truncated}'::text[] FROM queue_jobs('q') AS j $$,
              $$ SELECT to_jsonb(j) FROM jobs AS j WHERE queue = 'q' $$, 'a row has every column of the view, and the same values');

SELECT cursor AS first_held FROM queue_jobs('q', 'processing', max_jobs => 1) \gset
SELECT cursor AS first_pending FROM queue_jobs('q', 'pending', max_jobs => 1) \gset
SELECT queue_heartbeat(lease, '1 day') FROM held WHERE payload = '6';
SELECT results_eq(format($$ SELECT payload::int FROM queue_jobs('q', 'processing', after => %L) $$, :'first_held'),
                  '{7,8}'::int[], 'a heartbeat does not make a job come twice');
SAVEPOINT later;
CALL set_clock('3 hours');
SELECT queue_cancel(id) FROM jobs WHERE payload = '10';
SELECT jsonb_agg(payload) AS rest FROM queue_jobs('q', 'pending', after => :'first_pending') \gset
ROLLBACK TO later;
SELECT is(:'rest'::jsonb, '[9, {"order": {"id": 13}}, 12, 11]', 'none is skipped when the cursor''s job goes and others fall due');

SELECT is(listed('q', NULL, filter::jsonb), wanted::jsonb, 'filter ' || filter) FROM (VALUES
  ('{"name": "n0"}', '[6, 8, 4, 2]'),
  ('{"name": "", "run_after": "2030-01-01 01:00:01Z"}', '[12, 11]'),
  ('{"run_after": "2030-01-01 00:00:01Z", "run_before": "2030-01-01 01:00:01Z"}', '[10, {"order": {"id": 13}}]'),
  ('{"partition_key": "acme"}', '[10]'),
  ('{"order_key": "acme"}', '[10]'),
  ('{"dedup_key": "once"}', '[12]'),
  ('{"worker": "bob", "name": "n1"}', '[7]'),
  ('{"error": "route"}', '[5, 4]'),
  ('{"error": "%"}', '[]'),
  ('{"payload": {"order": {"id": 13}}}', '[{"order": {"id": 13}}]'),
  ('{"metadata": {"b": 2}}', '[10]'),
  ('{"finished_after": "2030-01-01T00:00:01Z"}', '[5, 4]'),
  ('{"finished_before": "2030-01-01T00:00:01Z"}', '[3, 2, 1]'),
  ('{"enqueued_after": "2030-01-01T00:00:01Z", "run_before": "2030-01-01 01:30Z"}', '[10, {"order": {"id": 13}}, 12]'),
  ('{"cancelled": true}', '[]')) AS cases (filter, wanted);

SELECT refuses(format('queue_jobs(''q'', filter => %L)', filter), '22023', message) FROM (VALUES
  ('{"nmae": "a"}', 'unknown filter key "nmae"'), ('{"attributes": {}}', 'for jobs'), ('{"name": null}', 'not be null'),
  ('{"payload": null}', 'not be null'), ('{"name": ["a"]}', 'be a string'), ('{"error": ""}', 'not be empty'),
  ('{"run_after": "soon"}', 'be a time'), ('{"cancelled": 1}', 'true or false'), ('[]', 'JSON object'),
  ('null', 'JSON object')) AS cases (filter, message);
SELECT refuses($$ queue_jobs('q', 'asleep') $$, '22023', 'state');
SELECT refuses($$ queue_jobs('q', max_jobs => 0) $$, '22023', 'at least 1');
SELECT refuses($$ queue_jobs('q', after => '17') $$, '22023', 'not a cursor');
SELECT refuses(format($$ queue_jobs('q', 'dead', after => %L) $$, :'first_held'), '22023', 'not a cursor');

SELECT batch_create('import');
SELECT queue_enqueue('chain', '1', batch => 'import') AS parent \gset
SELECT queue_enqueue('chain', '2', batch => 'import', depends_on => ARRAY[:parent], priority => 9);
SELECT queue_enqueue('chain', '3', delay => '1 day'), queue_enqueue('other', '4', batch => 'import');
SELECT is(listed('chain', 'pending'), '[1, 3, 2]', 'a job that waits for another is pending, and comes last');
SELECT is(listed('chain', 'pending', '{"run_before": "2030-01-01 01:00Z"}'), '[1, 2]', 'a filter goes by its run_at');
SELECT is(listed('chain', NULL, '{"batch": "import"}'), '[1, 2]', 'a batch''s jobs in the queue can be listed');
SELECT is(waiting_for, ARRAY[:parent::bigint], 'a job says what it waits for') FROM queue_jobs('chain') WHERE payload = '2';
SELECT results_eq($$ SELECT ready::int, delayed::int FROM queue_stats WHERE queue = 'chain' $$, 'VALUES (1, 2)', 'and counts as delayed');

SELECT queue_enqueue('big', payload) FROM unnest(ARRAY['[1]', '{"text": "ééé"}', to_jsonb(repeat('x', 300000))]) AS payload;
SELECT results_eq($$ SELECT payload, truncated, payload_bytes > 300000 FROM queue_jobs('big', max_payload_bytes => 13) $$,
  $$ VALUES ('[1]'::jsonb, false, false), ('"{\"text\": \"é"', true, false), (NULL, true, true) $$,
  'a long payload is cut between characters, and a very long one left out');
SELECT is(count(payload), 0::bigint, 'zero bytes leave out all') FROM queue_jobs('big', max_payload_bytes => 0);
SELECT is(max(length(payload #>> '{}')), 300000, 'by default they are whole') FROM queue_jobs('big');

SELECT queue_subscribe('fanned', 'a'), queue_subscribe('fanned', 'b');
SELECT queue_enqueue_batch('fanned', numbers(2));
SELECT is(paged($$ queue_jobs('fanned', 'pending', NULL, $1, 1) $$), '[1, 1, 2, 2]', 'each group''s copy comes once');
SELECT is(listed('fanned', NULL, '{"consumer_group": "b"}'), '[1, 2]', 'or one group''s');

SELECT count(queue_enqueue('ranked', to_jsonb(n), priority => n)) FROM generate_series(1, 150) AS n;
SELECT is(paged($$ queue_jobs('ranked', 'pending', NULL, $1, 7) $$), jsonb_agg(n ORDER BY n DESC), 'a priority for each job is no obstacle')
FROM generate_series(1, 150) AS n;

SELECT count(*) FROM queue_enqueue_batch('deep', numbers(10010));
SELECT results_eq($$ SELECT id, cursor IS NOT NULL FROM queue_jobs('deep', filter => '{"payload": 10005}') $$,
                  $$ VALUES (NULL::bigint, true) $$, 'a search stops after a bounded number of rows, and says where');
SELECT is(listed('deep', NULL, '{"payload": 10005}'), '[10005]', 'and goes on from there');
SELECT count(*) FROM queue_claim('deep', 'w', 1100);
SELECT is(paged($$ queue_jobs('deep', 'processing', NULL, $1, 1050) $$), to_jsonb(numbers(1100)), 'many leases come in order');

SELECT count(queue_enqueue('mail', to_jsonb(n), name => CASE WHEN n <= 50 THEN 'send' END)) FROM generate_series(1, 54) AS n;
SELECT count(queue_fail(lease, CASE
  WHEN payload::int <= 30 THEN format(E'order %s timed out\n  at line %s', gen_random_uuid() || '0', payload)
  WHEN payload::int <= 42 THEN 'HTTP 500'
  WHEN payload::int <= 50 THEN 'HTTP 429'
  ELSE E'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: ''to''\n' END))
FROM queue_claim('mail', 'w', 53);
SELECT queue_cancel(id, keep => true) FROM jobs WHERE queue = 'mail' AND state = 'pending';
SELECT results_eq($$ SELECT name, cause, jobs::int, cursor FROM queue_failures('mail') $$,
  $$ VALUES ('send', 'order # timed out', 30, NULL), ('send', 'HTTP 500', 12, NULL), ('send', 'HTTP 429', 8, NULL),
            (NULL, 'KeyError: ''to''', 3, NULL) $$, 'failures are summed by name and cause, whatever ids their errors have');
SELECT is_empty($$ SELECT FROM queue_failures('mail') WHERE jobs <> queue_redrive('mail', filter => filter, dry_run => true)
                   OR error <> (job(last_id)).last_error $$, 'each row has its latest error, and a filter for just its jobs');
SELECT cursor AS older FROM queue_failures('mail', max_jobs => 24) LIMIT 1 \gset
SELECT results_eq(format($$ SELECT jobs::int FROM queue_failures('mail', after => %L) $$, :'older'), '{30}'::int[],
                  'a sum that was cut short goes on from its cursor');

SELECT set_eq(format('SELECT id, consumer_group FROM jobs WHERE %s AND %s', queue, state),
              format('SELECT id, consumer_group FROM jobs WHERE (%s AND %s) IS TRUE', queue, state),
              format('the view leaves out nothing where %s and %s', queue, state))
FROM unnest(ARRAY['true', $$queue = 'q'$$, $$queue = 'fanned'$$]) AS queue,
     unnest(ARRAY['true', $$state = 'pending'$$, $$state = 'processing'$$, $$state = 'dead'$$, $$'done' = state$$]) AS state;
SELECT is(count(*), (SELECT count(*) FROM jobs), 'nor where the condition is an outer join''s')
FROM jobs LEFT JOIN LATERAL (SELECT WHERE jobs.queue = 'q') AS side ON jobs.state = 'dead';

SELECT * FROM finish();
ROLLBACK;
