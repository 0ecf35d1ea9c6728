"""The conformance app of ../README.md. Workflows are plain functions, or with STYLE=async `async def`."""

import json
import logging
import os
import sys
import time
from datetime import UTC, datetime

import psycopg

import pg_capstan
from pg_capstan import Capstan, PermanentError, StepError, Stopped, WorkflowError, current_job, current_step

HOUR = 3600
VALUES = {"date": datetime(2030, 1, 2, 3, 4, 5, 678000, UTC), "big": 2**53 + 1, "bytes": b"\x00\xff"}
GARBLED = "a\x00b\ud800" + "x" * 100_000
BOOK = "INSERT INTO ledger VALUES (%s, %s, 'python')"

app = Capstan()


def query(statement, *parameters):
    while True:
        try:
            with psycopg.connect(autocommit=True) as conn:
                return conn.execute(statement, parameters).fetchone()[0]
        except psycopg.OperationalError:  # Some tests restart the server.
            time.sleep(0.05)


def note(key, text):
    return query(
        """WITH added AS (INSERT INTO trace VALUES (%s, %s, 'python'))
           SELECT count(*) + 1 FROM trace WHERE key = %s AND note = %s""",
        *(key, text) * 2,
    )


def gate(key):
    note(key, "at the gate")
    while not query("SELECT EXISTS (SELECT FROM gate WHERE key = %s)", key):
        time.sleep(0.03)
    return "passed"


def throw(error):
    raise error


def book(ctx, entry):
    def insert(conn):
        conn.execute(BOOK, [ctx.id, entry])
        return entry

    async def ainsert(conn):
        await conn.execute(BOOK, [ctx.id, entry])
        return entry

    return ctx.transaction(entry, ainsert if isinstance(ctx, pg_capstan.AsyncContext) else insert)


@app.task
def double(n: int | float):
    return n * 2


@app.task
async def echo(value=None):
    return value


@app.task
def values():
    return VALUES


@app.task
def unstorable():
    return {"ratio": float("nan")}


@app.task
def steer(key, how):
    if note(key, "ran") > 1:
        return current_job().attempt
    raise {
        "error": RuntimeError("boom"),
        "permanent": PermanentError("boom"),
        "retry_after": pg_capstan.RetryAfter(HOUR),
        "snooze": pg_capstan.Snooze(HOUR),
        "rate_limited": pg_capstan.RateLimited(HOUR),
        "garbled": PermanentError(GARBLED),
    }[how]


@app.task
def booked(key, fail=False):
    def insert(conn):
        conn.execute(BOOK, [key, "job"])
        if fail:
            raise PermanentError("boom")
        return "job"

    return current_job().transaction(insert)


@app.task
def gated(key):
    return gate(key)


@app.task
def stoppable(key):
    current_job().progress({"done": 1})
    note(key, "started")
    try:
        current_job().sleep(HOUR)
    except Stopped as stopped:
        note(key, stopped.reason)
        raise


async def settled(outcome):
    return await outcome if hasattr(outcome, "__await__") else outcome


def workflow(definition):
    """Each is written once. As a plain function it never has to await, so one step of the coroutine runs it all."""
    if os.environ.get("STYLE") == "async":
        return app.workflow(definition)

    def plain(ctx, **arguments):
        try:
            definition(ctx, **arguments).send(None)
        except StopIteration as end:
            return end.value

    return app.workflow(name=definition.__name__)(plain)


@workflow
async def doubling(ctx, n):
    await settled(book(ctx, "double"))
    return n * 2


@workflow
async def arithmetic(ctx, n):
    n = await settled(ctx.step("increment", lambda: n + 1))
    await settled(book(ctx, "first"))
    doubled = await settled(ctx.result(await settled(ctx.start(doubling, n=n))))
    await settled(book(ctx, "second"))
    await settled(ctx.sleep(0.01))
    bonus = await settled(ctx.receive("bonus"))
    await settled(book(ctx, "third"))
    return doubled + bonus


@workflow
async def tour(ctx, peer):
    output = await settled(ctx.step("values", lambda: VALUES))
    await settled(ctx.set_event("stage", "touring"))
    await settled(ctx.write_stream("log", "a"))
    await settled(ctx.close_stream("log"))
    await settled(ctx.send(peer, "greeting", "hello"))
    await settled(ctx.patch("new"))
    await settled(ctx.enqueue(double, n=1))
    return [output, await settled(ctx.event(peer, "stage")), await settled(ctx.receive("go"))]


