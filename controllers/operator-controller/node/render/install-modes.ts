/** Decides whether a bundle can watch the namespaces that an extension asks for. */
import { WATCH_SETTING } from '../../watch-namespace.ts';
import type { Bundle } from './bundle.ts';

export const ALL_NAMESPACES = 'AllNamespaces';
const OWN_NAMESPACE = 'OwnNamespace';
const SINGLE_NAMESPACE = 'SingleNamespace';

/** `MultiNamespace` is never used. */
export const USABLE_MODES = [ALL_NAMESPACES, OWN_NAMESPACE, SINGLE_NAMESPACE];

export interface Placement {
  /** The install namespace. */
  namespace: string;
  /** Undefined means all namespaces. */
  watchNamespace?: string | undefined;
}

/** Assumes that the bundle supports one of the usable modes. */
export function placementProblem({ name, installModes }: Bundle, placement: Placement): string | undefined {
  const { mode, watched } = modeOf(placement);
  if (installModes.includes(mode)) return undefined;

  const values = [
    ...(installModes.includes(OWN_NAMESPACE) ? [`"${placement.namespace}"`] : []),
    ...(installModes.includes(SINGLE_NAMESPACE) ? [`a namespace other than "${placement.namespace}"`] : []),
  ];
  const remove = installModes.includes(ALL_NAMESPACES) ? ', or remove it to watch all namespaces' : '';
  const wayOut =
    values.length === 0
      ? `remove ${WATCH_SETTING} to watch all namespaces`
      : `set ${WATCH_SETTING} to ${values.length === 2 ? 'the namespace to watch' : values.join('')}${remove}`;
  return `the bundle ${name} cannot watch ${watched}, because it does not support the install mode ${mode}; ${wayOut}`;
}

function modeOf({ namespace, watchNamespace }: Placement): { mode: string; watched: string } {
  if (watchNamespace === undefined) return { mode: ALL_NAMESPACES, watched: 'all namespaces' };
  if (watchNamespace === namespace) return { mode: OWN_NAMESPACE, watched: `its own namespace "${namespace}"` };
  return { mode: SINGLE_NAMESPACE, watched: `the namespace "${watchNamespace}"` };
}
