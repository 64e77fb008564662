import { defaultTextMapGetter, defaultTextMapSetter, ROOT_CONTEXT } from '@opentelemetry/api';
import { CompositePropagator, W3CBaggagePropagator, W3CTraceContextPropagator } from '@opentelemetry/core';

const propagator = new CompositePropagator({
  propagators: [new W3CTraceContextPropagator(), new W3CBaggagePropagator()],
});

/** Returns the valid W3C trace context and baggage among these annotations, in normalised form. */
export function traceContext(annotations: Record<string, string>): Record<string, string> {
  const carried: Record<string, string> = {};
  propagator.inject(propagator.extract(ROOT_CONTEXT, annotations, defaultTextMapGetter), carried, defaultTextMapSetter);
  // A `tracestate` that has no valid member comes out as an empty string.
  return Object.fromEntries(Object.entries(carried).filter(([, value]) => value !== ''));
}