@workflow
async def held(ctx):
    try:
        before = await settled(book(ctx, "before"))
        return [before, await settled(ctx.step("gate", gate, ctx.id)), await settled(book(ctx, "after"))]
    finally:
        await settled(ctx.step("finally", note, ctx.id, "finally"))


@workflow
async def flaky(ctx, failures, attempts=5, backoff=1):
    def step():
        number = note(ctx.id, "try")
        return throw(RuntimeError(f"failure {number}")) if number <= failures else number

    try:
        outcome = await settled(ctx.step("flaky", step, attempts=attempts, backoff=backoff))
    except StepError as error:
        outcome = error.message
    await settled(ctx.receive("go"))
    return outcome


@workflow
async def garbled(ctx):
    try:
        await settled(ctx.step("garbled", throw, PermanentError(GARBLED)))
    except StepError:
        return "caught"


@workflow
async def slow_step(ctx):
    try:
        await settled(ctx.step("slow", lambda: current_step().sleep(HOUR), attempts=1, timeout=0.1))
    except StepError as error:
        return error.name


@workflow
async def failing(ctx):
    await settled(ctx.step("fail", throw, PermanentError("boom")))


@workflow
async def family(ctx, mode, children):
    started = []
    for child in children:
        options = {key: child[key] for key in ("id", "queue") if child.get(key)}
        started.append(await settled(ctx.start_named(child["name"], child.get("input"), **options)))
    try:
        outcome = await settled(getattr(ctx, mode)(started))
    except WorkflowError as error:
        return {"failed": error.message}
    return [each.status for each in outcome] if mode == "all_settled" else outcome


@app.workflow
async def racing(ctx, seconds):
    first = await ctx.race(ctx.receive("a"), ctx.sleep(seconds))
    await ctx.receive("go")
    return ["slept" if first is None else first, await ctx.receive("a")]


@workflow
async def impatient(ctx):
    try:
        await settled(ctx.receive("never", timeout=0.05))
    except TimeoutError:
        return "timed out"


@workflow
async def careful(ctx):
    try:
        await settled(ctx.step("gate", gate, ctx.id))
        await settled(book(ctx, "work"))
        await settled(ctx.receive("never"))
    except pg_capstan.CancelledError:
        await settled(book(ctx, "undo"))
        await settled(ctx.receive("go"))
        raise


@workflow
async def streaming(ctx):
    def talk():
        for word in "ab":
            current_step().write_stream("words", word)
        if note(ctx.id, "try") == 1:
            raise RuntimeError("interrupted")

    await settled(ctx.step("talk", talk, backoff=0.01))


@workflow
async def counting(ctx, n):
    await settled(ctx.step("count", note, ctx.id, "round"))
    if n > 0:
        ctx.continue_with(n=n - 1)
    return "done"


@workflow
async def patched(ctx):
    return [await settled(ctx.patch("new")), await settled(ctx.receive("go"))]


OPERATIONS = {
    "enqueue": lambda name, payload=None: str(app.enqueue(name, payload).id),
    "job_result": lambda id: app.get_job(id).result(),
    "start": lambda name, input=None, id=None: app.start(name, input, id=id).id,
    "workflow_result": lambda id: app.get_workflow(id).result(),
    "send": lambda id, topic, message: app.get_workflow(id).send(topic, message) and None,
    "read_stream": lambda id, key, offset=0: [
        [entry.offset, entry.value, entry.replaces_from] for entry in app.get_workflow(id).stream(key, offset)
    ],
}


def serve_requests():
    for line in sys.stdin:
        request = json.loads(line)
        try:
            answer = {"value": OPERATIONS[request.pop("op")](**request)}
        except pg_capstan.CapstanError as error:
            answer = {"error": type(error).__name__}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)
    if sys.argv[1] == "client":
        serve_requests()
    else:
        timeout, drain_timeout = (float(os.environ.get(name, 30)) for name in ("WORKER_TIMEOUT", "DRAIN_TIMEOUT"))
        queues = [os.environ["QUEUE"]] if "QUEUE" in os.environ else None
        app.worker(queues=queues, timeout=timeout, drain_timeout=drain_timeout).run()
