# A claim never waits for another transaction, and finds a job at once when that transaction gives it back.

setup { SELECT count(*) AS jobs FROM capstan.queue_enqueue_batch('rollback', ARRAY['1', '2', '3']::jsonb[]); }
teardown { DO $$ BEGIN PERFORM capstan.queue_drop('rollback'); END $$; }

session a
setup { BEGIN; SAVEPOINT s; }
step a_claim { SELECT payload FROM capstan.queue_claim('rollback', 'a'); }
step a_cancel { SELECT capstan.queue_cancel(id) FROM capstan.queue_peek('rollback'); }
step a_undo { ROLLBACK TO s; }
step a_rollback { ROLLBACK; }
step a_commit { COMMIT; }

session b
step b_claim { SELECT payload, attempt FROM capstan.queue_claim('rollback', 'b', 9); }

permutation a_claim b_claim a_commit b_claim
permutation a_claim b_claim a_rollback b_claim
permutation a_claim b_claim a_undo b_claim a_commit
permutation a_cancel b_claim a_rollback b_claim
permutation a_cancel b_claim a_undo b_claim a_commit
