import type { Ref, Resource } from './object.ts';

/** Identifies the object that an Event is about. */
export interface ObjectReference extends Ref {
  /** The object's group and version, such as `apps/v1`. */
  apiVersion: string;
  /** The object's kind, such as `Deployment`. */
  kind: string;
  /** Omit it for an object that does not exist. */
  uid?: string;
}

/** A core/v1 Event, as `pass.cluster.event` records it. */
export interface Event {
  /** The Event's `involvedObject`. The Event is created in that object's namespace, or else in `default`. */
  about: ObjectReference;
  /** Use `Warning` for something that a person may have to look into. */
  type: 'Normal' | 'Warning';
  /** One CamelCase word, such as `ImageUpdated`. */
  reason: string;
  /** The explanation for people. It is truncated to 1,024 characters. */
  message: string;
  /** The source component. Default: `steward`. */
  component?: string;
  /** Annotations to put on the Event itself. */
  annotations?: Record<string, string>;
}

/** Returns a reference to the object, for an Event's `about`. */
export function objectReferenceOf({ apiVersion, kind, metadata: { namespace, name, uid } }: Resource): ObjectReference {
  return { apiVersion, kind, namespace, name, uid };
}

/** Cuts a message to `length` characters (default 1,024), so that outside text cannot bloat an Event or a history. */
export function truncate(message: string, length = 1024): string {
  return message.length <= length ? message : `${message.slice(0, length - 1).toWellFormed()}…`;
}
