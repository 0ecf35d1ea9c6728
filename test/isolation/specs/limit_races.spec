# Limits count the claims of open transactions, and no claim waits for one.

setup {
    DO $$ BEGIN
        PERFORM capstan.queue_enqueue('q', to_jsonb(n), partition_key => 'p') FROM generate_series(1, 1000) AS n;
    END $$;
}
teardown { DO $$ BEGIN PERFORM capstan.queue_drop('q'); END $$; }

session operator
step concurrency { SELECT concurrency FROM capstan.queue_configure('q', concurrency => 5); }
step per_worker { SELECT worker_concurrency FROM capstan.queue_configure('q', worker_concurrency => 5); }
step rate { SELECT rate_limit FROM capstan.queue_configure('q', rate_limit => 5, rate_period => '1 day'); }
step per_partition { SELECT partition_concurrency FROM capstan.queue_configure('q', partition_concurrency => 5); }
step partition_rate {
    SELECT partition_rate_limit FROM capstan.queue_configure('q', partition_rate_limit => 5, partition_rate_period => '1 day');
}

session a
setup { BEGIN; }
step a_claim_3 { SELECT count(*) FROM capstan.queue_claim('q', 'w', 3); }
step a_claim_5 { SELECT count(*) FROM capstan.queue_claim('q', 'w', 5); }
step a_ack { SELECT count(*) FROM capstan.queue_leases('q', 'w') WHERE capstan.queue_ack(lease); }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
setup { BEGIN; }
step b_claim_5 { SELECT count(*) FROM capstan.queue_claim('q', 'w', 5); }
step b_commit { COMMIT; }

permutation concurrency a_claim_5 b_claim_5 a_commit b_claim_5 b_commit
permutation concurrency a_claim_3 b_claim_5 a_rollback b_claim_5 b_commit
permutation per_worker a_claim_3 b_claim_5 a_rollback b_claim_5 b_commit
permutation rate a_claim_3 b_claim_5 a_rollback b_claim_5 b_commit
permutation per_partition a_claim_3 b_claim_5 a_rollback b_claim_5 b_commit
permutation partition_rate a_claim_3 b_claim_5 a_rollback b_claim_5 b_commit

# An ack frees its slot only once it can no longer be rolled back.
permutation concurrency b_claim_5 b_commit a_ack b_claim_5 a_commit b_claim_5

# A limit counts claims that were open when it was set.
permutation a_claim_3 concurrency b_claim_5 a_commit b_commit
