-- Jobs that wait for others.
\ir ../helpers/labelled_jobs.psql

CREATE FUNCTION after(queue text, label text, parents text) RETURNS bigint LANGUAGE sql AS $$
    SELECT capstan.queue_enqueue(queue, to_jsonb(label),
                                 depends_on => ARRAY(SELECT id_of(parent) FROM string_to_table(parents, ' ') AS parent))
$$;

SELECT put('q', 'left'), put('other', 'right'), after('q', 'join', 'left right left'), put('q', 'free');
SELECT is(waiting_for, ARRAY[id_of('left'), id_of('right')], 'the view shows what a job waits for') FROM job(id_of('join'));
SELECT is(grab('q'), 'left free', 'it is in no claim''s way');
SELECT is((reason, detail), ('depends_on'::text, format('job %s is waiting for job %s and 1 more', id_of('join'), id_of('left'))),
          'queue_explain says why') FROM queue_explain('q');
SELECT queue_ack(lease_of('left')), grab('other'), queue_fail(lease_of('right')), sweep_expired();
SELECT is(grab('q'), '', 'it keeps waiting while one is dead');
SELECT matches(detail, id_of('right') || ', which is dead', 'and queue_explain names that one') FROM queue_explain('q');
SELECT advance('1 minute'), queue_redrive('other'), grab('other'), queue_ack(lease_of('right'), '"kept"');
SELECT is((waiting_for, run_at), (NULL::bigint[], instant('1 minute')), 'the last ack makes it due') FROM job(id_of('join'));
SELECT is(grab('q'), 'join', 'with no sweep');

SELECT put('d', 'first'), queue_enqueue('d', '"later"', delay => '1 hour', depends_on => ARRAY[id_of('first')]);
SELECT grab('d'), queue_ack(lease_of('first'));
SELECT is(grab('d'), '', 'its own delay still holds');

SELECT queue_configure('line', ordered => true), put('elsewhere', 'gate');
SELECT queue_enqueue('line', '"a1"', partition_key => 'a', depends_on => ARRAY[id_of('gate')]), put('line', 'a2');
SELECT is(grab('line'), 'a2', 'a waiting job does not hold up its line');
SELECT grab('elsewhere'), queue_ack(lease_of('gate'));
SELECT is(grab('line'), '', 'and takes its turn once it is free');
SELECT queue_ack(lease_of('a2'));
SELECT is(grab('line'), 'a1', 'one at a time');

SELECT put('c', 'root'), after('c', 'child', 'root'), after('c', 'grandchild', 'child'), id_of('root') AS root \gset
SELECT queue_cancel(:root, keep => true);
SELECT is(listing('c'), 'root:dead child:dead grandchild:dead', 'a cancel reaches all that depend on it');
SELECT is((cancelled, last_error), (true, format('job %s, which it depends on, was cancelled', :root)), 'and they say why')
FROM job(id_of('child'));
SELECT queue_redrive('c', ARRAY[id_of('child')]);
SELECT is(listing('c'), 'root:dead child:dead grandchild:dead', 'redriving the dependent alone does not run it');
SELECT queue_redrive('c', ARRAY[:root, id_of('child'), id_of('grandchild')]);
SELECT is(grab('c'), 'root', 'redriving all of them restores the order');
SELECT queue_ack(lease_of('root'));
SELECT is(grab('c'), 'child', 'step by step');

SELECT queue_configure('drops', on_exhausted => 'drop'), put('drops', 'dropped'), put('r', 'purged'),
       queue_configure('brief', dead_retention => '1 minute'), put('brief', 'forgotten');
SELECT after('x', 'x' || parent, parent) FROM unnest('{dropped,purged,forgotten}'::text[]) AS parent;
SELECT id_of('dropped') AS dropped \gset
SELECT grab('drops'), queue_fail(lease_of('dropped')), queue_purge('r'), grab('brief'), queue_fail(lease_of('forgotten'));
SELECT is(listing('x'), 'xdropped:dead xpurged:dead xforgotten:pending', 'so does any removal without success');
SELECT advance('1 minute'), sweep_expired();
SELECT matches(last_error, 'was removed without having succeeded', 'the end of a dead job''s retention too') FROM job(id_of('xforgotten'));

