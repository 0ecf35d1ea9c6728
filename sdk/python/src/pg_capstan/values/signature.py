"""Turns a function's arguments into a payload and back, by its annotations."""

import inspect
from collections.abc import Callable
from functools import cached_property
from json.encoder import encode_basestring
from typing import Any

from ..errors import ValidationError
from ..sql.call import Json
from .annotations import hints_of
from .codec import decode, encode


class Signature:
    def __init__(self, function: Callable[..., Any], skipped: int = 0) -> None:
        self._function = function
        self._label = getattr(function, "__name__", "the function")
        parameters = list(inspect.signature(function).parameters.values())
        if len(parameters) < skipped:
            raise TypeError(f"{self._label} must take the workflow's context as its first parameter")
        parameters = parameters[skipped:]
        if any(each.kind in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL) for each in parameters):
            raise TypeError(f"{self._label} cannot take *args or positional-only parameters: a payload has names")
        named = [each for each in parameters if each.kind is not each.VAR_KEYWORD]
        self._positional = [each.name for each in named if each.kind is each.POSITIONAL_OR_KEYWORD]
        self._names = {each.name for each in named}
        self._required = {each.name for each in named if each.default is each.empty}
        self._takes_any = len(named) < len(parameters)

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return hints_of(self._function)  # Late, so that annotations may name what is defined further down.

    @property
    def returns(self) -> Any:
        return self._hints.get("return", Any)

    def _mismatch(self, arguments: dict[str, Any]) -> str | None:
        if missing := self._required - arguments.keys():
            return f"{self._label} lacks the argument {', '.join(sorted(missing))}"
        if not self._takes_any and (unknown := arguments.keys() - self._names):
            return f"{self._label} has no parameter {', '.join(sorted(unknown))}"
        return None

    def payload(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Json:
        arguments = dict(zip(self._positional, args), **kwargs)
        if len(arguments) != len(args) + len(kwargs):
            raise TypeError(f"{self._label} got too many arguments, or one of them twice")
        if problem := self._mismatch(arguments):
            raise TypeError(problem)
        members = [f"{encode_basestring(k)}:{encode(v, self._hints.get(k, Any), k)}" for k, v in arguments.items()]
        return Json("{" + ",".join(members) + "}")

    def arguments(self, payload: Any) -> dict[str, Any]:
        if payload is None:
            payload = {}
        elif not isinstance(payload, dict) or "$capstan" in payload:
            if len(self._names) != 1:
                raise ValidationError(f"the payload of {self._label} must be an object")
            payload = dict.fromkeys(self._names, payload)
        if problem := self._mismatch(payload):
            raise ValidationError(problem)
        return {name: decode(value, self._hints.get(name, Any), name) for name, value in payload.items()}
