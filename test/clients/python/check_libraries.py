"""The package with the libraries that it works with. test_python_libraries.py runs this on a recent Python."""

import asyncio
from datetime import UTC, datetime
from decimal import Decimal

import asyncpg
import psycopg
import pydantic
import pytest
import sqlalchemy
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from psycopg_pool import AsyncConnectionPool, ConnectionPool
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import sessionmaker

import pg_capstan
from pg_capstan import Capstan, current_job
from support.queries import column, value
from support.waiting import PATIENCE

AWKWARD = "100% :name $1 '\\\" é"


class Customer(pydantic.BaseModel):
    email: str = pydantic.Field(alias="Email")
    site: pydantic.HttpUrl
    joined: datetime
    credit: Decimal = pydantic.Field(ge=0)


class Login(pydantic.BaseModel):
    password: pydantic.SecretStr


@pytest.fixture
def app(db):
    with Capstan(db.dsn) as app:
        yield app


@pytest.fixture
def say(app):
    return app.task(name="say")(lambda text: text)


def asyncpg_connection(db):
    settings = psycopg.conninfo.conninfo_to_dict(db.dsn)
    return asyncpg.connect(database=settings.pop("dbname"), ssl=False, **settings)


def engine(db):
    return sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(db.dsn))


def said(conn):
    return column(conn, "SELECT payload->>'text' FROM capstan.jobs ORDER BY id")


@pytest.mark.parametrize("opener", [lambda it: it.connect(), lambda it: sessionmaker(it)()], ids=["core", "orm"])
def test_an_enqueue_joins_a_transaction_of_sqlalchemy(db, conn, say, opener):
    with opener(engine(db)) as own:
        say.using(connection=own).enqueue("rolled back")
        own.rollback()
        say.using(connection=own, dedup_key="key").enqueue(AWKWARD)
        assert said(conn) == []
        own.commit()
        with pytest.raises(pg_capstan.KeyHeldError):
            say.using(connection=own, dedup_key="key").enqueue("again")
    assert said(conn) == [AWKWARD]


@pytest.mark.parametrize("opener", [lambda it: it.connect(), AsyncSession], ids=["core", "orm"])
@pytest.mark.parametrize("driver", ["asyncpg", "psycopg"])
def test_an_enqueue_joins_a_transaction_of_asynchronous_sqlalchemy(db, conn, say, driver, opener):
    def connect():
        return asyncpg_connection(db) if driver == "asyncpg" else psycopg.AsyncConnection.connect(db.dsn)

    async def main():
        source = create_async_engine(f"postgresql+{driver}://", async_creator=connect)
        async with opener(source) as own:
            await say.using(connection=own).aenqueue("rolled back")
            await own.rollback()
            await say.using(connection=own, dedup_key="key").aenqueue(AWKWARD)
            assert said(conn) == []
            await own.commit()
            with pytest.raises(pg_capstan.KeyHeldError):
                await say.using(connection=own, dedup_key="key").aenqueue("again")
        await source.dispose()

    asyncio.run(main())
    assert said(conn) == [AWKWARD]


def test_an_enqueue_joins_a_transaction_of_asyncpg(db, conn, say):
    async def main():
        own = await asyncpg_connection(db)
        with pytest.raises(pg_capstan.KeyHeldError):
            async with own.transaction():
                for _ in range(2):
                    await say.using(connection=own, dedup_key="key").aenqueue("rolled back")
        async with own.transaction():
            await say.using(connection=own, delay=5).aenqueue(AWKWARD)
            assert said(conn) == []
        await own.close()

    asyncio.run(main())
    assert said(conn) == [AWKWARD]


def test_a_sessions_writes_commit_with_an_ack_and_with_a_step(db, conn, app):
    conn.execute("CREATE TABLE ledger (entry text)")
    begin = sessionmaker(engine(db)).begin

    def book(session, entry):
        session.execute(sqlalchemy.text("INSERT INTO ledger VALUES (:entry)"), {"entry": entry})
        if entry == "failed":
            raise pg_capstan.PermanentError(entry)
        return entry

    @app.task
    def job(entry: str) -> str:
        return current_job().transaction(lambda session: book(session, entry), begin=begin)

    @app.workflow
    def flow(ctx) -> str:
        return ctx.transaction("book", book, "step", begin=begin)

    with app.worker():
        with pytest.raises(pg_capstan.JobError):
            job.enqueue("failed").result(PATIENCE)
        assert [job.enqueue("job").result(PATIENCE), flow.start().result(PATIENCE)] == ["job", "step"]
    assert column(conn, "SELECT entry FROM ledger") == ["job", "step"]


def test_a_worker_and_its_waiters_leave_the_callers_pool_free(db):
    with ConnectionPool(db.dsn, min_size=1, max_size=1, timeout=PATIENCE, open=True) as pool, Capstan(pool) as app:

        @app.task
        def backend() -> int:
            return current_job().transaction(lambda conn: value(conn, "SELECT pg_backend_pid()"))

        with pool.connection() as conn:
            only = conn.info.backend_pid
        with app.worker():
            assert [job.result(PATIENCE) for job in backend.enqueue_many([{}] * 5)] == [only] * 5

    with Capstan(AsyncConnectionPool(db.dsn, open=False)) as app:
        assert asyncio.run(app.aenqueue("any")).status() == "pending"


def test_pydantic_models_are_arguments_and_results(app, conn):
    @app.task
    async def greet(customer: Customer) -> list[Customer]:
        return [customer]

    @app.task
    def log_in(login: Login):
        pass

    ann = Customer(Email="ann@example.com", site="https://example.com", joined=datetime.now(UTC), credit="1.10")
    with app.worker():
        assert greet.enqueue(ann).result(PATIENCE) == [ann]
        assert greet.get(app.enqueue("greet", {"customer": ann}).id).result(PATIENCE) == [ann]
        invalid = app.enqueue("greet", {"customer": {"credit": -1}})
        with pytest.raises(pg_capstan.JobError, match="ValidationError: customer is not a valid Customer"):
            invalid.result(PATIENCE)
    assert len(invalid.attempts()) == 1
    with pytest.raises(pg_capstan.EncodingError, match=r"login\.password"):
        log_in.enqueue(Login(password="would be stored as asterisks"))


def test_spans_are_linked_from_a_request_through_a_workflow_to_its_job(app, say, conn):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)

    @app.workflow
    async def flow(ctx) -> int:
        return await ctx.enqueue(say, "hello")

    with app.worker():
        with trace.get_tracer("test").start_as_current_span("request"):
            handle = flow.start()
        say.get(handle.result(PATIENCE)).result(PATIENCE)
    spans = {span.context.span_id: span for span in exporter.get_finished_spans()}
    span, chain = next(span for span in spans.values() if span.name == "run say"), []
    while span:
        chain.append(span.name)
        span = span.parent and spans[span.parent.span_id]
    assert chain == ["run say", "enqueue say", "run flow", "enqueue flow", "request"]
