"""Bindings, and the jobs that a publish makes by them."""

from psycopg.types.json import Jsonb

from .job_calls import random_job, store

PATTERNS = ("a.b", "a.*", "*.b", "#", "a.#", "#.b", "a.#.b", "*.*.*", "b")
TOPICS = ("a", "b", "a.b", "a.a", "b.a", "a.a.b", "b.b.a.b")


def matches(pattern, words):
    if not pattern:
        return not words
    if pattern[0] == "#":
        return any(matches(pattern[1:], words[skipped:]) for skipped in range(len(words) + 1))
    return bool(words) and pattern[0] in ("*", words[0]) and matches(pattern[1:], words[1:])


def in_this_run(world, name):
    """Runs share a database, and so its bindings."""
    return f"{world.queues[0]}.{name}"


def bind(world, session):
    binding = world.random.choice(PATTERNS), world.random.choice(world.queues)
    is_bound = bool(session.txn.get(("binding", *binding)))
    assert session.value("topic_bind", in_this_run(world, binding[0]), binding[1]) == (not is_bound)
    if not is_bound:
        session.txn.put(("binding", *binding), binding)


def unbind(world, session):
    binding = world.random.choice(session.txn.rows("binding") or [(PATTERNS[0], world.queues[0])])
    is_bound = bool(session.txn.get(("binding", *binding)))
    assert session.value("topic_unbind", in_this_run(world, binding[0]), binding[1]) == is_bound
    if is_bound:
        session.txn.put(("binding", *binding), None)


def publish(world, session):
    txn, topic, payload = session.txn, world.random.choice(TOPICS), world.serial()
    job, options = random_job(world, world.pick_queue(session))
    rows = session.call("topic_publish", in_this_run(world, topic), Jsonb(payload), **options)
    bound = {queue for pattern, queue in txn.rows("binding") if matches(pattern.split("."), topic.split("."))}
    assert sorted(row.queue for row in rows) == sorted(bound)
    for row in rows:
        store(world, session, job, id=row.id, queue=row.queue, payload=payload)