SELECT queue_enqueue('gone', '"acked"') AS acked \gset
SELECT grab('gone'), queue_ack(lease_of('acked')), queue_enqueue('gone', '"at once"', depends_on => ARRAY[:acked]::bigint[]),
       queue_enqueue('gone', '"never"', depends_on => ARRAY[:acked, :dropped]::bigint[]), queue_enqueue('gone', '"none"', depends_on => '{}');
SELECT is(listing('gone') || ' / ' || grab('gone'), 'at once:pending never:dead none:pending / at once none',
          'an id that is gone counts as it ended');
SELECT refuses($$queue_enqueue('q', '1', depends_on => '{9000000000000000}')$$, 'QC004', 'is unknown');
SELECT refuses($$queue_enqueue('q', '1', depends_on => '{0}')$$, 'QC004', 'is unknown');
SELECT refuses($$queue_enqueue('q', '1', depends_on => '{NULL}')$$, '22004', 'depends_on');
SELECT refuses(format($$queue_enqueue('q', '1', dedup_key => 'k', on_conflict => 'replace', depends_on => '{%s}')$$, :acked),
               '22023', 'combined with depends_on');

SELECT queue_subscribe('fan', 'g'), queue_subscribe('fan', 'h'), put('fan', 'shared'), after('fan', 'next', 'shared');
SELECT grab('fan', as_group => 'g'), queue_ack(lease_of('shared', 'g'));
SELECT is(grab('fan', as_group => 'g'), '', 'a job has succeeded only when every group has acked it');
SELECT grab('fan', as_group => 'h'), queue_ack(lease_of('shared', 'h'));
SELECT is(peek('fan', 'g') || ' ' || peek('fan', 'h'), 'next next', 'and then every copy of the dependent is due');

SELECT put('e', 'slow'), queue_enqueue('fan', '"impatient"', expires_in => '1 minute', depends_on => ARRAY[id_of('slow')]);
SELECT advance('1 minute'), sweep_expired(), queue_redrive('fan', to_queue => 'moved', consumer_group => 'g');
SELECT is(listing('moved') || grab('moved'), 'impatient:pending', 'a dependent that expired and is redriven elsewhere still waits');
SELECT grab('e'), queue_ack(lease_of('slow'));
SELECT is(grab('moved'), 'impatient', 'until its parent succeeds');

SELECT put('wide', 'source');
SELECT array_agg(id) AS middle FROM queue_enqueue_batch('wide', numbers(6000), depends_on => ARRAY[id_of('source')]) AS id \gset
SELECT queue_enqueue_batch('wide', numbers(6000), depends_on => ARRAY[id_of('source')]) OFFSET 6000;
SELECT queue_enqueue('sink', '"sink"', depends_on => :'middle'), grab('wide'), queue_ack(lease_of('source')), sweep_expired();
SELECT is(queue_ack_batch(ARRAY(SELECT lease FROM queue_claim('wide', 'w', 20000)))::integer, 12000,
          'what one call cannot release, a sweep does');
SELECT sweep_expired();
SELECT is(grab('sink'), 'sink', 'and a job can wait for thousands');
SELECT refuses($$queue_enqueue_batch('q', numbers(1001), depends_on => array_fill(1::bigint, '{1000}'))$$, '54000', '1001000 dependencies');

SELECT advance('8 days'), sweep_expired(), queue_redrive('x', ARRAY[id_of('xdropped')]);
SELECT is((job(id_of('xdropped'))).state, 'dead', 'a failure is remembered for as long as a dependent is there');
SELECT queue_purge(queue, '{pending,processing,dead}') FROM unnest('{x,gone,c,fan}'::text[]) AS queue;
SELECT is(count(*)::integer, 0, 'no dependency outlives its job') FROM dependency WHERE child >= :root;

SELECT * FROM finish();
ROLLBACK;
