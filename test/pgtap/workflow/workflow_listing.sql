-- Pages of workflows, and acting on all that match.
\ir ../helpers/queue.psql
\ir ../helpers/listing.psql

CREATE FUNCTION listed(status text, filter jsonb DEFAULT NULL) RETURNS text LANGUAGE sql AS $$
  SELECT coalesce(string_agg(id, ' '), '')
  FROM jsonb_array_elements_text(paged(format('workflow_list(%L, %L, $1, 2)', status, filter), 'workflow_id')) AS id
$$;
CREATE FUNCTION begun(id text, name text DEFAULT 'order') RETURNS uuid LANGUAGE sql
AS $$ SELECT lease FROM workflow_begin(name, 'w', workflow_id => id, queue => 'q', app_version => 'v1') $$;

SELECT begun('old') AS old \gset
SELECT workflow_complete(begun('ok1'), '"shipped"'), workflow_fail(begun('bad', 'refund'), '{"message": "no \"card\""}');
SELECT workflow_complete(begun('ok2')), workflow_complete(begun('ok3', 'refund'));
SELECT begun('lapsed');
CALL set_clock('1 min');
SELECT workflow_complete(:'old');
SELECT workflow_sleep(lease, 0, length), workflow_suspend(lease)
FROM (VALUES ('nap2', interval '2 hours'), ('nap1', '1 hour')) AS naps (id, length), begun(id) AS lease;
CALL set_clock('6 min');
SELECT begun('run1') AS parent, begun('run2', 'refund') \gset
SELECT workflow_start('ship', parent_lease => :'parent', step_id => 0, workflow_id => 'child', queue => 'r');
SELECT workflow_start('order', '{"n": 1}', workflow_id => 'urgent', queue => 'r', priority => 5, attributes => '{"shop": "a"}');
SELECT workflow_start('order', workflow_id => 'later', queue => 'q', delay => '90 min', partition_key => 'acme');
SELECT queue_enqueue('q', '1'), take('q'), queue_enqueue('q', '2');

SELECT is(listed(status, filter::jsonb), wanted, concat_ws(' ', status, filter, 'lists', wanted)) FROM (VALUES
  ('succeeded', NULL, 'old ok3 ok2 ok1'),
  ('settled', NULL, 'old ok3 ok2 bad ok1'),
  ('running', NULL, 'run1 run2'),
  ('enqueued', NULL, 'urgent lapsed child'),
  ('suspended', NULL, 'nap1 nap2'),
  ('delayed', NULL, 'later'),
  ('active', '{"queue": "r"}', 'urgent child'),
  (NULL, NULL, 'later urgent child run2 run1 nap1 nap2 lapsed old ok3 ok2 bad ok1'),
  (NULL, '{"name": "refund"}', 'run2 ok3 bad'),
  ('succeeded', '{"name": "order", "queue": "q"}', 'old ok2 ok1'),
  ('enqueued', '{"name": "order"}', 'urgent lapsed'),
  ('enqueued', '{"queue": "r"}', 'urgent child'),
  ('suspended', '{"queue": "q", "app_version": "v1"}', 'nap1 nap2'),
  ('running', '{"name": "refund"}', 'run2'),
  ('failed', '{"app_version": "v1"}', 'bad'),
  (NULL, '{"parent_id": "run1"}', 'child'),
  (NULL, '{"schedule": "none"}', ''),
  (NULL, '{"attributes": {"shop": "a"}}', 'urgent'),
  ('enqueued', '{"attributes": {"shop": "a"}}', 'urgent'),
  (NULL, '{"input": {"n": 1}}', 'urgent'),
  (NULL, '{"partition_key": "acme"}', 'later'),
  (NULL, '{"error": "no \"card"}', 'bad'),
  (NULL, '{"finished_after": "2030-01-01 00:00:30Z"}', 'old'),
  (NULL, '{"finished_before": "2030-01-01 00:00:30Z"}', 'ok3 ok2 bad ok1'),
  ('active', '{"created_before": "2030-01-01 00:02Z"}', 'nap1 nap2 lapsed')) AS cases (status, filter, wanted);
SELECT set_eq($$ SELECT to_jsonb(w) - '{cursor,payload_bytes,truncated}'::text[] FROM workflow_list() AS w $$,
              $$ SELECT to_jsonb(w) FROM workflows AS w $$, 'a row has every column of the view, and the same values');
SELECT set_eq($$ SELECT workflow_id FROM workflows WHERE status = 'running' $$, '{run1,run2}'::text[], 'the view finds the running');
SELECT results_eq($$ SELECT output, truncated FROM workflow_list('succeeded', max_payload_bytes => 4) WHERE workflow_id = 'ok1' $$,
                  $$ VALUES ('"\"shi"'::jsonb, true) $$, 'an output can be cut short');
SELECT refuses($$ workflow_list('asleep') $$, '22023', 'status');
SELECT refuses($$ workflow_list(filter => '{"batch": "b"}') $$, '22023', 'for workflows');

SELECT count(workflow_start('many', to_jsonb(n), queue => 'm', priority => n % 120, attributes => '{"bulk": true}')) FROM generate_series(1, 300) AS n;
SELECT is(paged(format('workflow_list(''enqueued'', %L, $1, 70)', filter), 'input'),
          (SELECT jsonb_agg(n ORDER BY n % 120 DESC, n) FROM generate_series(1, 300) AS n), 'many workflows come in order for ' || filter)
FROM unnest(ARRAY['{"name": "many"}', '{"attributes": {"bulk": true}}']) AS filter;

SELECT is(stepped($$ workflow_cancel_all('{"name": "many"}', after => $1, max_workflows => 70, dry_run => true) $$), 300, 'a cancel can count first');
SELECT is(stepped($$ workflow_cancel_all('{"name": "many"}', after => $1, max_workflows => 70) $$), 300, 'and then cancels as many');
SELECT is(count(*), 300::bigint, 'and no others') FROM workflows WHERE status = 'cancelled';
SELECT is(stepped($$ workflow_resume_all('{}', after => $1) $$), 0, 'a resume is for dead workflows');
SELECT is(stepped($$ workflow_resume_all('{}', 'settled', 'n', after => $1, max_workflows => 70) $$), 300, 'or those of any status that can be');
SELECT is(count(*), 300::bigint, 'and puts them where it is told') FROM workflows WHERE queue = 'n' AND status = 'enqueued';
SELECT is(stepped($$ workflow_delete_all('{"name": "refund"}', after => $1, max_workflows => 1) $$), 2, 'a delete is for settled workflows');
SELECT is(listed(NULL, '{"name": "refund"}'), 'run2', 'and spares the active');
SELECT is(stepped($$ workflow_cancel_all('{"name": "refund"}', graceful => true, after => $1) $$), 1, 'a cancel can be graceful');
SELECT is(stepped($$ workflow_cancel_all('{"name": "refund"}', graceful => true, after => $1) $$), 0, 'once');
SELECT is(stepped($$ workflow_delete_all('{"name": "order"}', 'running', children => true, after => $1) $$), 1, 'a delete can take children');
SELECT is(listed(NULL, '{"queue": "r"}'), 'urgent', 'along');
SELECT refuses($$ workflow_delete_all(NULL) $$, '22004', 'filter');
SELECT refuses($$ workflow_delete_all('{}', NULL) $$, '22004', 'status');

SELECT * FROM finish();
ROLLBACK;
