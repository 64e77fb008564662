import type { RawObject } from '../../activities/kubernetes/client.ts';
import { displayName } from '../../resources/object.ts';
import { CommandError, EXIT } from './exit.ts';
import { parseTargets, targetOf, type Target } from './names.ts';
import type { Session } from './session.ts';

/** Resolves the resources named on the command line. They need not exist: a deleted resource still has a history. */
export function namedTargets(session: Session, words: readonly string[]): Promise<Target[]> {
  if (session.options.allNamespaces) throw new CommandError(EXIT.usage, '-A cannot be used with a resource name');
  const targets = parseTargets(session.program.controllers, words, session.scope);
  return Promise.all(targets.map((target) => expandTruncatedId(session, target)));
}

export async function oneTarget(session: Session, words: readonly string[]): Promise<Target> {
  const [target, ...others] = await namedTargets(session, words);
  if (!target || others.length > 0) throw new CommandError(EXIT.usage, 'name exactly one resource');
  return target;
}

/** A truncated workflow ID holds only the start of the object's name, so the object is found by listing its kind. */
async function expandTruncatedId(session: Session, target: Target): Promise<Target> {
  const { controller, ref } = target;
  if (!ref.name.includes('~')) return target;
  const objects = await session.askCluster((api, signal) => api.list(controller.kind, ref, signal));
  const candidates = objects.map(({ metadata }) => targetOf(controller, metadata));
  return candidates.find(({ workflowId }) => workflowId === target.workflowId) ?? target;
}

export function findObject(session: Session, { controller, ref }: Target): Promise<RawObject | undefined> {
  return session.askCluster((api, signal) => api.get(controller.kind, ref, signal));
}

export async function getObject(session: Session, target: Target): Promise<RawObject> {
  const object = await findObject(session, target);
  if (!object) throw new MissingObjectError(target);
  return object;
}

export class MissingObjectError extends CommandError {
  constructor({ controller, ref }: Target) {
    super(EXIT.notFound, `${displayName(controller.kind, ref)} does not exist`);
  }
}
