-- Which jobs a claim gets, and in which order.
\ir ../helpers/queue.psql

SELECT queue_enqueue('row', '"p"', priority => 2, name => 'n', metadata => '{"m": 1}', partition_key => 'k') AS id \gset
CALL set_clock('1 s');
CREATE TEMP TABLE claim AS SELECT * FROM queue_claim('row', 'worker-1');
SELECT is(to_jsonb(claim) - 'lease', jsonb_build_object(
            'id', :id, 'payload', 'p', 'queue', 'row', 'name', 'n', 'metadata', '{"m": 1}'::jsonb, 'attempt', 1,
            'max_attempts', 3, 'priority', 2, 'partition_key', 'k', 'enqueued_at', instant('0'),
            'lease_expires_at', instant('5 min 1 s'), 'timeout_at', NULL, 'batch', NULL), 'a claim returns the job') FROM claim;
SELECT is((state, worker, attempts, claimed_at, lease_expires_at)::text,
          ('processing', 'worker-1', 1, instant('1 s'), instant('5 min 1 s'))::text,
          'the job is processing and has spent an attempt') FROM job(:id);
SELECT is(claimed('row'), '[]', 'a leased job is not handed out again');

SELECT queue_enqueue_batch('count', numbers(5));
SELECT is(claimed('unknown'), '[]', 'an unknown queue gives no rows');
SELECT is(claimed('count', 0) || claimed('count', -1) || claimed('count', -2147483648), '[]', 'max_jobs <= 0 gives no rows');
SELECT is(count(*), 1::bigint, 'a claim takes one job by default') FROM queue_claim('count', 'w');
SELECT is(claimed('count', 3), '[2, 3, 4]', 'a claim takes max_jobs');
SELECT is(count_jobs('count', 'processing'), 4, 'and leases no others');
SELECT is(claimed('count', 3), '[5]', 'or what is left');

CALL set_clock('0');
SELECT queue_enqueue('order', to_jsonb(place), priority => priority, run_at => run_at)
FROM (VALUES (9, -2147483648, '-infinity'), (5, 0, instant('0')), (8, -1, instant('-1 h')), (6, 0, instant('0')),
             (4, 0, instant('-1 us')), (1, 2147483647, instant('0')), (3, 0, '1969-07-20'), (7, 0, instant('0')),
             (2, 1, instant('0'))) AS jobs (place, priority, run_at);
SELECT is(jsonb_agg(payload), to_jsonb(numbers(9)), 'a peek shows claim order') FROM queue_peek('order', 100);
SELECT is(jsonb_agg(payload), '[1]', 'a peek shows one job by default') FROM queue_peek('order');
SELECT is(sum(attempts), 0::bigint, 'a peek spends nothing') FROM jobs WHERE queue = 'order';
SELECT is(claimed('order'), to_jsonb(numbers(9)), 'the order is priority, then run_at, then id');
SELECT is_empty($$ SELECT * FROM queue_peek('order') $$, 'a peek leaves out leased jobs');

SELECT queue_enqueue('order', '"early"', run_at => instant('-1 year'));
SELECT is(claimed('order'), '["early"]', 'a job that sorts before all those already claimed is found');
SELECT queue_enqueue('order', '"new priority"', priority => 77);
SELECT is(claimed('order'), '["new priority"]', 'so is one with a priority not seen before');

SELECT count(queue_enqueue('priorities', to_jsonb(n), priority => -n)) FROM generate_series(300, 1, -1) n;
SELECT is(jsonb_agg(claimed('priorities', 1) -> 0), to_jsonb(numbers(300)), 'hundreds of priorities keep their order')
FROM generate_series(1, 300);

SELECT queue_enqueue('due', '"urgent"', priority => 9, delay => '10 s'), queue_enqueue('due', '"now"'),
       queue_enqueue('due', '"never"', run_at => 'infinity');
SELECT is(claimed('due'), '["now"]', 'a job that is not due does not block a lower priority');
CALL set_clock('9.999999 s');
SELECT is_empty($$ SELECT * FROM queue_peek('due') $$, 'a peek leaves out jobs that are not due');
SELECT is(claimed('due'), '[]', 'a job is not claimable a microsecond before run_at');
CALL set_clock('10 s');
SELECT is(claimed('due'), '["urgent"]', 'it is claimable at run_at, with no sweep');

CALL set_clock('0');
SELECT queue_enqueue_batch('expiry', numbers(2), expires_in => '10 s');
SELECT queue_enqueue('expiry', '"lasting"');
CALL set_clock('9.999999 s');
SELECT is(claimed('expiry', 1), '[1]', 'a job is claimable a microsecond before it expires');
CALL set_clock('10 s');
SELECT is(jsonb_agg(payload), '["lasting"]', 'a peek leaves out expired jobs') FROM queue_peek('expiry', 10);
SELECT is(claimed('expiry', 1), '["lasting"]', 'at expires_at it is skipped and takes no place in the count');

CALL set_clock('0');
SELECT count(*) FROM queue_enqueue_batch('stale', numbers(3000), expires_in => '-1 s');
SELECT queue_enqueue('stale', '"fresh"');
SELECT is(claimed('stale', 1), '["fresh"]', 'thousands of expired jobs do not hide a fresh one');

SELECT queue_enqueue_batch('duration', numbers(2), lease_duration => '20 s');
SELECT is(lease_expires_at, instant('20 s'), 'a lease lasts the job''s lease_duration') FROM queue_claim('duration', 'w');
SELECT is(lease_expires_at, instant('7 s'), 'unless the claim gives one')
FROM queue_claim('duration', 'w', lease_duration => '7 s');

SELECT queue_enqueue_batch('lowered', numbers(10));
SELECT queue_enqueue('lowered', '"healthy"', delay => '1 s');
SELECT count(queue_retry(lease, delay => '0')) FROM queue_claim('lowered', 'w', 10);
SELECT count(queue_update(id, max_attempts => 1)) FROM jobs WHERE queue = 'lowered' AND attempts = 1;
CALL set_clock('1 s');
SELECT is(jsonb_agg(payload), '["healthy"]', 'a peek skips jobs whose max_attempts was lowered to what they have spent')
FROM queue_peek('lowered');
SELECT is(claimed('lowered', 1), '["healthy"]', 'and so does a claim');
SELECT sweep_expired('lowered');
SELECT is(count_jobs('lowered', 'dead'), 10, 'they do not stay pending for ever');

SELECT queue_enqueue_batch('savepoint', numbers(3));
SAVEPOINT before_claim;
SELECT count(queue_ack(lease)) FROM queue_claim('savepoint', 'w', 3);
SELECT queue_enqueue('savepoint', '"undone"'), claimed('savepoint'), claimed('savepoint');
ROLLBACK TO before_claim;
SELECT is(jsonb_agg(jsonb_build_array(payload, attempt)), '[[1, 1], [2, 1], [3, 1]]',
          'a rollback to a savepoint undoes claims, acks and enqueues') FROM queue_claim('savepoint', 'w', 9);

SELECT queue_enqueue_batch('statement', numbers(3));
SELECT is(jsonb_agg(payload), '[1, 2, 3]', 'claims in one statement see one another')
FROM generate_series(1, 5) n, queue_claim('statement', 'w' || n);

SELECT * FROM finish();
ROLLBACK;
