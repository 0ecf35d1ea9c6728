"""OpenTelemetry spans, linked through `metadata`. Imported only once the application has imported OpenTelemetry."""

from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from .middleware import Incoming, Middleware, Outgoing
from .version import __version__

_tracer = trace.get_tracer("pg_capstan", __version__)
_propagator = TraceContextTextMapPropagator()


def _attributes(work: Incoming | Outgoing, operation: str) -> dict[str, str | int]:
    return {
        "messaging.system": "pg_capstan",
        "messaging.operation.type": operation,
        "messaging.destination.name": work.queue,
        "capstan.kind": work.kind,
    }


class Tracing(Middleware):
    @contextmanager
    def enqueue(self, work: Outgoing) -> Iterator[None]:
        name, attributes = f"enqueue {work.name or work.queue}", _attributes(work, "send")
        with _tracer.start_as_current_span(name, kind=trace.SpanKind.PRODUCER, attributes=attributes):
            _propagator.inject(work.metadata)
            yield

    @contextmanager
    def run(self, work: Incoming) -> Iterator[None]:
        carrier = {key: value for key, value in work.metadata.items() if isinstance(value, str)}
        attributes = _attributes(work, "process")
        attributes |= {"messaging.message.id": str(work.id), "capstan.attempt": work.attempt}
        parent = _propagator.extract(carrier, Context())
        with _tracer.start_as_current_span(f"run {work.name}", parent, trace.SpanKind.CONSUMER, attributes):
            yield


TRACING = Tracing()
