// OpenTelemetry spans, linked from an enqueue to its runs through the W3C trace context in `metadata`.
import type * as OpenTelemetry from "@opentelemetry/api";
import { toStored } from "./errors.js";
import { PACKAGE_VERSION } from "./generated/api.js";
import type { EnqueueCall, Middleware, RunCall } from "./middleware.js";

function loadApi(): typeof OpenTelemetry | undefined {
  try {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- It is an optional peer.
    return require("@opentelemetry/api") as typeof OpenTelemetry;
  } catch {
    return undefined;
  }
}

const attributesOf = (call: EnqueueCall | RunCall) => ({
  "messaging.system": "pg_capstan",
  "messaging.destination.name": call.queue,
  "capstan.kind": call.kind,
  "capstan.name": call.name,
});

/** Does nothing unless @opentelemetry/api is installed and a tracer provider is registered. */
export function tracing(): Middleware {
  const api = loadApi();
  if (!api) return {};
  const tracer = api.trace.getTracer("pg-capstan", PACKAGE_VERSION);
  // Other packages bring the API along, and even its empty spans cost a tenth of a quick job.
  const isIdle = () => {
    const provider = api.trace.getTracerProvider();
    return provider instanceof api.ProxyTracerProvider && !provider.getDelegateTracer("pg-capstan", PACKAGE_VERSION);
  };

  const inSpan = <T>(name: string, options: OpenTelemetry.SpanOptions, parent: OpenTelemetry.Context, body: () => T) =>
    tracer.startActiveSpan(name, options, parent, async (span): Promise<Awaited<T>> => {
      try {
        return await body();
      } catch (error) {
        const stored = toStored(error);
        span.recordException(stored);
        span.setStatus({ code: api.SpanStatusCode.ERROR, message: stored.message });
        throw error;
      } finally {
        span.end();
      }
    });

  return {
    enqueue(call, next) {
      if (isIdle()) return next();
      const options = { kind: api.SpanKind.PRODUCER, attributes: attributesOf(call) };
      return inSpan(`enqueue ${call.name ?? call.queue ?? "job"}`, options, api.context.active(), () => {
        const carrier: Record<string, string> = {};
        api.propagation.inject(api.context.active(), carrier);
        for (const key of ["traceparent", "tracestate"]) if (carrier[key]) call.metadata[key] = carrier[key];
        return next();
      });
    },
    run(call, next) {
      if (isIdle()) return next();
      const attributes = { ...attributesOf(call), "messaging.message.id": call.id, "capstan.attempt": call.attempt };
      const parent = api.propagation.extract(api.ROOT_CONTEXT, call.metadata);
      return inSpan(`run ${call.name}`, { kind: api.SpanKind.CONSUMER, attributes }, parent, next);
    },
  };
}
