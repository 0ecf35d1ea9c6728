# Two transactions meet on one deduplication key.

teardown { DO $$ BEGIN PERFORM capstan.queue_drop('q'); END $$; }

session a
setup { BEGIN; }
step a_enqueue { SELECT capstan.queue_enqueue('q', '"from a"', dedup_key => 'k') > 0 AS stored; }
step a_debounce { SELECT capstan.queue_debounce('q', 'k', '"from a"', '1 hour') > 0 AS stored; }
step a_claim { SELECT payload, attempt FROM capstan.queue_claim('q', 'a'); }
step a_ack { SELECT capstan.queue_ack(lease) FROM capstan.queue_leases('q', 'a'); }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }
step a_begin { BEGIN; }

session b
setup { CREATE TEMP TABLE answer (id bigint); }
step b_seed { SELECT capstan.queue_enqueue('q', '"original"', dedup_key => 'k') > 0 AS stored; }
step b_keep { INSERT INTO answer SELECT capstan.queue_enqueue('q', '"from b"', dedup_key => 'k', on_conflict => 'keep'); }
step b_replace { INSERT INTO answer SELECT capstan.queue_enqueue('q', '"from b"', dedup_key => 'k', on_conflict => 'replace'); }
step b_error { INSERT INTO answer SELECT capstan.queue_enqueue('q', '"from b"', dedup_key => 'k'); }
step b_debounce { INSERT INTO answer SELECT capstan.queue_debounce('q', 'k', '"from b"', '1 hour'); }
step b_claim { SELECT payload, attempt FROM capstan.queue_claim('q', 'b', 10); }
step b_list {
    SELECT payload, state, attempts, id IN (TABLE answer) AS b_has_its_id, id = capstan.queue_find('q', 'k') AS holds_key
    FROM capstan.jobs ORDER BY id;
}
teardown { DROP TABLE answer; }

# Whichever way the first producer ends, one job exists and the second has its id.
permutation a_enqueue b_keep a_rollback b_list
permutation a_enqueue b_keep a_commit b_list
permutation a_enqueue b_error a_rollback b_list
permutation a_enqueue b_error a_commit b_list
permutation a_enqueue b_replace a_commit b_list
permutation a_debounce b_debounce a_commit b_list

# A replacement never rewrites a job that is being claimed, and is never lost.
permutation b_seed a_claim b_replace a_commit b_list b_claim a_ack b_list
permutation b_seed a_claim b_replace a_rollback b_list b_claim

# An ack that is rolled back never freed the key.
permutation b_seed a_claim a_commit a_begin a_ack b_replace a_rollback b_list
