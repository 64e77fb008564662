import { defaultTextMapGetter, defaultTextMapSetter, ROOT_CONTEXT } from '@opentelemetry/api';
import { CompositePropagator, W3CBaggagePropagator, W3CTraceContextPropagator } from '@opentelemetry/core';

const propagator = new CompositePropagator({
  propagators: [new W3CTraceContextPropagator(), new W3CBaggagePropagator()],
});

/** The valid W3C trace context and baggage among these annotations, normalised. */
export function traceContext(annotations: Record<string, string>): Record<string, string> {
  const carried: Record<string, string> = {};
  propagator.inject(propagator.extract(ROOT_CONTEXT, annotations, defaultTextMapGetter), carried, defaultTextMapSetter);
  // A `tracestate` without one valid member comes out as an empty string.
  return Object.fromEntries(Object.entries(carried).filter(([, value]) => value !== ''));
}
