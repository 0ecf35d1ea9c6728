-- Batches: exact counts, and one finishing job however their jobs end.
\ir ../helpers/labelled_jobs.psql

CREATE FUNCTION counts(name text) RETURNS text LANGUAGE sql AS $$
    SELECT format('%s = %s open, %s ok, %s failed, %s cancelled', total, unfinished, succeeded, failed, cancelled)
    FROM capstan.batches WHERE batch = name
$$;
CREATE FUNCTION join_up(name text, queue text, labels text) RETURNS void LANGUAGE sql AS $$
    SELECT count(capstan.queue_enqueue(queue, to_jsonb(label), max_attempts => 1, batch => name))
    FROM string_to_table(labels, ' ') AS label
$$;

SELECT batch_create('all', 'all done', 'report', '{"file": 7}');
SELECT join_up('all', 'q', 'acked failed lapsed cancelled kept purged'), grab('q');
SELECT queue_configure('drops', on_exhausted => 'drop'), join_up('all', 'drops', 'dropped'), grab('drops');
SELECT queue_configure('forwards', on_exhausted => 'forward', dead_letter_queue => 'dlq'),
       join_up('all', 'forwards', 'forwarded'), grab('forwards');
SELECT queue_enqueue('late', '"expired"', expires_in => '1 minute', batch => 'all');
SELECT is(counts('all'), '9 = 9 open, 0 ok, 0 failed, 0 cancelled', 'a batch spans queues');
SELECT is(batch, 'all', 'a worker learns its job''s batch') FROM queue_read(lease_of('acked'));
SELECT is(ARRAY[batch_seal('all'), batch_seal('all')], '{t,f}', 'it is sealed once');
SELECT queue_ack(lease_of('acked')), queue_fail(lease_of('failed')), queue_fail(lease_of('dropped')),
       queue_fail(lease_of('forwarded')), queue_cancel(id_of('cancelled')), queue_cancel(id_of('kept'), keep => true),
       queue_purge('q', ids => ARRAY[id_of('purged')]);
SELECT is(counts('all'), '9 = 2 open, 1 ok, 3 failed, 3 cancelled', 'counts are exact before any sweep');
SELECT sweep_expired();
SELECT is(counts('all') || listing('all done'), '9 = 2 open, 1 ok, 3 failed, 3 cancelled', 'and after it, with no finishing job yet');
SELECT advance('6 minutes'), sweep_expired(), sweep_expired();
SELECT results_eq($$ SELECT name COLLATE "default", payload, metadata FROM jobs WHERE queue = 'all done' $$,
    $$ VALUES ('report', '{"file": 7}'::jsonb,
               '{"batch": {"batch": "all", "total": 9, "succeeded": 1, "failed": 5, "cancelled": 3}}'::jsonb) $$,
    'a lapse and an expiry run no worker code, and still finish it once');
SELECT is((finish_job_id, finished_at), ((SELECT id FROM jobs WHERE queue = 'all done'), instant('6 minutes')),
          'the view names the finishing job') FROM batches WHERE batch = 'all';
SELECT is((job(id_of('forwarded'))).batch, NULL, 'a forwarded job is not a member');
SELECT refuses($$queue_enqueue('q', '1', batch => 'all')$$, 'QC007', 'has finished');
SELECT queue_redrive('q', ARRAY[id_of('failed')]), grab('q'), queue_ack(lease_of('failed')), sweep_expired();
SELECT is(counts('all') || count_jobs('all done'), '9 = 0 open, 1 ok, 5 failed, 3 cancelled1', 'a later redrive reopens nothing');

SELECT batch_create('empty', 'empty done'), batch_seal('empty');
SELECT is(claimed('empty done'), '[{}]', 'an empty batch finishes when it is sealed');
SELECT batch_create('open', 'open done'), join_up('open', 'o', 'early'), grab('o'), queue_ack(lease_of('early')), sweep_expired();
SELECT is(count_jobs('open done'), 0, 'one that is not sealed does not finish');
SELECT batch_seal('open');
SELECT is(count_jobs('open done'), 1, 'until it is');

SELECT batch_create('grows', 'grown'), join_up('grows', 'g', 'parent'), batch_seal('grows');
SELECT refuses($$queue_enqueue('g', '1', batch => 'grows')$$, 'QC007', 'is sealed');
SELECT grab('g'), join_up('grows', 'g', 'child'), queue_ack(lease_of('parent')), sweep_expired();
SELECT is(counts('grows'), '2 = 1 open, 1 ok, 0 failed, 0 cancelled', 'a running member adds to its sealed batch');
SELECT grab('g'), queue_ack(lease_of('child')), join_up('grows', 'g', 'grandchild'), sweep_expired();
SELECT is(counts('grows') || count_jobs('grown'), '3 = 1 open, 2 ok, 0 failed, 0 cancelled0', 'also just after its ack');

