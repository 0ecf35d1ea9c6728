"""The Capstan behind each backend. It connects as the project's database does, and enqueues on Django's connection."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from asgiref.sync import sync_to_async
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS, close_old_connections, connections, reset_queries, transaction
from django.tasks import task_backends
from django.utils.connection import ConnectionProxy
from django.utils.module_loading import import_string

from ..app import Capstan
from ..middleware import Incoming, Middleware
from ..sql.connections import with_defaults

_apps: dict[tuple[str, str], Capstan] = {}


class _AsARequest(Middleware):
    def __init__(self, app: Capstan) -> None:
        self._app = app
        self._cleanups: set[asyncio.Task[None]] = set()

    @contextmanager
    def run(self, work: Incoming) -> Iterator[None]:
        self._clean_up()
        try:
            yield
        finally:
            self._clean_up()

    def _clean_up(self) -> None:
        if self._app.database.redirect is not None:  # The connection is a test's.
            return
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            return _clean_up_thread()
        cleanup = loop.create_task(sync_to_async(_clean_up_thread)())  # On the thread that the ORM uses.
        self._cleanups.add(cleanup)
        cleanup.add_done_callback(self._cleanups.discard)


def _clean_up_thread() -> None:
    reset_queries()
    close_old_connections()


def database_of(alias: str) -> str:
    return str(settings.TASKS[alias].get("OPTIONS", {}).get("database", DEFAULT_DB_ALIAS))


def backend_aliases(database: str | None = None) -> list[str]:
    """The keys of TASKS that use this backend, on that database or on any."""
    ours = [alias for alias in task_backends if hasattr(import_string(settings.TASKS[alias]["BACKEND"]), "is_capstan")]
    return [alias for alias in ours if database in (None, database_of(alias))]


def _conninfo(database: str) -> str:
    parameters = connections[database].get_connection_params()
    if role := connections[database].settings_dict["OPTIONS"].get("assume_role"):
        escaped = role.replace("\\", "\\\\").replace(" ", "\\ ")
        parameters["options"] = f"{parameters.get('options', '')} -c role={escaped}"
    return with_defaults("", parameters)


def get_app(alias: str = "default") -> Capstan:
    """The application of a backend in TASKS, for workflows, batches, queue settings and schedules."""
    if alias not in settings.TASKS or alias not in backend_aliases():
        raise ImproperlyConfigured(f'TASKS["{alias}"]["BACKEND"] must be "pg_capstan.django.CapstanBackend"')
    return app_on(alias, database_of(alias))


def app_on(alias: str, database: str) -> Capstan:
    if (alias, database) not in _apps:
        app = Capstan(lambda: _conninfo(database))
        app.database.ambient = ConnectionProxy(connections, database)
        app.use(_AsARequest(app))
        _apps.setdefault((alias, database), app)
    return _apps[alias, database]


@contextmanager
def atomic(using: str = DEFAULT_DB_ALIAS) -> Iterator[Any]:
    """Pass this as `begin`, so that the ORM's writes commit with an ack or a step's record."""
    with transaction.atomic(using):
        yield connections[using]
