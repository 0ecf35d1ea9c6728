-- Acting on all the jobs that match: in one call, or a step at a time.
\ir ../helpers/queue.psql
\ir ../helpers/listing.psql

CREATE FUNCTION payloads(queue text, state text) RETURNS jsonb LANGUAGE sql
AS $$ SELECT coalesce(jsonb_agg(payload ORDER BY payload), '[]') FROM jobs AS j WHERE j.queue = $1 AND j.state = $2 $$;

SELECT queue_enqueue_batch('q', numbers(9));
SELECT queue_fail(lease, CASE WHEN payload::int % 2 = 0 THEN 'timeout' ELSE 'bad input' END) FROM queue_claim('q', 'w', 8);
SELECT queue_cancel(id, keep => true) FROM jobs WHERE state = 'pending';

SELECT is(queue_redrive('q', filter => '{"error": "timeout"}', dry_run => true), 4::bigint, 'a redrive can count first');
SELECT is(queue_purge('q', '{dead}', filter => '{"error": "bad"}', dry_run => true), 4::bigint, 'and so can a purge');
SELECT is(stepped($$ queue_redrive_all('q', '{}', after => $1, max_jobs => 3, dry_run => true) $$), 8, 'and steps');
SELECT is(count_jobs('q', 'dead'), 9, 'which changes nothing');
SELECT is(queue_redrive('q', filter => '{"error": "timeout"}', max_jobs => 3), 3::bigint, 'a redrive takes a filter');
SELECT is(payloads('q', 'pending'), '[2, 4, 6]', 'and brings back only what matches');
SELECT is(queue_purge('q', '{dead}', filter => '{"error": "bad"}', max_jobs => 1), 1::bigint, 'a purge takes a filter and a bound');
SELECT is(queue_purge('q', '{dead}', ARRAY(SELECT id FROM jobs WHERE payload IN ('1', '8')), '{"error": "bad"}'), 1::bigint,
          'ids and a filter must both hold');
SELECT is(payloads('q', 'dead'), '[3, 5, 8, 9]', 'the rest stays');
SELECT is(stepped($$ queue_redrive_all('q', '{}', 'second', $1, 2) $$), 3, 'steps redrive all but what was cancelled');
SELECT is(claimed('second'), '[3, 5, 8]', 'here into another queue');
SELECT is(stepped($$ queue_redrive_all('q', '{"cancelled": true}', after => $1) $$), 1, 'which a filter can ask for');

SELECT queue_enqueue_batch('again', numbers(2));
SELECT queue_fail(lease, 'broken') FROM queue_claim('again', 'w', 2);
SELECT cursor AS rest FROM queue_redrive_all('again', '{}', max_jobs => 1) \gset
CALL set_clock('1 s');
SELECT queue_fail(take('again'), 'broken');
SELECT is(affected, 1::bigint, 'a job that dies again between steps is not redriven twice') FROM queue_redrive_all('again', '{}', after => :'rest');

SELECT refuses(call, '22004', 'filter must not be null') FROM unnest(ARRAY[
  $$ queue_purge('q', filter => NULL) $$, $$ queue_redrive('q', filter => NULL) $$, $$ queue_purge_all('q', NULL) $$]) AS call;
SELECT refuses($$ queue_purge('q', filter => '{"nmae": "a"}') $$, '22023', 'unknown filter key');
SELECT refuses($$ queue_purge('q', filter => '{"name": null}') $$, '22023', 'not be null');

SELECT queue_enqueue('u', to_jsonb(n), name => 'n' || n % 2, delay => n * interval '1 hour') FROM generate_series(1, 6) AS n;
SELECT is(stepped($$ queue_update_all('u', '{"name": "n0"}', priority => -3, max_attempts => 7, lease_duration => '9 s',
                     dead_retention => '2 days', done_retention => '1 day', after => $1, max_jobs => 1) $$), 3, 'an update counts each job once');
SELECT results_eq($$ SELECT DISTINCT name, priority, max_attempts, lease_duration, dead_retention, done_retention FROM jobs WHERE queue = 'u' ORDER BY 1 $$,
  $$ VALUES ('n0' COLLATE "C", -3, 7, interval '9 s', interval '2 days', interval '1 day'), ('n1', 0, 3, '5 min', NULL, '0') $$,
  'and changes those that match');
