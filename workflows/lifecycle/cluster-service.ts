/** The steps through which a workflow calls the Kubernetes API. They are local activities, except inside `once`. */
import type { ClusterActivities } from '../../activities/kubernetes/activities.ts';
import type { ReportResult } from '../../activities/kubernetes/health.ts';
import { SECOND } from '../../resources/duration.ts';
import { BlockedError } from '../../resources/errors.ts';
import { keyOf, type ParsedObject, type Ref } from '../../resources/object.ts';
import { sizeOf } from '../../resources/payload.ts';
import { CONTROLLER_ROLE, defineService, read, write, type Client } from '../api/service.ts';

const local = true;
/** An admission webhook may take 30 s to time out, and only then does the API server say which webhook it was. */
const WRITE_OPTIONS = { local, timeout: 45 * SECOND };
/** In bytes. The list is in the run's history, and Temporal terminates a run at 50 MB. */
const MAX_LIST = 16_000_000;
const ONCE_LABELS = { Started: 'the start', Unknown: 'an unknown outcome', Done: 'the result', removed: 'no effect' };

const label = (verb: string, kind: string, ref: Ref) => `${verb} ${kind.split('.')[0]} ${keyOf(ref)}`;
const refusalIn = ({ refusal }: ReportResult = {}) =>
  refusal === undefined ? undefined : new BlockedError('Rejected', refusal);

export type ClusterSteps = Client<typeof clusterService>;

export const clusterService = defineService<ClusterActivities>({
  name: 'cluster',
  role: CONTROLLER_ROLE,
  steps: {
    open: read((own) => [own, ...own.ahead].map(({ kind, ref }) => label('get', kind, ref)).join(', '), { local }),
    get: read(({ kind, ref }) => label('get', kind, ref), { local }),
    list: read(
      ({ kind, labels, from }) =>
        label(from ? 'list more of' : 'list', kind, { name: Object.values(labels).join(',') }),
      { local },
    ),
    create: write(({ kind, draft }) => label('create', kind, draft.metadata), WRITE_OPTIONS),
    compare: read(({ kind, draft }) => label('compare', kind, draft.metadata), WRITE_OPTIONS),
    apply: write(
      ({ kind, draft, digest }) => label(digest ? 'configure' : 'create', kind, draft.metadata),
      WRITE_OPTIONS,
    ),
    patch: write(
      ({ kind, base, subresource }) => label(subresource ? 'set the status of' : 'patch', kind, base),
      WRITE_OPTIONS,
    ),
    delete: write(({ kind, base }) => label('delete', kind, base), WRITE_OPTIONS),
    once: write(({ key, record }) => `once "${key}": record ${ONCE_LABELS[record?.state ?? 'removed']}`, WRITE_OPTIONS),
    health: write(
      ({ health }) =>
        health.phase === 'Withdrawn' ? 'remove the health from the object' : `show ${health.phase} on the object`,
      { local, bestEffort: true, errorIn: refusalIn },
    ),
    event: write(({ type, reason }) => `record ${type} Event ${reason}`, { local, bestEffort: true }),
  },
});

/** Takes as many steps as the list needs. */
export async function listAll(
  steps: ClusterSteps,
  query: Parameters<ClusterSteps['list']>[0],
): Promise<ParsedObject[]> {
  // In a plan of manifests, each part has the objects that the manifests define.
  const all = new Map<string, ParsedObject>();
  let [from, bytes]: [string | undefined, number] = [undefined, 0];
  do {
    const part = await steps.list({ ...query, from });
    const { items, next } = Array.isArray(part) ? { items: part, next: undefined } : part;
    for (const item of items) all.set(keyOf(item.object.metadata), item);
    from = next;
    if (from && (bytes += sizeOf(items)) > MAX_LIST) {
      const advice = 'select fewer by label, or declare fewer fields';
      throw new BlockedError('TooLarge', `the list of ${query.kind} has more than ${MAX_LIST / 1e6} MB; ${advice}`);
    }
  } while (from);
  return [...all.values()];
}
