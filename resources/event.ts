import type { Ref, Resource } from './object.ts';

export interface ObjectReference extends Ref {
  apiVersion: string;
  kind: string;
  /** Absent for an object that does not exist. */
  uid?: string;
}

/** What a core/v1 Event says. */
export interface Event {
  about: ObjectReference;
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  /** The source component. Default: `steward`. */
  component?: string;
  annotations?: Record<string, string>;
}

export function objectReferenceOf({ apiVersion, kind, metadata: { namespace, name, uid } }: Resource): ObjectReference {
  return { apiVersion, kind, namespace, name, uid };
}

/** Cuts a message to a length, so that no outside system can bloat an Event or a history. */
export function truncate(message: string, length = 1024): string {
  return message.length <= length ? message : `${message.slice(0, length - 1).toWellFormed()}…`;
}
