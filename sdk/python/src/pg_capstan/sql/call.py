"""A call to one of the extension's functions, and the statement that makes any number of them.

A statement takes text and returns one text, which is JSON. So it runs alike on every driver, whatever row factories
and type adapters the caller has set up.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import count
from typing import Any

from ..durations import seconds
from ..errors import EncodingError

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
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_dumps = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


class Json(str):
    """Text that is JSON already."""

    __slots__ = ()


def _json(value: object) -> str:
    return value if isinstance(value, Json) else _dumps(value)


def _storable(name: str, text: str) -> str:
    if UNSTORABLE.search(text):  # libpq would cut the text short.
        raise EncodingError(f"{name} holds a NUL or half a surrogate pair")
    return text


def _typed(name: str, value: Any) -> tuple[str, str | None]:
    """The SQL type, and the text that stands for the value. That of an array is JSON."""
    kind = TYPES.get(name)
    if kind and isinstance(value, str) and kind.endswith("[]"):
        raise TypeError(f"{name} must be a list")
    if kind == "jsonb" or isinstance(value, (Json, dict)):
        return "jsonb", _json(value)
    if kind == "jsonb[]":
        return kind, f"[{','.join(map(_json, value))}]"
    if isinstance(value, str):
        return kind or "text", _storable(name, str.__str__(value))
    if kind == "interval" or hasattr(value, "total_seconds"):
        return "interval", f"{seconds(value, name):.6f} seconds"
    if isinstance(value, bool):
        return "boolean", str(value)
    if isinstance(value, int):
        return "integer" if abs(value) < 2**31 else "bigint", int.__repr__(value)
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise ValueError(f"{name} must be a datetime with a time zone")
        return "timestamptz", value.isoformat()
    if isinstance(value, list | tuple):
        return kind or "text[]", _dumps([None if each is None else _storable(name, str(each)) for each in value])
    if value is NULL:
        return "text", None
    if kind == "uuid":
        return kind, str(value)
    raise TypeError(f"{name} cannot be of the type {type(value).__name__}")


class Call:
    """Arguments that are None are left out. A name that begins with "view " reads the rows that equal the arguments."""

    __slots__ = ("shape", "values")

    def __init__(self, function: str, /, **arguments: Any) -> None:
        types = []
        self.values: list[str | None] = []
        for name, value in arguments.items():
            if value is not None:
                kind, text = _typed(name, value)
                types.append((name, kind))
                self.values.append(text)
        self.shape: Shape = (function, tuple(types))

    @staticmethod
    def rebuild(shape: Sequence[Any], values: list[str | None]) -> "Call":
        call = Call(shape[0])
        call.shape, call.values = (shape[0], tuple((name, kind) for name, kind in shape[1])), values
        return call


def _quoted(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(f"{name!r} is not the name of a function or an argument")
    return f'"{name}"'


def _from_text(text: str, kind: str) -> str:
    if kind.endswith("[]"):
        elements = "jsonb_array_elements" if kind == "jsonb[]" else "jsonb_array_elements_text"
        text = f"ARRAY(SELECT {elements}(CAST({text} AS jsonb)))"
    return f"CAST({text} AS {kind})"


def _rows_of(shape: Shape, texts: Iterator[str]) -> str:
    function, types = shape
    values = {_quoted(name): _from_text(next(texts), kind) for name, kind in types}
    if function.startswith("view "):
        condition = " AND ".join(f"r.{name} = {value}" for name, value in values.items()) or "true"
        source = f"capstan.{_quoted(function.removeprefix('view '))} AS r WHERE {condition}"
    else:
        source = (
            f"capstan.{_quoted(function)}({', '.join(f'{name} => {value}' for name, value in values.items())}) AS r"
        )
    return f"ARRAY(SELECT to_json(r) FROM {source})"


def _rows_of_each(shape: Shape, calls: str) -> str:
    rows = _rows_of(shape, (f"(c ->> {number})" for number in count()))
    return f"ARRAY(SELECT to_json({rows}) FROM jsonb_array_elements(CAST({calls} AS jsonb)) AS c)"


@lru_cache(maxsize=1024)
def _sql(settings: tuple[str, ...], groups: tuple[tuple[Shape, bool], ...], placeholder: str) -> str:
    parameters = (f"CAST({placeholder.format(number)} AS text)" for number in count(1))
    parts = [f"set_config('{name}', {next(parameters)}, true)" for name in settings]
    for shape, is_lone in groups:
        parts.append(_rows_of(shape, parameters) if is_lone else _rows_of_each(shape, next(parameters)))
    return f"SELECT CAST(json_build_array({', '.join(parts)}) AS text)"


class Statement:
    """Applies the settings to its transaction, then makes the calls, grouped by shape in order of first appearance."""

    def __init__(self, calls: Sequence[Call], settings: Mapping[str, str]) -> None:
        groups: dict[Shape, list[list[str | None]]] = {}
        for call in calls:
            groups.setdefault(call.shape, []).append(call.values)
        self._calls = calls
        self._settings = tuple(settings)
        self._groups: list[tuple[Shape, bool]] = []
        self.parameters: list[str | None] = [*settings.values()]
        for shape, values in groups.items():
            self._groups.append((shape, len(values) == 1))
            self.parameters += values[0] if len(values) == 1 else [_dumps(values)]

    def sql(self, placeholder: str) -> str:
        """The placeholder is a format for the parameter's number, such as "${}"."""
        return _sql(self._settings, tuple(self._groups), placeholder)

    def results(self, reply: str) -> list[Rows]:
        """Each call's rows: dictionaries, or plain values where there is one column."""
        parts: list[Any] = json.loads(reply)[len(self._settings) :]
        if len(parts) == len(self._calls):
            return parts
        rows = {shape: iter([part] if is_lone else part) for (shape, is_lone), part in zip(self._groups, parts)}
        return [next(rows[call.shape]) for call in self._calls]
