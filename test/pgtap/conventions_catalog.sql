-- What the catalog must say about the API.
\ir helpers/queue.psql

CREATE TEMP VIEW api_function AS SELECT * FROM pg_proc WHERE pronamespace = 'capstan'::regnamespace;
CREATE TEMP VIEW api_view AS SELECT * FROM pg_class WHERE relnamespace = 'capstan'::regnamespace AND relkind IN ('v', 'm');

SELECT is_empty($$ SELECT proname FROM api_function GROUP BY proname HAVING count(*) > 1 $$, 'no two functions share a name');
SELECT is_empty($$ SELECT proname FROM api_function WHERE obj_description(oid, 'pg_proc') IS NULL $$, 'every function has a comment');
SELECT is_empty($$ SELECT relname FROM api_view WHERE obj_description(oid, 'pg_class') IS NULL $$, 'every view has a comment');
SELECT is_empty($$
  SELECT relname, attname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
  WHERE relnamespace = 'capstan'::regnamespace AND relkind IN ('v', 'm', 'c') AND attnum > 0 AND NOT attisdropped
    AND col_description(c.oid, attnum) IS NULL $$, 'every column of a view or result type has a comment');
SELECT is_empty($$
  SELECT identity FROM pg_depend, pg_identify_object(classid, objid, 0)
  WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_capstan') AND schema <> 'capstan' $$,
  'everything is in the schema capstan');
SELECT is_empty($$
  SELECT relname, attname FROM api_view v JOIN pg_attribute ON attrelid = v.oid WHERE attname = 'lease' $$, 'no view shows a lease');

-- Callers may pass arguments by position, so later releases can only append.
SELECT alike(array_to_string(proargnames[1:pronargs], ' ') || ' ', arguments || ' %', name || ' keeps its arguments in order')
FROM (VALUES
  ('queue_enqueue', 'queue payload priority delay run_at expires_in max_attempts name metadata partition_key dedup_key '
                    'on_conflict dedup_for lease_duration backoff_base'),
  ('queue_enqueue_batch', 'queue payloads priority delay run_at expires_in max_attempts name metadata partition_keys '
                          'dedup_keys on_conflict dedup_for lease_duration backoff_base'),
  ('queue_claim', 'queue worker max_jobs wait lease_duration consumer_group'),
  ('queue_ack', 'lease result raise_if_lost'),
  ('queue_ack_batch', 'leases'),
  ('queue_retry', 'lease error delay'),
  ('queue_fail', 'lease error'),
  ('queue_release', 'lease delay'),
  ('queue_heartbeat', 'lease lease_duration'),
  ('queue_heartbeat_batch', 'leases lease_duration'),
  ('queue_cancel', 'id keep'),
  ('queue_update', 'id priority run_at max_attempts'),
  ('queue_get', 'id consumer_group'),
  ('queue_leases', 'queue worker'),
  ('queue_peek', 'queue max_jobs consumer_group'),
  ('queue_read', 'lease'),
  ('queue_reclaim', 'queue worker min_idle max_jobs consumer_group'),
  ('queue_redrive', 'queue ids to_queue max_jobs consumer_group'),
  ('queue_purge', 'queue states ids'),
  ('queue_drop', 'queue'),
  ('queue_pause', 'queue partition_key until'),
  ('queue_resume', 'queue partition_key'),
  ('queue_wait', 'queues timeout kind worker consumer_group app app_version ready'),
  ('sweep_expired', 'queue max_rows')
) AS signatures (name, arguments) LEFT JOIN api_function ON proname = name;

CREATE FUNCTION columns_of(relation regclass) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(attname, ' ' ORDER BY attnum) || ' ' FROM pg_attribute WHERE attrelid = relation AND attnum > 0);
CREATE TEMP TABLE claim AS SELECT * FROM queue_claim('q', 'w');
CREATE TEMP TABLE reclaim AS SELECT * FROM queue_reclaim('q', 'w');
SELECT alike(columns_of('claim'), 'id lease payload queue name metadata attempt max_attempts priority partition_key '
             'enqueued_at lease_expires_at %', 'a claim keeps its columns in order');
SELECT is(columns_of('reclaim'), columns_of('claim'), 'a reclaim has the same');
SELECT alike(columns_of('jobs'), 'id queue consumer_group state name payload metadata priority partition_key dedup_key attempts '
             'max_attempts worker enqueued_at run_at claimed_at lease_expires_at expires_at finished_at last_error result %',
             'the view jobs keeps its columns in order');

SELECT * FROM finish();
ROLLBACK;
