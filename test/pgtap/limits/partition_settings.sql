-- Limits and weights of single partitions.
\ir ../helpers/labelled_jobs.psql

SELECT is(capstan.partition_configure('q', 'a', concurrency => 1)::text, '(q,a,1,,,1)', 'the call returns the settings');
SELECT put('q', 'a1 a2 a3 a4 b1 b2 x');
SELECT is(peek('q'), 'a1 b1 b2 x', 'a peek obeys a limit on a queue that has none');
SELECT is(grab('q'), 'a1 b1 b2 x', 'and so does a claim');
SELECT results_eq($$SELECT reason, detail FROM capstan.queue_explain('q')$$,
    $$VALUES ('partition_concurrency', 'partition "a" is at its partition_concurrency, which partition_configure set to 1')$$,
    'queue_explain says whose limit it is');
SELECT capstan.partition_configure('q', 'a', concurrency => 2);
SELECT is(grab('q'), 'a2', 'a higher limit applies from the next claim');
SELECT is(capstan.partition_configure('q', 'a', reset => '{Concurrency}')::text, '(q,a,,,,1)', 'reset removes a limit');
SELECT is(grab('q'), 'a3 a4', 'which then holds nothing back');
SELECT is_empty('SELECT * FROM capstan.partitions', 'a partition with nothing of its own is not listed');

SELECT capstan.queue_configure('tiers', partition_concurrency => 2, concurrency => 7);
SELECT capstan.partition_configure('tiers', 'gold', concurrency => 4), capstan.partition_configure('tiers', 'off', 0);
SELECT put('tiers', 'off1 gold1 gold2 gold3 gold4 gold5 free1 free2 free3 more1 more2');
SELECT is(grab('tiers'), 'gold1 gold2 gold3 gold4 free1 free2 more1',
    'a limit may be above or below the others'', and the limit of the whole queue still holds');

SELECT capstan.queue_configure('rates', partition_rate_limit => 1, partition_rate_period => '1 hour');
SELECT capstan.partition_configure('rates', 'fast', rate_limit => 2, rate_period => '1 minute');
SELECT capstan.partition_configure('rates', 'slow', concurrency => 5);
SELECT put('rates', 'fast1 fast2 fast3 slow1 slow2');
SELECT is(grab('rates'), 'fast1 fast2 slow1', 'a partition keeps those of the queue''s limits that it does not replace');
SELECT is((SELECT next_change_at FROM capstan.queue_explain('rates', partition_key => 'fast')), instant('1 minute'),
    'its rate has its own period');
SELECT advance('1 minute');
SELECT is(grab('rates'), 'fast3', 'and frees its claims after that');

SELECT capstan.partition_configure('only', 'r', rate_limit => 1, rate_period => '1 minute');
SELECT capstan.queue_subscribe('only', 'g'), capstan.queue_subscribe('only', 'h');
SELECT put('only', 'r1 r2 s1 s2');
SELECT is(grab('only', as_group => 'g'), 'r1 s1 s2', 'a rate needs none on the queue');
SELECT is(grab('only', as_group => 'h'), 'r1 s1 s2', 'each consumer group has it to itself');

SELECT is(capstan.partition_configure('rates', 'fast', weight => 5)::text, '(rates,fast,,2,00:01:00,5)', 'settings merge');
SELECT refuses($$capstan.partition_configure('q', 'a', rate_limit => 1)$$, '22023', 'rate_limit needs rate_period');
SELECT refuses($$capstan.partition_configure('rates', 'fast', reset => '{rate_limit}')$$, '22023', 'rate_period needs');
SELECT refuses($$capstan.partition_configure('q', 'a', concurrency => -1)$$, '22023', 'concurrency');
SELECT refuses($$capstan.partition_configure('q', 'a', weight => 0)$$, '22023', 'weight');
SELECT refuses($$capstan.partition_configure('q', 'a', weight => 1000001)$$, '22023', 'weight must be at most');
SELECT refuses($$capstan.partition_configure('q', 'a', weight => 2, reset => '{weight}')$$, '22023', 'both given');
SELECT refuses($$capstan.partition_configure('q', 'a', reset => '{fair}')$$, '22023', 'reset');
SELECT refuses($$capstan.partition_configure('q', NULL, 1)$$, '22004', 'partition_key');

SELECT capstan.queue_drop('tiers');
SELECT results_eq('SELECT queue, partition_key FROM capstan.partitions ORDER BY 1, 2',
    $$VALUES ('only' COLLATE "C", 'r' COLLATE "C"), ('rates', 'fast'), ('rates', 'slow')$$, 'a drop removes its queue''s');
SELECT put('tiers', 'off2');
SELECT is(grab('tiers'), 'off2', 'and they bind no more');

SELECT * FROM finish();
ROLLBACK;
