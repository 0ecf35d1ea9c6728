# The holder acts just before its deadline and commits after it. What was accepted stays accepted.

setup
{
  SET capstan.fake_now = '2030-01-01 00:00:00+00';
  DO $$ BEGIN
    PERFORM capstan.queue_enqueue('deadline', '1', max_attempts => 1, lease_duration => '10 s');
    PERFORM capstan.queue_enqueue('deadline', '2', max_attempts => 2, lease_duration => '10 s');
  END $$;
  CREATE TABLE held AS SELECT lease FROM capstan.queue_claim('deadline', 'holder', 2);
}
teardown { DROP TABLE held; DO $$ BEGIN PERFORM capstan.queue_drop('deadline'); END $$; }

session holder
setup { SET capstan.fake_now = '2030-01-01 00:00:09+00'; BEGIN; }
step ack { SELECT capstan.queue_ack(lease) FROM held; }
step heartbeat { SELECT capstan.queue_heartbeat(lease) FROM held; }
step commit { COMMIT; }
step rollback { ROLLBACK; }

session other
setup { SET capstan.fake_now = '2030-01-01 00:00:11+00'; }
step sweep { SELECT capstan.sweep_expired('deadline'); }
step claim { SELECT payload, attempt FROM capstan.queue_claim('deadline', 'other', 9); }
step cancel { SELECT capstan.queue_cancel(min(id)) FROM capstan.jobs WHERE queue = 'deadline'; }
step show { SELECT payload, state, attempts FROM capstan.jobs WHERE queue = 'deadline' ORDER BY id; }

permutation ack sweep claim commit claim show
permutation ack sweep claim rollback claim show
permutation heartbeat sweep claim commit claim show
permutation ack cancel commit show

# The other way round: the lease ended first, so the ack is refused although its own clock is in time.
permutation claim ack commit show
