# A partition with one slot passes it on at once, with no sweep, however an ack and an enqueue interleave.

teardown { DO $$ BEGIN PERFORM capstan.queue_drop('q'); END $$; }

session worker
step limited { SELECT partition_concurrency FROM capstan.queue_configure('q', partition_concurrency => 1); }
step ordered { SELECT ordered FROM capstan.queue_configure('q', ordered => true); }
step enqueue { SELECT capstan.queue_enqueue('q', '"committed first"', partition_key => 'p') > 0 AS stored; }
step claim { SELECT payload FROM capstan.queue_claim('q', 'w', 10); }
step retry { SELECT capstan.queue_retry(lease, delay => '0') FROM capstan.queue_leases('q', 'w'); }

session a
setup { BEGIN; }
step a_enqueue { SELECT capstan.queue_enqueue('q', '"from a"', partition_key => 'p') > 0 AS stored; }
step a_commit { COMMIT; }

session b
setup { BEGIN; }
step b_ack { SELECT capstan.queue_ack(lease) FROM capstan.queue_leases('q', 'w'); }
step b_commit { COMMIT; }

permutation limited enqueue claim a_enqueue b_ack claim a_commit claim b_commit claim
permutation limited enqueue claim a_enqueue b_ack b_commit claim a_commit claim
permutation ordered enqueue claim b_ack a_enqueue a_commit claim b_commit claim

# A lower id that commits late holds nobody up, and waits for the job whose turn it is.
permutation ordered a_enqueue enqueue claim a_commit claim retry claim b_ack b_commit claim
