"""What an application has defined and declared."""

import logging
from collections.abc import Callable

from .definitions import Definition
from .errors import SetupError
from .middleware import Kind
from .sql.call import Call
from .sql.database import Database

logger = logging.getLogger("pg_capstan")


def _origin(definition: Definition) -> str:
    return f"{definition.function.__module__}.{getattr(definition.function, '__qualname__', definition.name)}"


class Registry:
    def __init__(self) -> None:
        self.definitions: dict[tuple[Kind, str], Definition] = {}
        self.declarations: dict[str, Callable[[], Call]] = {}
        # Asked for a task that is not defined here.
        self.find_task: Callable[[str], Definition | None] = lambda name: None
        # Served besides those of the definitions.
        self.more_queues: set[str] = set()

    def add(self, kind: Kind, definition: Definition) -> None:
        known = self.definitions.get((kind, definition.name))
        if known and _origin(known) != _origin(definition):
            raise ValueError(
                f"{_origin(known)} and {_origin(definition)} are both named {known.name!r}; give one a name="
            )
        self.definitions[kind, definition.name] = definition

    def find(self, kind: Kind, name: str) -> Definition | None:
        return self.definitions.get((kind, name)) or (self.find_task(name) if kind == "job" else None)

    def queues(self) -> list[str]:
        return sorted(self.more_queues | {definition.queue for definition in self.definitions.values()})

    def kinds(self) -> list[Kind]:
        kinds = {kind for kind, _ in self.definitions}
        return sorted(kinds | {"job"} if self.more_queues else kinds)

    async def declare(self, database: Database) -> None:
        for subject, declaration in self.declarations.items():
            try:
                await database.call(declaration())
            except SetupError as error:
                if error.sqlstate != "42501":
                    raise
                logger.warning("%s is left as it is, since this role may not change it: run pg-capstan apply", subject)