SELECT batch_create('mended', 'mended done'), join_up('mended', 'm', 'flaky slow'), grab('m'), batch_seal('mended');
SELECT queue_fail(lease_of('flaky')), sweep_expired(), queue_redrive('m');
SELECT is(counts('mended'), '2 = 2 open, 0 ok, 0 failed, 0 cancelled', 'a redrive brings a job back into an unfinished batch');
SELECT grab('m'), queue_fail(lease_of('flaky')), queue_subscribe('fan', 'x'), queue_subscribe('fan', 'y'),
       queue_redrive('m', to_queue => 'fan');
SELECT is(counts('mended'), '3 = 3 open, 0 ok, 0 failed, 0 cancelled', 'each consumer group''s copy counts');
SELECT queue_subscribe('fan', 'z', backlog => true), grab('fan', as_group => 'z'), queue_ack(lease_of('flaky', 'z'));
SELECT is(counts('mended'), '3 = 3 open, 0 ok, 0 failed, 0 cancelled', 'but not that of a group which came later');
SELECT is(batch_cancel('mended')::integer, 3, 'a cancel takes pending and running jobs');
SELECT is(metadata -> 'batch' -> 'cancelled', '3', 'and the finishing job says so') FROM jobs WHERE queue = 'mended done';
SELECT is(reason, 'cancelled', 'the worker can tell') FROM queue_lost_leases(ARRAY[lease_of('slow')]);
SELECT is(batch_cancel('mended')::integer + count_jobs('mended done'), 1, 'a second cancel does nothing');
SELECT refuses($$queue_enqueue('q', '1', batch => 'mended')$$, 'QC007', 'was cancelled');

SELECT batch_create('keys'), queue_enqueue('k', '"holder"', dedup_key => 'held');
SELECT queue_enqueue_batch('k', numbers(3), dedup_keys => '{held,new,new}', on_conflict => 'keep', batch => 'keys');
SELECT is(counts('keys'), '1 = 1 open, 0 ok, 0 failed, 0 cancelled', 'only jobs that were added are counted');
SELECT refuses($$queue_enqueue_batch('k', numbers(2), dedup_keys => '{other,held}', batch => 'keys')$$, 'QC003', 'held');
SELECT queue_enqueue_batch('many', numbers(1000), batch => 'keys');
SELECT queue_ack_batch(ARRAY(SELECT lease FROM queue_claim('many', 'w', 600)));
SELECT is(counts('keys'), '1001 = 401 open, 600 ok, 0 failed, 0 cancelled', 'a refused call counts nothing');
SELECT is(count(*)::integer, 3, 'a call writes one change, however many jobs it has')
FROM batch_change JOIN batch USING (batch_id) WHERE batch = 'keys';

SELECT batch_create('brief', retention => '1 hour'), join_up('brief', 'b', 'old'), grab('b'), queue_fail(lease_of('old')),
       batch_seal('brief'), advance('1 hour'), sweep_expired();
SELECT is(array_agg(batch::text), '{all}', 'a finished batch is kept for its retention') FROM batches WHERE batch IN ('brief', 'all');
SELECT batch_create('brief'), queue_redrive('b');
SELECT is(counts('brief'), '0 = 0 open, 0 ok, 0 failed, 0 cancelled', 'its name is then free, and its jobs do not join the new one');
SELECT is(batch_cancel('brief')::integer, 0, 'nor are they cancelled with it');

SELECT is(ARRAY[batch_delete('all'), batch_delete('all')], '{t,f}', 'a finished batch can be deleted sooner');

SELECT refuses($$batch_delete('keys')$$, 'QC007', 'has not finished');
SELECT refuses($$batch_create('keys')$$, 'QC005', 'already exists');
SELECT refuses($$batch_create('x', finish_name => 'n')$$, '22023', 'finish_name needs finish_queue');
SELECT refuses($$batch_seal('nope')$$, 'QC004', 'does not exist');
SELECT refuses($$queue_enqueue('q', '1', batch => 'nope')$$, 'QC004', 'does not exist');
SELECT refuses($$queue_enqueue('q', '1', dedup_key => 'k', on_conflict => 'replace', batch => 'keys')$$, '22023', 'combined with batch');
SELECT throws_ok($$DELETE FROM entry WHERE batch = 'keys'$$, '0A000', NULL, 'a member cannot be deleted by hand');

SELECT * FROM finish();
ROLLBACK;
