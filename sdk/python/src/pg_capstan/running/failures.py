"""Describes any exception in a form that the server is sure to store."""

import json
import traceback
from typing import Any

from ..errors import RecordedError
from ..sql.call import UNSTORABLE, Json
from ..sql.failures import sqlstate_of

_LONGEST = 8000


def storable(text: str) -> str:
    return UNSTORABLE.sub("\ufffd", text[:_LONGEST])


def _parts(error: BaseException) -> dict[str, str]:
    try:
        message = str(error)
    except Exception:
        message = "<the message could not be read>"
    # The end of a traceback is what matters, and a long message must not crowd it out.
    stack = "".join(line[:2000] for line in traceback.format_exception(error)).rstrip()[-_LONGEST:]
    parts = {"name": type(error).__name__, "message": message, "stack": stack, "code": sqlstate_of(error)}
    return {key: storable(text) for key, text in parts.items() if text or key == "message"}


def as_json(error: BaseException) -> Json:
    stored: Any = error.stored if isinstance(error, RecordedError) else None
    return Json(json.dumps(_parts(error) if stored is None else stored))


def as_text(error: BaseException, *, qualified: bool = False) -> str:
    parts = _parts(error)
    name = storable(f"{type(error).__module__}.{type(error).__qualname__}") if qualified else parts["name"]
    return f"{name}: {parts['message']}\n{parts['stack']}"