SELECT is(stepped($$ queue_update_all('u', '{}', done_retention => '0', after => $1) $$), 3, 'it counts only what it changes');
CREATE TEMP TABLE before_move AS SELECT id, run_at FROM jobs WHERE queue = 'u' AND name = 'n1';
SELECT is(stepped($$ queue_update_all('u', '{"name": "n1"}', to_queue => 'v', after => $1, max_jobs => 2) $$), 3, 'jobs can move');
SELECT set_eq($$ SELECT id, run_at FROM jobs WHERE queue = 'v' $$, 'TABLE before_move', 'with their ids and run_at');
SELECT is(stepped($$ queue_update_all('v', '{}', run_now => true, after => $1, max_jobs => 1) $$), 3, 'and be made due');
SELECT is(claimed('v'), '[1, 3, 5]', 'in their new queue');
SELECT is(stepped($$ queue_update_all('u', '{}', run_now => true, priority => -9, after => $1, max_jobs => 1) $$), 3,
          'a job that a change puts ahead of the cursor does not keep the steps going');
SELECT queue_ack(take('u'));
SELECT is(count_jobs('u', 'done'), 0, 'a retention of zero keeps nothing');

SELECT queue_enqueue(queue, '1', dedup_key => 'k'), queue_enqueue(queue, '2', dedup_key => queue) FROM unnest('{left,right}'::text[]) AS queue;
SELECT is(stepped($$ queue_update_all('left', '{}', to_queue => 'right', after => $1) $$), 1, 'a job whose key is held there does not move');
SELECT is(queue_find('right', 'left'), (SELECT id FROM jobs WHERE dedup_key = 'left'), 'and one that moves takes its key along');
SELECT queue_subscribe('fanned', 'a'), queue_subscribe('fanned', 'b');
SELECT is(stepped($$ queue_update_all('right', '{}', to_queue => 'fanned', after => $1) $$), 3, 'jobs that move to a queue with groups');
SELECT is(count_jobs('fanned'), 6, 'are copied for each');
SELECT refuses($$ queue_update_all('fanned', '{}', to_queue => 'q') $$, 'QC007', 'consumer groups');
SELECT refuses($$ queue_update_all('v', '{}', '{processing}', to_queue => 'q') $$, '22023', 'processing');
SELECT is(queue_purge('fanned', dry_run => true), 3::bigint, 'a purge counts a job once');
SELECT is(stepped($$ queue_purge_all('fanned', '{"consumer_group": "a"}', after => $1, max_jobs => 2) $$), 3, 'one group''s copies can be purged');
SELECT is(array_agg(DISTINCT consumer_group), '{b}', 'alone') FROM jobs WHERE queue = 'fanned';

SELECT is(stepped($$ queue_cancel_all('v', '{"payload": 3}', keep => true, after => $1) $$), 1, 'a processing job can be cancelled');
SELECT is(array_agg(payload), '{3}', 'and kept') FROM jobs WHERE queue = 'v' AND cancelled;
SELECT is(stepped($$ queue_update_all('v', '{}', '{dead}', dead_retention => '1 s', after => $1) $$), 1, 'a dead job''s retention can be set');
CALL set_clock('5 s');
SELECT sweep_expired();
SELECT is(count_jobs('v', 'dead'), 0, 'and takes effect');

SELECT batch_create('import');
SELECT count(*) FROM queue_enqueue_batch('members', numbers(4), batch => 'import');
SELECT batch_seal('import'), queue_fail(take('members'));
SELECT queue_enqueue('heirs', '1', depends_on => ARRAY[id]) FROM jobs WHERE queue = 'members' AND payload = '2';
SELECT stepped(call) FROM unnest(ARRAY[
  $$ queue_redrive_all('members', '{"batch": "import"}', after => $1) $$,
  $$ queue_purge_all('members', '{"payload": 2}', after => $1) $$,
  $$ queue_update_all('members', '{"payload": 3}', to_queue => 'fanned', after => $1) $$]) AS call;
SELECT results_eq($$ SELECT total::int, unfinished::int, failed::int, cancelled::int FROM batches $$, 'VALUES (5, 4, 0, 1)',
                  'a batch sees its jobs redriven, purged and copied');
SELECT is(count_jobs('heirs', 'pending'), 0, 'and a job sees the purge of one that it waited for');

SELECT count(*) FROM queue_enqueue_batch('deep', numbers(10010));
SELECT results_eq($$ SELECT affected::int, cursor IS NOT NULL FROM queue_purge_all('deep', '{"payload": 10005}') $$, 'VALUES (0, true)',
                  'a step reads a bounded number of rows');
SELECT is(stepped($$ queue_purge_all('deep', '{"payload": 10005}', after => $1) $$), 1, 'and the next goes on');

SELECT * FROM finish();
ROLLBACK;
