"""Runs a statement on the caller's connection or session, inside whatever transaction it has open."""

from typing import Any

import psycopg
from psycopg.rows import tuple_row

from ..effects import Effect, off_loop
from .call import Rows, Statement
from .failures import sqlstate_of, translate


def on_psycopg(connection: psycopg.Connection[Any], statement: Statement) -> Any:
    with psycopg.Cursor(connection, row_factory=tuple_row) as cursor:
        return cursor.execute(statement.sql("%s").encode(), statement.parameters, prepare=False).fetchall()[0][0]


async def _on_async_psycopg(connection: psycopg.AsyncConnection[Any], statement: Statement) -> Any:
    async with psycopg.AsyncCursor(connection, row_factory=tuple_row) as cursor:
        await cursor.execute(statement.sql("%s").encode(), statement.parameters, prepare=False)
        return (await cursor.fetchall())[0][0]


def _on_sqlalchemy(connection: Any, statement: Statement) -> Any:
    from sqlalchemy import text

    parameters = {f"p{number}": value for number, value in enumerate(statement.parameters, 1)}
    return connection.scalar(text(statement.sql(":p{}")), parameters)


def _django(connection: Any, statement: Statement) -> Effect[Any]:
    from asgiref.sync import sync_to_async

    def execute() -> Any:
        with connection.cursor() as cursor:
            cursor.execute(statement.sql("%s"), statement.parameters)
            return cursor.fetchone()[0]

    return Effect(execute, sync_to_async(execute))


def _needs_await() -> Any:
    raise TypeError("this connection is asynchronous: await the method whose name begins with a, such as aenqueue")


def _effect(connection: Any, statement: Statement) -> Effect[Any]:
    if isinstance(connection, psycopg.Cursor | psycopg.AsyncCursor | psycopg.Transaction | psycopg.AsyncTransaction):
        connection = connection.connection
    if isinstance(connection, psycopg.Connection):
        return off_loop(lambda: on_psycopg(connection, statement))
    if isinstance(connection, psycopg.AsyncConnection):
        return Effect(_needs_await, lambda: _on_async_psycopg(connection, statement))
    # By module, so that no library is imported to find out that it is not in use.
    modules = " ".join(base.__module__ for base in type(connection).__mro__)
    if "asyncpg" in modules:
        return Effect(_needs_await, lambda: connection.fetchval(statement.sql("${}"), *statement.parameters))
    if "sqlalchemy" in modules and hasattr(connection, "scalar"):
        if "sqlalchemy.ext.asyncio" in modules:
            return Effect(_needs_await, lambda: _on_sqlalchemy(connection, statement))
        return off_loop(lambda: _on_sqlalchemy(connection, statement))
    if "django" in modules and hasattr(type(connection), "cursor") or "django.utils.connection" in modules:
        return _django(connection, statement)
    raise TypeError(
        "connection must be a connection of psycopg 3, asyncpg, SQLAlchemy or Django, or a SQLAlchemy session, "
        f"not {type(connection).__module__}.{type(connection).__qualname__}"
    )


async def execute_on(connection: object, statement: Statement) -> list[Rows]:
    """Errors that are not the extension's own stay the driver's, for the caller's retry logic to see."""
    try:
        return statement.results(await _effect(connection, statement))
    except Exception as error:
        if sqlstate_of(error).startswith("QC"):
            raise translate(error) from error
        raise
