/** Lets a command that not every program has complete its own arguments and options from the cluster. */
import type { Argument, Option } from 'commander';
import type { Session } from '../../client/session.ts';

type Source = (session: Session) => Promise<string[]>;

export const OWN_VALUES = new WeakMap<Argument | Option, Source>();

export function completedBy<T extends Argument | Option>(target: T, source: Source): T {
  OWN_VALUES.set(target, source);
  return target;
}
