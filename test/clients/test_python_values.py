"""The Python package: a value comes back as it went, or is refused by its path."""

import enum
import random
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict
from uuid import UUID

import pytest

from pg_capstan import Capstan, EncodingError, ValidationError
from pg_capstan.values.codec import decode, encode
from support.queries import value


class Colour(enum.Enum):
    RED = "red"


class Point(NamedTuple):
    x: int
    y: int


class Options(TypedDict):
    size: int
    day: NotRequired[date]


@dataclass
class Line:
    price: Decimal
    tags: set[str] = field(default_factory=set)


@dataclass
class Order:
    id: UUID
    lines: list[Line]
    note: str | None = None


def cycle():
    items = []
    items.append(items)
    return items


@pytest.fixture(scope="module")
def through_jsonb(shared_server):
    with shared_server.connect() as conn:
        yield lambda sent, hint=Any: decode(value(conn, "SELECT %s::jsonb", str(encode(sent, hint, "v"))), hint)


def test_values_come_back_with_their_types(through_jsonb):
    for sent, hint in [
        *((it, Any) for it in (1.0, 1e22, 1e23, 5e-324, 2**53, -(10**400), b"\0\xff", "'\"\\\u2028😀", None, [{}])),
        (datetime(2030, 1, 2, 3, 4, 5, 6, UTC), Any),
        (Order(UUID(int=7), [Line(Decimal("1.10"), {"a"})]), Order),
        ({1: (Colour.RED, Point(1, 2))}, dict[int, tuple[Colour, Point]]),
        ({"day": date(2030, 1, 2), "size": 1}, Options),
        (datetime(2030, 1, 2), datetime | None),
    ]:
        assert repr(through_jsonb(sent, hint)) == repr(sent)
    moment = datetime(2030, 1, 2, tzinfo=timezone(timedelta(hours=2)))
    assert through_jsonb(moment) == moment


def test_random_plain_values_come_back_equal(through_jsonb):
    rng = random.Random(1)

    def text():
        return "".join(chr(rng.choice([rng.randrange(1, 128), rng.randrange(0xE000, 0x110000)])) for _ in range(4))

    def make(depth):
        leaves = [text, lambda: rng.randrange(-(2**70), 2**70) >> rng.randrange(70), lambda: rng.randbytes(3)]
        leaves += [lambda: rng.uniform(-1, 1) * 10.0 ** rng.randrange(-300, 300)]
        trees = [lambda: [make(depth - 1) for _ in range(3)], lambda: {text(): make(depth - 1) for _ in range(3)}]
        return rng.choice(leaves + trees * depth)()

    for _ in range(300):
        sent = make(3)
        assert through_jsonb(sent) == sent


@pytest.mark.parametrize(
    "sent, complaint",
    [
        ({"a": [1, float("nan")]}, r"v\.a\[1\] is nan"),
        ({"a": "x\0"}, r"v\.a holds a NUL"),
        (["\ud800"], r"v\[0\] holds a NUL or half a surrogate"),
        ({"$capstan": 1}, "reserved"),
        ({"a": (1, 2)}, r"v\.a is of the type tuple, and would come back as list"),
        ({1: "a"}, "would come back changed"),
        ([datetime(2030, 1, 1)], r"v\[0\] is of the type datetime"),
        (Line(Decimal(1)), "Line, and would come back as dict"),
        ({"a": object()}, r"v\.a is of the type object"),
        (cycle(), "contains itself"),
    ],
)
def test_what_would_change_is_refused_by_its_path(sent, complaint):
    with pytest.raises(EncodingError, match=complaint):
        encode(sent, Any, "v")


@pytest.mark.parametrize(
    "stored, hint, complaint",
    [
        ("1", int, "v must be int, not str"),
        (True, int, "v must be int, not bool"),
        ("c", Literal["a", "b"], "Literal"),
        ({"id": str(UUID(int=1)), "lines": [{"price": "x"}]}, Order, r"v\.lines\[0\]\.price is not a valid Decimal"),
        ({}, Options, "v lacks size"),
        ({"$capstan": "date", "value": "soon"}, Any, "cannot be read"),
    ],
)
def test_what_does_not_fit_its_annotation_is_refused(stored, hint, complaint):
    with pytest.raises(ValidationError, match=complaint):
        decode(stored, hint, "v")


def test_mistakes_are_raised_before_any_connection_is_made():
    app = Capstan(lambda: pytest.fail("it connected"))

    @app.task
    def double(n: int):
        pass

    for mistake, error, complaint in [
        (lambda: double.enqueue(), TypeError, "lacks the argument n"),
        (lambda: double.enqueue(n=1, m=2), TypeError, "no parameter m"),
        (lambda: double.enqueue(1, n=2), TypeError, "twice"),
        (lambda: double.enqueue(n="1"), ValidationError, "n must be int"),
        (lambda: double.using(countdown=5), TypeError, "no option countdown"),
        (lambda: double.using(run_at=datetime(2030, 1, 1)).enqueue(1), ValueError, "time zone"),
        (lambda: double.using(connection="dbname=x").enqueue(1), TypeError, "must be a connection"),
        (lambda: app.task(name="double")(lambda: None), ValueError, "both named 'double'"),
        (lambda: app.task(lambda *args: None), TypeError, r"\*args"),
        (lambda: app.call("queue_purge", queue="q", ids=None), TypeError, "ids is None"),
        (lambda: app.call("now(); --"), ValueError, "not the name of a function"),
    ]:
        with pytest.raises(error, match=complaint):
            mistake()
