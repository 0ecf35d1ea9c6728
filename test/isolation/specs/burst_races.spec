# A new burst does not wait for the transaction that is running the last one, and still supersedes it.

setup { DO $$ BEGIN PERFORM capstan.queue_debounce('q', 'k', '"old"', '1 us'); END $$; }
teardown { DO $$ BEGIN PERFORM capstan.queue_drop('q'); END $$; }

session a
step a_claim { BEGIN; SELECT payload FROM capstan.queue_claim('q', 'a'); }
step a_debounce { BEGIN; SELECT capstan.queue_debounce('q', 'k', '"slow"', '1 us') > 0 AS stored; }
step a_commit { COMMIT; }
step a_claim_both { BEGIN; SELECT payload FROM capstan.queue_claim('q', 'a', 5); }
step a_retry { SELECT capstan.queue_retry(lease, delay => '1 hour') FROM capstan.queue_leases('q', 'a'); COMMIT; }
step a_retry_now { SELECT capstan.queue_retry(lease, delay => '0') FROM capstan.queue_leases('q', 'a'); }
step a_claim_again { SELECT payload FROM capstan.queue_claim('q', 'a', 5); COMMIT; }

session b
step b_debounce { SELECT capstan.queue_debounce('q', 'k', '"new"', '1 hour') > 0 AS stored; }
step b_look { DO $$ BEGIN PERFORM capstan.sweep_expired(); END $$; SELECT payload FROM capstan.jobs WHERE queue = 'q' ORDER BY id; }

permutation a_claim b_debounce a_retry b_look

# No sweep can come between the retry and the next claim.
permutation a_claim b_debounce a_retry_now a_claim_again b_look

# The earlier bursts get their first runs, even one that had yet to commit, and no others.
permutation a_debounce b_debounce b_look a_commit a_claim_both a_retry_now a_claim_again b_look
