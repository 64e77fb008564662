import { defaultPayloadConverter, type Payload, type PayloadConverter } from '@temporalio/workflow';

/**
 * Temporal's default converter, except that a payload it cannot decode becomes undefined. Any client can send a signal
 * or an input through a codec or in another encoding, and throwing here would fail every later workflow task.
 */
export const payloadConverter: PayloadConverter = {
  toPayload: (value) => defaultPayloadConverter.toPayload(value),
  fromPayload<T>(payload: Payload) {
    try {
      return defaultPayloadConverter.fromPayload<T>(payload);
    } catch {
      return undefined as T;
    }
  },
};
