"""Calls that change a queue while it has jobs."""

from dataclasses import replace
from math import inf

from .rules import RATE_PERIOD
from .session import duration, instant

VALUES = {
    "concurrency": (0, 2, 3, 5),
    "worker_concurrency": (1, 3),
    "rate_limit": (3, 8),
    "partition_concurrency": (0, 1, 1, 2),
    "partition_worker_concurrency": (1, 2),
    "partition_rate_limit": (1, 3),
    "ordered": (True,),
    "fair": (True,),
}


def period_of(setting):
    return [setting.replace("limit", "period")] if "rate" in setting else []


def change(session, queue, setting, value):
    settings = {name: old for name, old in queue.settings.items() if name != setting}
    if value is None:
        options = {"reset": [setting, *period_of(setting)]}
    else:
        settings[setting] = value
        options = {name: duration(RATE_PERIOD) for name in period_of(setting)}
        options[setting] = value
    session.call("queue_configure", queue.name, **options)
    era = queue.rate_era + ("rate" in setting)
    session.txn.put(("queue", queue.name), replace(queue, settings=settings, rate_era=era))


def configure(world, session):
    queue = world.pick_queue(session)
    setting = world.random.choice(world.profile.settings)
    keep = 0.3 if setting in queue.settings else 1.5 / (1 + len(queue.settings))
    value = world.random.choice(VALUES[setting])
    change(session, queue, setting, value if world.random.random() < keep else None)


def override(session, queue, partition, setting, value):
    """Sets or resets a partition's own value for partition_concurrency or partition_rate_limit."""
    name = setting.removeprefix("partition_")
    overrides = {key: old for key, old in queue.overrides.items() if key != (partition, setting)}
    if value is None:
        options = {"reset": [name, *period_of(name)]}
    else:
        overrides[partition, setting] = value
        options = {name: value} | {period: duration(RATE_PERIOD) for period in period_of(name)}
    session.call("partition_configure", queue.name, partition, **options)
    era = queue.rate_era + ("rate" in setting)
    session.txn.put(("queue", queue.name), replace(queue, overrides=overrides, rate_era=era))


def configure_partition(world, session):
    queue, partition = world.pick_queue(session), world.pick_partition()
    if partition is None or session.txn.written_elsewhere(("queue", queue.name)):
        return
    setting = world.random.choice(("partition_concurrency", "partition_rate_limit"))
    value = world.random.choice((0, 1, 2, 4, None, None))
    if value is not None or (partition, setting) in queue.overrides:
        override(session, queue, partition, setting, value)


def pause(world, session):
    queue, partition = world.pick_queue(session), world.pick_partition()
    if session.txn.written_elsewhere(("queue", queue.name)):
        return
    until = world.random.choice((None, world.now + 3.5, world.now + 3.5))
    session.call("queue_pause", queue.name, partition_key=partition, until=instant(until))
    paused = {**queue.paused_until, partition: max(until or inf, queue.paused_until.get(partition, -inf))}
    session.txn.put(("queue", queue.name), replace(queue, paused_until=paused))


def resume(world, session, queue=None):
    queue = queue or world.pick_queue(session)
    if session.txn.written_elsewhere(("queue", queue.name)):
        return
    if queue.paused_until:
        partition = next(iter(queue.paused_until))
        session.call("queue_resume", queue.name, partition_key=partition)
        paused = {p: until for p, until in queue.paused_until.items() if p != partition}
        session.txn.put(("queue", queue.name), replace(queue, paused_until=paused))


def set_groups(txn, queue, groups):
    txn.touched.add("groups")
    txn.put(("queue", queue.name), replace(queue, groups=groups, rate_era=queue.rate_era + 1))


def hand_over(txn, jobs, group):
    for entry in jobs:
        txn.put(entry.key, None)
        txn.put(("entry", entry.id, group), replace(entry, group=group))


def subscribe(world, session):
    txn, queue = session.txn, world.pick_queue(session)
    group, backlog = world.random.choice("gh"), world.random.random() < 0.5
    session.call("queue_subscribe", queue.name, group, backlog=backlog)
    if group in queue.groups:
        return
    set_groups(txn, queue, (*queue.groups, group))
    jobs = [entry for entry in txn.rows("entry") if entry.queue == queue.name]
    if not queue.groups:
        hand_over(txn, jobs, group)
    elif backlog:
        txn.touched.update(entry.key for entry in jobs)
        for entry in {entry.id: entry for entry in jobs if entry.live and not entry.replaced}.values():
            copy = entry.unleased(group=group, attempts=0, started=False)
            txn.put(copy.key, world.with_stored_place(session, copy))
    stranded = [e for e in txn.uncommitted_elsewhere("entry") if e.queue == queue.name]
    assert queue.groups or not stranded, f"the first group cannot adopt {stranded}"


def unsubscribe(world, session):
    txn, queue = session.txn, world.pick_queue(session)
    if not queue.groups:
        return
    group = world.random.choice(queue.groups)
    session.call("queue_unsubscribe", queue.name, group)
    groups = tuple(other for other in queue.groups if other != group)
    set_groups(txn, queue, groups)
    jobs = [entry for entry in txn.rows("entry") if (entry.queue, entry.group) == (queue.name, group)]
    if not groups:
        return hand_over(txn, jobs, None)
    for entry in jobs:
        txn.put(entry.key, None)
