"""The Node examples beside the libraries that a Node application would otherwise use."""

from collections.abc import Iterator

from ..database import Load
from ..harness import Bench
from ..node import NodePeer
from ..results import SUBJECT, Result, at_least


def worker(bench: Bench) -> Iterator[Result]:
    """jobs through the Node worker, beside graphile-worker and pg-boss"""
    systems = (SUBJECT, "graphile-worker", "pg-boss")
    trials = {system: NodePeer(bench, "jobs", system).trial for system in systems}
    samples = bench.race(trials, Load(batch=250))
    yield Result("Node: jobs enqueued, run and acked", "jobs/s", samples)


def runner(bench: Bench) -> Iterator[Result]:
    """five-step workflows through the Node runner, beside the DBOS SDK"""
    trials = {system: NodePeer(bench, "workflows", system).trial for system in (SUBJECT, "DBOS")}
    samples = bench.race(trials)
    must, aim = at_least(5, "DBOS"), at_least(10, "DBOS")
    yield Result("Node: five-step workflows", "workflows/s", samples, [must], [aim])
