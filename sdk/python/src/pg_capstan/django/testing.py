"""The test harness on Django's connection, so that it sees what a TestCase has not committed."""

from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, Self

from asgiref.sync import async_to_sync
from django.db import connections, transaction
from django.tasks import Task

from .. import testing
from ..sql.call import Call
from .application import database_of
from .worker import load


class _Savepoints:
    """A connection on which a refused call does not spoil the test's transaction."""

    def __init__(self, database: str) -> None:
        self._database = database

    @contextmanager
    def cursor(self) -> Iterator[Any]:
        with transaction.atomic(self._database), connections[self._database].cursor() as cursor:
            yield cursor

    @contextmanager
    def begin(self) -> Iterator[Any]:
        with transaction.atomic(self._database):
            yield connections[self._database].connection


class Harness(testing.Harness):
    """In a test case: `self.capstan = self.enterContext(Harness())`."""

    def __init__(self, alias: str = "default", *, any_database: bool = False) -> None:
        super().__init__(load(alias), any_database=any_database)
        self._connection = connections[database_of(alias)]

    def __enter__(self) -> Self:
        savepoints = _Savepoints(self._connection.alias)
        self._database.redirect, self._database.transactions.redirect = savepoints, savepoints.begin
        try:
            self._check_database()
            # What a TestCase holds is its own, such as the jobs of setUpTestData, and goes with its rollback.
            self._declare() if self._connection.in_atomic_block else self.clear()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_error: object) -> None:
        self._database.redirect = self._database.transactions.redirect = self._database.clock = None
        self.app.close()

    def _database_name(self) -> str:
        return str(self._connection.settings_dict["NAME"])

    def _run_coroutine(self, function: Callable[[], Coroutine[Any, Any, Call | None]]) -> Call | None:
        ending: Call | None = async_to_sync(function)()
        return ending

    def enqueued(self, task: Any) -> list[Any]:
        """For a Django task, each is {"args": […], "kwargs": {…}}."""
        return super().enqueued(task.module_path if isinstance(task, Task) else task)
