-- The log of a job's attempts, timeouts and progress.
\ir ../helpers/labelled_jobs.psql

CREATE FUNCTION history(label text, as_group text = NULL) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(concat(attempt, ':', outcome, ':' || error), ' ') FROM capstan.queue_attempts(id_of(label), as_group)
$$;
CREATE FUNCTION lost(lease uuid) RETURNS text LANGUAGE sql AS $$ SELECT reason FROM capstan.queue_lost_leases(ARRAY[lease]) $$;

SELECT queue_configure('q', backoff_base => '0', done_retention => '1 day'), put('q', 'j', max_attempts => 4);
SELECT is(history('j'), NULL, 'a new job has no attempts');
SELECT grab('q', worker => 'ann'), advance('2 s'), queue_retry(lease_of('j'), 'boom');
SELECT results_eq($$ SELECT * FROM queue_attempts(id_of('j')) $$,
                  $$ VALUES (1, 'ann', instant('0'), instant('2 s'), 'retried', 'boom') $$, 'an attempt says who, when and why');
SELECT grab('q'), queue_retry(lease_of('j')), grab('q'), queue_release(lease_of('j')), grab('q');
SELECT is(history('j'), '1:retried:boom 2:retried 3:released 3:running', 'each has its own error');
SELECT is((job(id_of('j'))).last_error, 'boom', 'while the job keeps its latest');
SELECT lease_of('j') AS third, advance('6 minutes') \gset
SELECT is(history('j'), '1:retried:boom 2:retried 3:released 3:lapsed', 'a lapse shows before anything has noticed it');
SELECT grab('q'), queue_fail(lease_of('j'), 'fatal'), queue_redrive('q'), grab('q'), queue_ack(lease_of('j'));
SELECT is(history('j'), '1:retried:boom 2:retried 3:released 3:lapsed 4:failed:fatal 1:succeeded', 'the log survives a redrive');
SELECT is((lost(:'third'), lost(lease_of('j'))), ('lapsed'::text, 'finished'::text), 'it tells what became of old leases');

SELECT put('q', 'smooth'), grab('q'), queue_ack(lease_of('smooth'));
SELECT is((history('smooth'), attempt_log), ('1:succeeded'::text, NULL::jsonb), 'a success writes no log') FROM entry WHERE id = id_of('smooth');

SELECT put('q', 'stubborn', max_attempts => 100);
SELECT count(queue_retry(take('q'), 'error ' || n)) FROM generate_series(1, 40) AS n;
SELECT count(queue_release(take('q'))) FROM generate_series(1, 40) AS n;
SELECT is(array_agg(attempt), ARRAY[1] || ARRAY(SELECT generate_series(18, 41)), 'the log keeps the first failure and the latest, whatever is released')
FROM queue_attempts(id_of('stubborn'));

SELECT queue_subscribe('fan', 'g'), queue_subscribe('fan', 'h'), put('fan', 'shared'), grab('fan', as_group => 'g');
SELECT is(ARRAY[history('shared', 'g'), history('shared', 'h')], '{1:running,NULL}', 'each group has its own');
SELECT refuses($$history('shared')$$, '22023', 'consumer_group is required');

CALL set_clock('1 hour');
SELECT queue_configure('t', timeout => '1 minute', lease_duration => '40 s'), put('t', 'hung', max_attempts => 2), grab('t');
SELECT is(timeout_at, instant('61 minutes'), 'a claim tells when the attempt times out') FROM queue_read(lease_of('hung'));
SELECT advance('30 s'), queue_heartbeat(lease_of('hung'), '1 hour', progress => '{"rows": 5}'), queue_heartbeat(lease_of('hung'));
SELECT is((lease_expires_at, progress), (instant('61 minutes'), '{"rows": 5}'::jsonb), 'no heartbeat goes past it, and progress stays')
FROM job(id_of('hung'));
SELECT is(lost(lease_of('hung')), NULL, 'a valid lease is not listed as lost');
SELECT advance('31 s');
SELECT is((queue_heartbeat(lease_of('hung')), lost(lease_of('hung'))), (false, 'timed_out'::text), 'the hung handler loses its job');
SELECT is(lease_expires_at, capstan.now() + '1 minute', 'each attempt has the whole timeout, and no claim gets more')
FROM queue_claim('t', 'w', lease_duration => '1 day');
SELECT advance('2 minutes'), sweep_expired('t');
SELECT is((state, last_error, history('hung')), ('dead'::text, 'timed out'::text, '1:timed_out 2:timed_out'::text), 'until none is left')
FROM job(id_of('hung'));
SELECT queue_enqueue('t', '"own"', timeout => '1 hour'), grab('t'), advance('41 s');
SELECT is(lost(lease_of('own')), 'lapsed', 'a job''s own timeout wins, and an earlier lapse is no timeout');
SELECT workflow_start('flow', queue => 't');
SELECT is(lease_expires_at, capstan.now() + '1 hour', 'a queue''s timeout is not for workflows') FROM workflow_claim('t', 'w', lease_duration => '1 hour');
SELECT refuses($$queue_enqueue('t', '1', timeout => '0')$$, '22023', 'timeout');
SELECT refuses($$queue_heartbeat(take('t'), progress => to_jsonb(repeat('x', 9000)))$$, '54000', 'progress');

SELECT put('c', 'deleted kept'), grab('c'), queue_cancel(id_of('deleted')), queue_cancel(id_of('kept'), keep => true);
SELECT is(ARRAY[lost(lease_of('deleted')), lost(lease_of('kept')), lost(gen_random_uuid())], '{cancelled,cancelled,finished}',
          'a worker can tell a cancel from a lapse');

SELECT put('tenants', 'a1 a2 b1 plain'), grab('tenants', 1), queue_release(lease_of('a1'), '30 s', pause_partition => true);
SELECT is(grab('tenants'), 'b1 plain', 'a release can pause the whole partition');
SELECT advance('30 s');
SELECT is(sorted(grab('tenants')), 'a1 a2', 'for its delay');
SELECT refuses($$queue_release(lease_of('b1'), pause_partition => true)$$, '22023', 'needs delay');
SELECT refuses($$queue_release(lease_of('plain'), '1 s', true)$$, '22023', 'partition_key');
SELECT queue_ack(lease_of('b1'));
SELECT is(queue_release(lease_of('b1'), '1 hour', true), false, 'a lost lease is refused');
SELECT is(paused_partitions, '{}', 'and pauses nothing') FROM queues WHERE queue = 'tenants';

SELECT * FROM finish();
ROLLBACK;
