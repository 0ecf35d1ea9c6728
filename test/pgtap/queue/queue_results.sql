-- What a job was acked with can be read afterwards.
\ir ../helpers/labelled_jobs.psql

SELECT put('q', 'with without'), grab('q'), queue_ack(lease_of('with'), '{"rows": 5}'), queue_ack(lease_of('without'));
SELECT is(listing('q'), 'with:done', 'only a job with a result is kept');
SELECT is(result, '{"rows": 5}', 'and has it') FROM queue_get(id_of('with'));
SELECT advance('23 hours 59 minutes');
SELECT is(sweep_expired('q')::integer, 0, 'it stays');
SELECT advance('1 minute');
SELECT is(sweep_expired('q')::integer, 1, 'for a day');

SELECT is(result_retention, '1 day', 'other settings do not change that') FROM queue_configure('none', max_attempts => 5);
SELECT is(result_retention, '0', 'done_retention does') FROM queue_configure('none', done_retention => '0');
SELECT put('none', 'unkept'), grab('none'), queue_ack(lease_of('unkept'), '1');
SELECT is(listing('none'), '', 'zero keeps no result');
SELECT queue_configure('brief', done_retention => '1 minute'), put('brief', 'brief'), grab('brief'), queue_ack(lease_of('brief'), '1');
SELECT advance('1 minute');
SELECT is(sweep_expired('brief')::integer, 1, 'and a short one keeps it no longer');

CREATE FUNCTION outcome(id bigint, as_group text = NULL) RETURNS text LANGUAGE sql AS $$
    SELECT concat_ws(' ', state, result, error) FROM capstan.queue_result(id, consumer_group => as_group)
$$;
SELECT queue_configure('drops', on_exhausted => 'drop'), put('r', 'valued bare failed cancelled running'), put('drops', 'dropped');
SELECT grab('r'), grab('drops'), put('r', 'waiting purged');
CREATE TEMP TABLE asked AS SELECT id, payload #>> '{}' AS label FROM jobs WHERE queue IN ('r', 'drops');
SELECT queue_ack(lease_of('valued'), '5'), queue_ack(lease_of('bare')), queue_fail(lease_of('failed'), 'boom'),
       queue_cancel(id_of('cancelled')), queue_fail(lease_of('dropped'), 'bad'), queue_purge('r', ids => ARRAY[id_of('purged')]);
SELECT is(string_agg(outcome(id), ', ' ORDER BY id),
          'done 5, done, dead boom, cancelled cancelled, processing, dead bad, pending, cancelled purged',
          'queue_result tells how a job stands, whether or not it is still there') FROM asked;
SELECT is(state, 'pending', 'a wait that runs out tells that too') FROM queue_result(id_of('waiting'), '1 ms');
SELECT is(outcome(9000000000000000) || outcome(-1), 'unknownunknown', 'an id that was never given out is unknown');
SELECT advance('7 days'), sweep_expired(), queue_enqueue('new', '"new"') AS new \gset
SELECT grab('new'), queue_ack(lease_of('new'));
SELECT is(string_agg(outcome(id), ' '), 'unknown unknown', 'a forgotten failure never turns into a success')
FROM asked WHERE label IN ('cancelled', 'dropped');
SELECT is(outcome(:new), 'done', 'and later jobs are still known');

SELECT queue_subscribe('fan', 'g'), queue_subscribe('fan', 'h'), queue_enqueue('fan', '"shared"') AS shared \gset
SELECT grab('fan', as_group => 'g'), queue_fail(lease_of('shared', 'g'), 'boom');
SELECT is(outcome(:shared), 'pending', 'a job has not ended until all its copies have');
SELECT grab('fan', as_group => 'h'), queue_ack(lease_of('shared', 'h'));
SELECT is(ARRAY[outcome(:shared), outcome(:shared, 'h')], '{dead boom,done}', 'and then the worst counts, unless a group is named');
SELECT refuses(format($$outcome(%s, 'typo')$$, :shared), 'QC004', 'does not exist');

SELECT * FROM finish();
ROLLBACK;
