-- A debounced job does not run again once a later burst of its key has begun.
\ir ../helpers/labelled_jobs.psql

CREATE FUNCTION burst(queue text, label text) RETURNS void LANGUAGE sql AS $$
    SELECT capstan.queue_debounce(queue, 'k', to_jsonb(label), '1 s', backoff_base => '1 minute'), advance('1 s')
$$;

SELECT burst(q, q || ' old'), grab(q), burst(q, q || ' new') FROM unnest('{retry,release,lapse,ack}'::text[]) AS q;
SELECT is(ARRAY[queue_retry(lease_of('retry old')), queue_release(lease_of('release old')), queue_ack(lease_of('ack old'))],
          '{t,t,t}', 'the run that is under way may end as it likes');
SELECT advance('1 hour');
SELECT is(grab(q), q || ' new', 'only the new payload runs after a ' || q) FROM unnest('{retry,release,lapse,ack}'::text[]) AS q;

SELECT burst('backoff', 'stale'), grab('backoff'), queue_retry(lease_of('stale')), burst('backoff', 'fresh');
SELECT is(listing('backoff'), 'fresh:pending', 'one that waits for its retry is deleted');

SELECT burst('backlog', 'first'), burst('backlog', 'second');
SELECT is(grab('backlog'), 'first second', 'one that fell due in time has its first run');
SELECT queue_retry(lease_of('first'), delay => '0'), queue_retry(lease_of('second'), delay => '0');
SELECT is(grab('backlog'), 'second', 'but no other');

SELECT burst('alone', 'only'), grab('alone'), queue_retry(lease_of('only'), delay => '0');
SELECT is(queue_find('alone', 'k'), NULL, 'a job that has run does not hold its key');
SELECT is(grab('alone'), 'only', 'and without a later burst it is retried');
SELECT queue_enqueue('alone', '"replacement"', dedup_key => 'k', on_conflict => 'replace'), queue_retry(lease_of('only'), delay => '0');
SELECT is(grab('alone'), 'replacement', 'a replacement supersedes it too');

SELECT * FROM finish();
ROLLBACK;
