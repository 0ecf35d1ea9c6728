-- A burst of calls that becomes one job.
\ir ../helpers/labelled_jobs.psql

SELECT capstan.queue_debounce('q', 'k', '"one"', '10 s') AS first \gset
SELECT is(grab('q'), '', 'the job waits for its period');
SELECT advance('9 s');
SELECT is(capstan.queue_debounce('q', 'k', '"two"', '10 s'), :first::bigint, 'a further call returns the same job');
SELECT is(capstan.queue_find('q', 'k'), :first::bigint, 'which holds the key');
SELECT advance('9 s');
SELECT is(grab('q'), '', 'and moves it later');
SELECT advance('1 s');
SELECT isnt(capstan.queue_debounce('q', 'k', '"three"', '10 s'), :first::bigint, 'once it is due, a call starts a new job');
SELECT is(grab('q'), 'two', 'the due job has the last payload of its burst');
SELECT capstan.queue_ack(lease_of('two'));
SELECT capstan.queue_debounce('q', 'k', '"four"', '1 s'), advance('1 s');
SELECT is(grab('q'), 'four', 'a shorter period moves the job earlier');
SELECT capstan.queue_retry(lease_of('four'), delay => '1 hour'), capstan.queue_debounce('q', 'k', '"five"', '1 s');
SELECT is(listing('q'), 'five:pending', 'a job that waits for a retry gives way to the next burst');

SELECT capstan.now() AS start \gset
SELECT capstan.queue_debounce('capped', 'k', to_jsonb(n), '10 s', max_wait => '25 s'), advance('8 s') FROM generate_series(1, 3) AS n;
SELECT is(run_at, timestamptz :'start' + '25 s', 'max_wait counts from the first call') FROM capstan.jobs WHERE queue = 'capped';
SELECT advance('1 s');
SELECT is(grab('capped'), '3', 'a steady stream cannot starve the job');
SELECT capstan.queue_debounce('short', 'k', '1', '10 s', max_wait => '2 s');
SELECT is(run_at, capstan.now() + '2 s', 'max_wait also caps the first call') FROM capstan.jobs WHERE queue = 'short';

SELECT capstan.queue_debounce('options', 'k', '1', '1 s', priority => 4, name => 'index', partition_key => 'p');
SELECT is(concat_ws(' ', priority, name, partition_key), '4 index p', 'the options of an enqueue apply') FROM capstan.jobs WHERE queue = 'options';
SELECT capstan.queue_debounce('options', 'k', '2', '1 s', priority => 7, name => 'other', partition_key => 'r', max_attempts => 9,
                              metadata => '1', lease_duration => '7 s', backoff_base => '8 s');
SELECT is(concat_ws(' ', priority, name, partition_key, max_attempts, metadata, lease_duration, backoff_base),
          '7 other r 9 1 00:00:07 00:00:08', 'and so do those of each later call') FROM capstan.jobs WHERE queue = 'options';
SELECT capstan.queue_debounce('options', 'k', '3', '1 s');
SELECT is(concat_ws(' ', priority, name, partition_key, max_attempts, metadata), '0 3 1', 'defaults included, but for metadata')
FROM capstan.jobs WHERE queue = 'options';
SELECT capstan.queue_purge('options');
SELECT is(capstan.queue_find('options', 'k'), NULL, 'a purge frees the key');

SELECT capstan.queue_debounce('renewed', 'k', to_jsonb(n), '30 s', expires_in => '60 s'), advance('20 s') FROM generate_series(1, 3) AS n;
SELECT advance('10 s');
SELECT is(grab('renewed'), '3', 'each call renews the expiry');

SELECT capstan.now() AS start \gset
SELECT capstan.queue_debounce('recapped', 'k', '1', '1 h'), advance('5 s');
SELECT capstan.queue_debounce('recapped', 'k', '2', '1 h', max_wait => '20 s'), capstan.queue_debounce('recapped', 'k', '3', '1 h');
SELECT is(run_at, timestamptz :'start' + '20 s', 'a later max_wait counts from the first call, and stays') FROM capstan.jobs WHERE queue = 'recapped';

SELECT capstan.queue_subscribe('fan', 'g'), capstan.queue_subscribe('fan', 'h');
SELECT capstan.queue_debounce('fan', 'k', '"old"', '1 s'), capstan.queue_debounce('fan', 'k', '"new"', '1 s');
SELECT is(listing('fan'), 'new@g:pending new@h:pending', 'every group gets the last payload');

SELECT capstan.queue_enqueue('plain', '1', dedup_key => 'k', delay => '1 hour');
SELECT refuses($$queue_debounce('plain', 'k', '2', '1 s')$$, 'QC003', '');
SELECT refuses($$queue_debounce('q', NULL, '1', '1 s')$$, '22004', 'dedup_key');
SELECT refuses($$queue_debounce('q', 'k', '1', '-1 s')$$, '22023', 'period');
SELECT refuses($$queue_debounce('q', 'k', '1', '1 s', '-1 s')$$, '22023', 'max_wait');

SELECT * FROM finish();
ROLLBACK;
