"""Checks decoded JSON against a type annotation, and makes the annotated type of it."""

import dataclasses
import enum
import functools
import inspect
import types
import typing
from collections import abc
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from ..errors import ValidationError

FROM_TEXT: dict[type, Callable[[str], Any]] = {
    UUID: UUID,
    Decimal: Decimal,
    datetime: datetime.fromisoformat,
    date: date.fromisoformat,
    time: time.fromisoformat,
}
_COLLECTIONS: dict[Any, Callable[[Any], Any]] = {
    **dict.fromkeys([list, abc.Sequence, abc.MutableSequence, abc.Iterable, abc.Collection], list),
    **dict.fromkeys([set, abc.Set], set),
    frozenset: frozenset,
}


def is_pydantic(kind: Any) -> bool:
    return hasattr(kind, "__pydantic_validator__") and hasattr(kind, "model_validate")


def hints_of(owner: Any) -> dict[str, Any]:
    """An annotation that cannot be resolved, as when it is imported only for type checkers, counts as Any."""
    try:
        return typing.get_type_hints(owner)
    except (NameError, TypeError):
        scope = getattr(inspect.getmodule(owner), "__dict__", {})
    hints: dict[str, Any] = {}
    for name, annotation in getattr(owner, "__annotations__", {}).items():
        try:
            hints |= typing.get_type_hints(types.SimpleNamespace(__annotations__={name: annotation}), scope)
        except (NameError, TypeError):
            hints[name] = Any
    return hints


_fields_of = functools.lru_cache(maxsize=1024)(hints_of)


def return_type(function: Any) -> Any:
    while isinstance(function, functools.partial):
        function = function.func
    if inspect.isclass(function):
        return function
    return hints_of(function).get("return", Any) if getattr(function, "__annotations__", None) else Any


def restore(value: Any, hint: Any, path: str) -> Any:
    if hint is Any or type(value) is hint:
        return value
    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (typing.Annotated, typing.Required, typing.NotRequired):
        return restore(value, parts[0], path)
    if origin in (typing.Union, types.UnionType):
        return _one_of(value, parts, path)
    if origin is typing.Literal:
        return _require(value in parts, value, hint, path)
    if aliased := getattr(hint, "__supertype__", None) or getattr(hint, "__value__", None):
        return restore(value, aliased, path)
    if origin in _COLLECTIONS:
        items = enumerate(_require(isinstance(value, list), value, hint, path))
        return _COLLECTIONS[origin](restore(item, parts[0] if parts else Any, f"{path}[{n}]") for n, item in items)
    if origin is tuple:
        _require(isinstance(value, list), value, hint, path)
        hints = parts if parts and parts[-1] is not ... else [parts[0] if parts else Any] * len(value)
        _require(len(hints) == len(value), value, hint, path)
        return tuple(restore(item, hints[n], f"{path}[{n}]") for n, item in enumerate(value))
    if origin in (dict, abc.Mapping, abc.MutableMapping):
        key_hint, item_hint = parts or (Any, Any)
        pairs = _require(isinstance(value, dict), value, hint, path).items()
        return {_key(key, key_hint, path): restore(item, item_hint, f"{path}.{key}") for key, item in pairs}
    return _instance(value, origin, path) if inspect.isclass(origin) else value


def _require(holds: bool, value: Any, hint: Any, path: str) -> Any:
    if not holds:
        raise ValidationError(f"{path} must be {_name(hint)}, not {type(value).__name__}")
    return value


def _name(hint: Any) -> str:
    return hint.__name__ if inspect.isclass(hint) else str(hint).replace("typing.", "")


def _one_of(value: Any, hints: tuple[Any, ...], path: str) -> Any:
    if type(value) in hints:
        return value
    refusals = []
    for hint in hints:
        try:
            return restore(value, hint, path)
        except ValidationError as error:
            refusals.append(str(error))
    raise ValidationError("; or ".join(refusals))


def _key(key: str, hint: Any, path: str) -> Any:
    is_number = inspect.isclass(hint) and issubclass(hint, int) and key.removeprefix("-").isdecimal()
    return restore(int(key) if is_number else key, hint, f"a key of {path}")


def _instance(value: Any, kind: Any, path: str) -> Any:
    try:
        if is_pydantic(kind):
            return kind.model_validate(value, strict=False)
        if issubclass(kind, enum.Enum):
            return kind(value)
        if kind in FROM_TEXT and isinstance(value, str):
            return FROM_TEXT[kind](value)
        if kind is float and type(value) is int:  # Other languages write 1.0 as 1.
            return float(value)
        if dataclasses.is_dataclass(kind) or typing.is_typeddict(kind):
            return _record(_require(isinstance(value, dict), value, kind, path), kind, path)
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            hints = _fields_of(kind)
            return kind(*restore(value, tuple[*(hints.get(name, Any) for name in kind._fields)], path))  # type: ignore
    except (ValueError, TypeError, ArithmeticError) as error:
        raise ValidationError(f"{path} is not a valid {_name(kind)}: {error}") from error
    if getattr(kind, "_is_protocol", False):
        return value
    return _require(isinstance(value, kind) and not (kind is int and isinstance(value, bool)), value, kind, path)


def _record(value: dict[str, Any], kind: Any, path: str) -> Any:
    hints = _fields_of(kind)
    fields = {name: restore(item, hints.get(name, Any), f"{path}.{name}") for name, item in value.items()}
    if dataclasses.is_dataclass(kind):
        derived = {field.name for field in dataclasses.fields(kind) if not field.init}
        return typing.cast(Any, kind)(**{name: item for name, item in fields.items() if name not in derived})
    if missing := kind.__required_keys__ - fields.keys():
        raise ValidationError(f"{path} lacks {', '.join(sorted(missing))}")
    return fields
