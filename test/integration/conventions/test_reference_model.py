"""Random calls from several connections agree with the reference model.

Nothing rescans a queue from its start, so a job that a hint has passed stays behind
and shows as a claim that misses it. CAPSTAN_MODEL_SEEDS=0-99 runs more seeds; a failure
prints its seed and every call that led to it.
"""

import os
from collections import Counter
from dataclasses import replace

import pytest

from support.model import (
    burst_calls,
    child_calls,
    claim_calls,
    job_calls,
    outcome_calls,
    relation_calls,
    settings_calls,
    topic_calls,
    workflow_calls,
)
from support.model.run import Profile, Run
from support.tallies import make_tallies

FIRST, _, LAST = os.environ.get("CAPSTAN_MODEL_SEEDS", "0").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)
STEPS = 800

CORE = {
    job_calls.enqueue: 12,
    job_calls.enqueue_batch: 3,
    claim_calls.claim: 24,
    claim_calls.reclaim: 2,
    claim_calls.peek: 3,
    claim_calls.explain: 3,
    claim_calls.claim_in_the_future: 1,
    claim_calls.sweep: 2,
    job_calls.ack: 10,
    job_calls.ack_batch: 3,
    job_calls.retry: 5,
    job_calls.fail: 1,
    job_calls.release: 3,
    job_calls.heartbeat: 5,
    job_calls.cancel: 3,
    job_calls.update: 3,
    job_calls.redrive: 2,
    job_calls.redrive_all: 2,
    job_calls.purge: 0.7,
    settings_calls.configure_partition: 1,
    settings_calls.pause: 0.5,
    settings_calls.resume: 3,
}
LIMITS = {settings_calls.configure: 3}
KEYS = {job_calls.enqueue_with_key: 14, job_calls.enqueue_batch_with_keys: 4, job_calls.find: 3, job_calls.enqueue: 4}
BURSTS = {
    burst_calls.debounce: 25,
    burst_calls.sweep: 2,
    claim_calls.sweep: 0,
    job_calls.retry: 14,
    job_calls.ack: 3,
    **dict.fromkeys([job_calls.enqueue, job_calls.enqueue_batch, job_calls.update], 0),
    **dict.fromkeys([job_calls.redrive, job_calls.redrive_all], 0),
}
GROUPS = {settings_calls.subscribe: 3, settings_calls.unsubscribe: 0.5}
RELATIONS = {relation_calls.enqueue_member: 12, relation_calls.enqueue_dependent: 6, job_calls.enqueue: 2}
OUTCOMES = {
    outcome_calls.result: 12,
    outcome_calls.sweep_everything: 3,
    outcome_calls.create: 3,
    outcome_calls.add: 14,
    outcome_calls.seal: 4,
    job_calls.enqueue: 1,
    job_calls.enqueue_batch: 1,
    job_calls.redrive: 0,
    job_calls.redrive_all: 0,
}
TOPICS = {topic_calls.bind: 3, topic_calls.unbind: 3, topic_calls.publish: 14, job_calls.enqueue: 2}
WORKFLOWS = {
    workflow_calls.start: 10,
    workflow_calls.claim: 30,
    workflow_calls.step: 5,
    workflow_calls.wait: 20,
    workflow_calls.suspend: 4,
    workflow_calls.complete: 8,
    workflow_calls.retry: 3,
    workflow_calls.send: 8,
    workflow_calls.cancel: 2,
    workflow_calls.cancel_between_steps: 2,
    workflow_calls.resume: 2,
    workflow_calls.delete: 3,
}

EVERY_LIMIT = tuple(settings_calls.VALUES)
PARTITIONS = (None, "a", "a", "b", "c")
BOTH_KINDS = ("job", "workflow")

PROFILES = {
    "core": Profile(CORE),
    "limits": Profile(CORE | LIMITS, EVERY_LIMIT, PARTITIONS),
    "ordering": Profile(CORE | LIMITS, ("ordered",) * 3 + ("fair",), PARTITIONS),
    "keys": Profile(CORE | KEYS),
    "bursts": Profile(CORE | BURSTS),
    "relations": Profile(CORE | RELATIONS),
    "outcomes": Profile(CORE | OUTCOMES),
    "topics": Profile(CORE | GROUPS | TOPICS),
    "groups": Profile(CORE | LIMITS | KEYS | GROUPS, EVERY_LIMIT, PARTITIONS),
    "workflows": Profile(CORE | LIMITS | WORKFLOWS, EVERY_LIMIT, PARTITIONS, BOTH_KINDS),
    "children": Profile(CORE | WORKFLOWS | {child_calls.start: 12, workflow_calls.start: 1}, kinds=BOTH_KINDS),
}


def play(db, profile):
    handed_out = Counter()
    for seed in SEEDS:
        handed_out += Run(db, profile, seed).play(STEPS)
    assert all(handed_out[kind] > 10 for kind in profile.kinds), "too idle to tell"


def forget_hints(world, session):
    """A write that bypasses the library makes it forget all that it knew of the table."""
    session.sql("SELECT capstan.queue_enqueue('wipe', '1'); DELETE FROM capstan.entry WHERE queue = 'wipe'")


def crowd_out_hints(world, session):
    """Claims from so many queues that the smallest hint memory forgets some or all of the others."""
    lanes = world.random.choice((200, 400, 800))
    session.sql("SELECT count(*) FROM generate_series(1, %s) AS n, capstan.queue_claim('crowd-' || n, 'w')", [lanes])


def count_by_tally(world, session):
    queue = world.queues[0]
    if not session.txn.written_elsewhere(("queue", queue)):
        session.call("now", may_wait=False)  # Sets the session's clock.
        session.sql(make_tallies(queue, "abc"))


@pytest.mark.parametrize("name", PROFILES)
def test_random_calls_agree_with_the_model(db, name):
    play(db, PROFILES[name])


@pytest.mark.parametrize("settings", [("fair",), ("fair", "partition_concurrency", "partition_worker_concurrency")])
def test_lines_can_be_named_apart_from_partitions(db, settings):
    """Once a queue has been fair, its claims read it by partition."""
    calls = CORE | WORKFLOWS | {settings_calls.configure: 3, job_calls.enqueue: 30}
    play(db, Profile(calls, ("ordered",) * 4 + settings, PARTITIONS, BOTH_KINDS, (None, "a", "x", "x", "y", "z")))


@pytest.mark.parametrize("name", ["groups", "workflows"])
def test_hints_can_be_wiped_at_any_moment(db, name):
    profile = PROFILES[name]
    play(db, replace(profile, calls=profile.calls | {forget_hints: 5}))


def test_leases_can_be_counted_by_tally(db):
    limits = tuple(setting for setting in EVERY_LIMIT if "concurrency" in setting)
    play(db, Profile(CORE | LIMITS | {count_by_tally: 6, forget_hints: 1}, limits, PARTITIONS))


def test_the_servers_own_calls_can_do_all_the_writing(new_server):
    db = new_server(capstan__page_writes=False, capstan__maintenance=False).create_database()
    play(db, PROFILES["workflows"])


def test_the_smallest_hint_memory_is_enough(new_server):
    db = new_server(capstan__hint_memory="256kB", capstan__maintenance=False).create_database()
    profile = PROFILES["limits"]
    play(db, replace(profile, calls=profile.calls | KEYS | {crowd_out_hints: 4}))
