"""Writes values as the JSON of sdk/PROTOCOL.md. A value comes back as it went, or is refused by its path."""

import base64
import dataclasses
import enum
import json
import math
import re
from datetime import UTC, date, datetime, time
from decimal import Decimal
from json.encoder import encode_basestring
from typing import Any
from uuid import UUID

from ..errors import EncodingError, ValidationError
from ..sql.call import UNSTORABLE, Json
from .annotations import is_pydantic, restore

TAG = "$capstan"
# The hint where the reader's type is out of sight, as in a call by name. A model is then trusted to be read as one.
UNKNOWN: Any = object()
_LARGEST_PLAIN_INTEGER = 2**53 - 1
_PLAIN = {str, int, float, bool, dict, list}


class _Refusal(Exception):
    def __init__(self, what: str) -> None:
        self.what = what
        self.path = ""


def _tagged(kind: str, text: str) -> str:
    return f'{{"{TAG}":"{kind}","value":"{text}"}}'


def _fields(value: Any) -> dict[str, Any] | None:
    if is_pydantic(type(value)):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


class _Writer:
    # Whether something was written that only an annotation can bring back.
    needs_hint = False
    in_pydantic = False

    def write(self, value: Any) -> str:
        if type(value) not in _PLAIN and isinstance(value, enum.Enum):  # The first test is much the cheaper.
            self.needs_hint = True
            return self.write(value.value)
        if isinstance(value, str):
            if UNSTORABLE.search(value):
                raise _Refusal("holds a NUL or half a surrogate pair")
            return encode_basestring(value)
        if value is None:
            return "null"
        if isinstance(value, bool):
            return "true" if value else "false"
        if isinstance(value, int):
            return (
                int.__repr__(value) if abs(value) <= _LARGEST_PLAIN_INTEGER else _tagged("bigint", str(Decimal(value)))
            )
        if isinstance(value, float):
            if not math.isfinite(value):
                raise _Refusal(f"is {value}, which JSON lacks")
            # jsonb would turn 1e+16 into an integer.
            return float.__repr__(value) if abs(value) < 1e16 else f"{value:.1f}"
        if isinstance(value, dict):
            return "{" + ",".join([self._member(key, item) for key, item in value.items()]) + "}"
        if isinstance(value, list):
            return self._array(value)
        if isinstance(value, bytes):
            return _tagged("bytes", base64.b64encode(value).decode())
        if isinstance(value, datetime) and value.utcoffset() is not None:
            precision = "microseconds" if value.microsecond % 1000 else "milliseconds"
            return _tagged("date", value.astimezone(UTC).isoformat(timespec=precision).replace("+00:00", "Z"))
        self.needs_hint = True
        return self._annotated(value)

    def _annotated(self, value: Any) -> str:
        if isinstance(value, tuple | set | frozenset):
            return self._array(value)
        if isinstance(value, UUID | Decimal | date | time):
            return self.write(value.isoformat() if isinstance(value, date | time) else str(value))
        if is_pydantic(type(value)):
            outer, self.in_pydantic = self.in_pydantic, True
            text = self.write(value.model_dump(by_alias=True, round_trip=True))
            self.in_pydantic = outer
            return text
        if (fields := _fields(value)) is not None:
            return self.write(fields)
        if self.in_pydantic:
            from pydantic import TypeAdapter

            try:
                return self.write(TypeAdapter(type(value)).dump_python(value, mode="json"))
            except (TypeError, ValueError):
                pass
        raise _Refusal(f"is of the type {type(value).__name__}, which JSON lacks")

    def _member(self, key: Any, item: Any) -> str:
        try:
            if key == TAG:
                raise _Refusal("has a name that is reserved")
            if not isinstance(key, str):
                self.needs_hint = True
                key = str(key.value if isinstance(key, enum.Enum) else key)
            return f"{self.write(key)}:{self.write(item)}"
        except _Refusal as refusal:
            refusal.path = f".{ascii(key)[1:-1]}{refusal.path}"
            raise

    def _array(self, items: Any) -> str:
        texts: list[str] = []
        try:
            for item in items:
                texts.append(self.write(item))
        except _Refusal as refusal:
            refusal.path = f"[{len(texts)}]{refusal.path}"
            raise
        return "[" + ",".join(texts) + "]"


def _compare(sent: Any, back: Any, path: str, trusts_models: bool) -> None:
    fields = _fields(sent)
    if fields is not None and trusts_models:
        back, trusts_models = restore(back, type(sent), path), False
    if fields is not None and type(back) is type(sent):
        sent, back = fields, _fields(back)
    if isinstance(sent, dict) and isinstance(back, dict) and sent.keys() == back.keys():
        for key, item in sent.items():
            _compare(item, back[key], f"{path}.{key}", trusts_models)
    elif isinstance(sent, list | tuple) and type(sent) is type(back) and len(sent) == len(back):
        for number, item in enumerate(sent):
            _compare(item, back[number], f"{path}[{number}]", trusts_models)
    elif sent != back:
        change = "changed" if type(sent) is type(back) else f"as {type(back).__name__}"
        raise EncodingError(
            f"{path} is of the type {type(sent).__name__}, and would come back {change}. Use plain JSON values, or "
            "annotate the parameter or the result with its type; a step also takes it as returns="
        )


def encode(value: Any, hint: Any, path: str) -> Json:
    """`hint` is the annotation that the reader will apply."""
    writer = _Writer()
    try:
        text = writer.write(value)
    except _Refusal as refusal:
        raise EncodingError(f"{path}{refusal.path} {refusal.what}") from None
    except RecursionError:
        raise EncodingError(f"{path} contains itself, or is nested too deeply") from None
    if writer.needs_hint:
        _compare(value, decode(json.loads(text), Any if hint is UNKNOWN else hint, path), path, hint is UNKNOWN)
    elif hint is not UNKNOWN:
        restore(value, hint, path)
    return Json(text)


def plain(value: Any, path: str) -> Json | None:
    """For metadata, attributes and progress, which SQL and other tools read."""
    if value is None:
        return None
    text = encode(value, Any, path)
    if f'{{"{TAG}":' in text:
        raise EncodingError(f"{path} must be plain JSON, with no datetime, bytes or integer beyond 2**53")
    return text


def _untag(value: Any) -> Any:
    if isinstance(value, list):
        return [_untag(item) for item in value]
    if not isinstance(value, dict):
        return value
    if TAG in value and len(value) == 2 and isinstance(text := value.get("value"), str):
        if value[TAG] == "date":
            return datetime.fromisoformat(text)
        if value[TAG] == "bigint" and re.fullmatch(r"-?[0-9]+", text):
            return int(Decimal(text))  # int() refuses thousands of digits.
        if value[TAG] == "bytes":
            return base64.b64decode(text, validate=True)
    return {key: _untag(item) for key, item in value.items()}


def decode(stored: Any, hint: Any = Any, path: str = "the value") -> Any:
    try:
        value = _untag(stored)
    except (ValueError, RecursionError) as error:
        raise ValidationError(f"{path} cannot be read: {error}") from error
    return restore(value, hint, path)
