"""A call to one of the extension's functions, and the statement that makes any number of them.

A statement takes text and returns one text, which is JSON. So it runs alike on every driver, whatever row factories
and type adapters the caller has set up.
"""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from ..durations import seconds

Rows = list[Any]
# A function or view, and the name and SQL type of each argument.
Shape = tuple[str, tuple[tuple[str, str], ...]]

# Other arguments have the type of their value.
TYPES = {
    **dict.fromkeys(["lease", "parent_lease", "token"], "uuid"),
    **dict.fromkeys(["ids", "depends_on"], "bigint[]"),
    **dict.fromkeys(["payload", "input", "metadata", "attributes", "finish_payload"], "jsonb"),
    **dict.fromkeys(["delay", "timeout", "wait", "max_wait", "period", "duration", "expires_in"], "interval"),
    **dict.fromkeys(["lease_duration", "dedup_for", "backoff_base", "backoff_max", "rate_period"], "interval"),
    **dict.fromkeys(["dead_retention", "done_retention", "workflow_retention", "partition_rate_period"], "interval"),
    "retention": "interval",
    "leases": "uuid[]",
    "payloads": "jsonb[]",
    "messages": "jsonb[]",
}
# For a text argument that must be given, and may be NULL.
NULL = object()
_dumps = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


class Json(str):
    """Text that is JSON already."""

    __slots__ = ()


def _json(value: object) -> str:
    return value if isinstance(value, Json) else _dumps(value)


def _typed(name: str, value: Any) -> tuple[str, Any]:
    kind = TYPES.get(name)
    if kind == "jsonb" or isinstance(value, Json | dict):
        return "jsonb", _json(value)
    if kind == "jsonb[]":
        return kind, [_json(each) for each in value]
    if isinstance(value, str):
        return kind or "text", value
    if kind == "interval" or hasattr(value, "total_seconds"):
        return "interval", f"{seconds(value, name):.6f} seconds"
    if isinstance(value, bool):
        return "boolean", value
    if isinstance(value, int):
        return "integer" if abs(value) < 2**31 else "bigint", value
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise ValueError(f"{name} must be a datetime with a time zone")
        return "timestamptz", value.isoformat()
    if isinstance(value, list | tuple):
        return kind or "text[]", [None if each is None else str(each) for each in value]
    if value is NULL:
        return "text", None
    if kind == "uuid":
        return kind, str(value)
    raise TypeError(f"{name} cannot be of the type {type(value).__name__}")


class Call:
    """Arguments that are None are left out. A name that begins with "view " reads the rows that equal the arguments."""

    __slots__ = ("shape", "text")

    def __init__(self, function: str, /, **arguments: Any) -> None:
        types, values = [], {}
        for name, value in arguments.items():
            if value is not None:
                kind, values[name] = _typed(name, value)
                types.append((name, kind))
        self.shape: Shape = (function, tuple(types))
        self.text = _dumps(values)

    @staticmethod
    def rebuild(shape: Sequence[Any], text: str) -> "Call":
        call = Call(shape[0])
        call.shape, call.text = (shape[0], tuple((name, kind) for name, kind in shape[1])), text
        return call


def _quoted(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(f"{name!r} is not the name of a function or an argument")
    return f'"{name}"'


def _subquery(shape: Shape, parameter: str) -> str:
    function, types = shape
    # JSON travels as text, so that a JSON null stays apart from an SQL NULL.
    columns = ", ".join(f"{_quoted(name)} {kind.replace('jsonb', 'text')}" for name, kind in types) or "unused text"
    values = {_quoted(name): f"CAST(c.{_quoted(name)} AS {kind})" for name, kind in types}
    if function.startswith("view "):
        condition = " AND ".join(f"r.{name} = {value}" for name, value in values.items()) or "true"
        source = f"capstan.{_quoted(function.removeprefix('view '))} AS r WHERE {condition}"
    else:
        source = (
            f"capstan.{_quoted(function)}({', '.join(f'{name} => {value}' for name, value in values.items())}) AS r"
        )
    calls = f"json_to_recordset(CAST({parameter} AS json)) AS c({columns})"
    return f"(SELECT json_agg((SELECT json_agg(r) FROM {source})) FROM {calls})"


@lru_cache(maxsize=1024)
def _sql(settings: tuple[str, ...], shapes: tuple[Shape, ...], placeholder: str) -> str:
    parameters = (f"CAST({placeholder.format(n + 1)} AS text)" for n in range(len(settings) + len(shapes)))
    parts = [f"set_config('{name}', {next(parameters)}, true)" for name in settings]
    parts += [_subquery(shape, next(parameters)) for shape in shapes]
    return f"SELECT CAST(json_build_array({', '.join(parts)}) AS text)"


class Statement:
    """Applies the settings to its transaction, then makes the calls, grouped by shape in order of first appearance."""

    def __init__(self, calls: Sequence[Call], settings: Mapping[str, str]) -> None:
        groups: dict[Shape, list[str]] = {}
        for call in calls:
            groups.setdefault(call.shape, []).append(call.text)
        self._calls = calls
        self._settings = tuple(settings)
        self._shapes = tuple(groups)
        self.parameters = [*settings.values(), *(f"[{','.join(texts)}]" for texts in groups.values())]

    def sql(self, placeholder: str) -> str:
        """The placeholder is a format for the parameter's number, such as "${}"."""
        return _sql(self._settings, self._shapes, placeholder)

    def results(self, reply: str | bytes) -> list[Rows]:
        """Each call's rows: dictionaries, or plain values where there is one column."""
        groups = dict(zip(self._shapes, map(iter, json.loads(reply)[len(self._settings) :])))
        return [next(groups[call.shape]) or [] for call in self._calls]
