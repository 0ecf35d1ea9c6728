"""How long each screen of the dashboard takes to appear in a browser, over much data and over little."""

import json
import subprocess
import time
from collections.abc import Iterator
from functools import partial

from capstan_dev import ROOT
from capstan_dev.dashboard import PROGRAM, require_browser, require_dashboard
from capstan_dev.processes import DevError

from ..database import ROLE, Database, expect
from ..harness import Bench
from ..results import SUBJECT, Result, at_most

# Each screen's path, and a text that it shows once its data has come.
SCREENS = {
    "Overview": ("./", "Throughput"),
    "Queues": ("queues", "The counts are taken"),
    "One queue": ("queue?name=main", "Throughput"),
    "Pending jobs": ("jobs?queue=main", "Next"),
    "A search of payloads that finds nothing": ("jobs?queue=main&payload=user%3D0", " match"),
    "Failures by cause": ("jobs?queue=main&state=failures", "no such user"),
    "The job with the large payload": ("job?id=1", "The start of"),
    "Batches": ("batches", "import"),
    "One batch": ("batch?name=import", "Its jobs in"),
    "Workflows": ("workflows", "Next"),
    "The long workflow": ("workflow?id=long", "step-99"),
    "Schedules": ("schedules", "At 02:30"),
    "Workers": ("workers", "jobs in main"),
}


def _fill(db: Database, jobs: int) -> None:
    """A million jobs come with 1,000 queues, 10,000 workflows, one of 10,000 steps, and a payload of 10 MB."""
    queues, workflows, payload_bytes = max(jobs // 1000, 1), max(jobs // 100, 100), max(jobs * 10, 50_000)
    db.execute(
        f"""CREATE EXTENSION pg_capstan;
        SELECT capstan.grant_access('{ROLE}', 'admin'), capstan.batch_create('import');
        SELECT capstan.queue_enqueue('main', jsonb_agg(md5(n::text)), priority => -1)
        FROM generate_series(1, {payload_bytes // 36}) AS n"""
    )
    add = """SELECT count(*) FROM capstan.queue_enqueue_batch('main', name => 'send', batch => %s, payloads => ARRAY(
               SELECT jsonb_build_object('user', n, 'note', md5(n::text)) FROM generate_series(1, 1000) AS n))"""
    for thousand in range(jobs // 1000):
        db.execute(add, "import" if thousand % 10 == 0 else None)
    fail = "SELECT count(capstan.queue_fail(lease, 'no such user ' || id)) FROM capstan.queue_claim('main', 'w', 100)"
    for _ in range(jobs // 1000):
        db.execute(fail)
    for number in range(queues):
        queue = f"queue-{number}"
        db.execute("SELECT capstan.queue_enqueue_batch(%s, '{1, 2}')", queue)
        db.execute("SELECT capstan.queue_fail(lease) FROM capstan.queue_claim(%s, 'w')", queue)
    db.execute(
        f"""SELECT capstan.queue_claim('main', 'worker-' || n, 10, lease_duration => '1 hour')
        FROM generate_series(1, 20) AS n;
        SELECT capstan.schedule_create('nightly-' || n, '30 2 * * *', 'main') FROM generate_series(1, 50) AS n;
        SELECT capstan.workflow_start('order') FROM generate_series(1, {workflows});
        SELECT capstan.workflow_record_step(lease, n, 'step-' || n, to_jsonb(n))
        FROM capstan.workflow_begin('long', 'w', workflow_id => 'long'), generate_series(0, {workflows - 1}) AS n"""
    )
    db.execute("VACUUM ANALYZE")
    db.execute("SELECT capstan.refresh_queue_stats()")
    expect("jobs", db.value("SELECT count(*) FROM capstan.jobs"), jobs + 2 * queues + 1)
    deadline = time.monotonic() + 60
    while not db.value("SELECT coalesce(sum(enqueued), 0) > %s FROM capstan.queue_history()", jobs + 2 * queues):
        if time.monotonic() > deadline:
            raise DevError("the history was not recorded")
        time.sleep(0.1)


def _serve(bench: Bench, jobs: int) -> str:
    bench.progress(f"adding {jobs:,} jobs")
    db = bench.database()
    _fill(db, jobs)
    environment = db.environment | {"NODE_NO_WARNINGS": "1"}
    dashboard = subprocess.Popen(["node", PROGRAM, "--port=0"], env=environment, stdout=subprocess.PIPE, text=True)
    bench.cleanup.enter_context(dashboard)
    bench.cleanup.callback(dashboard.terminate)
    assert dashboard.stdout
    return dashboard.stdout.readline().removeprefix("Open ").strip()


def screens(bench: Bench) -> Iterator[Result]:
    """each screen of the dashboard in Chromium, with much data and with a hundredth of it"""
    require_dashboard()
    require_browser()
    backlog = bench.options.backlog
    links = {SUBJECT: _serve(bench, backlog), "own time with a hundredth": _serve(bench, max(backlog // 100, 1000))}
    command = ["node", str(ROOT / "bench/screens.mjs")]
    browser = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    bench.cleanup.enter_context(browser)

    def milliseconds(link: str, screen: tuple[str, str]) -> float:
        assert browser.stdin and browser.stdout
        print(json.dumps([link, *screen]), file=browser.stdin, flush=True)
        if not (answer := browser.stdout.readline()):
            raise DevError(f"{screen[0]} did not show {screen[1]!r}")
        return float(answer)

    for link in links.values():
        milliseconds(link, SCREENS["Queues"])
    for title, screen in SCREENS.items():
        samples = bench.alternate({name: partial(milliseconds, link, screen) for name, link in links.items()}, splits=2)
        yield Result(f"Dashboard: {title[0].lower()}{title[1:]}", "ms", samples, aim=[at_most(1000)])
