/**
 * Checks from a run's writes that no `once` step took effect twice. The writes of the steps' records pass the tap too,
 * and say which step is running.
 *
 * Assumes: a write took effect if its server answered with a success, and is made by each step that is running.
 */
import { isRecord } from '../../../resources/json.ts';
import type { Write } from '../tap.ts';

interface Step {
  key: string;
  state?: unknown;
  /** The writes of the step's current run, and those of the runs that were declared to have had no effect. */
  current: Write[];
  disowned: Write[];
}

/** @param writes In the order of their arrival. */
export function auditOnceSteps(writes: readonly Write[]): {
  repeated?: { key: string; write: Write };
  hasUnknown: boolean;
} {
  const steps = new Map<string, Step>();
  for (const write of writes.filter(tookEffect)) {
    const records = recordsIn(write);
    for (const { id, key, state } of records) {
      const { current = [], disowned = [] } = steps.get(id) ?? {};
      steps.set(
        id,
        state ? { key, state, current, disowned } : { key, current: [], disowned: [...disowned, ...current] },
      );
    }
    if (records.length > 0) continue;

    for (const { key, state, current, disowned } of steps.values()) {
      if (state !== 'Started') continue;
      // A later run may send another body, because the spec has changed.
      const isSameRequest = ({ method, path }: Write) => method === write.method && path === write.path;
      if (disowned.some(isSameRequest) || current.some((one) => isSameRequest(one) && one.body === write.body))
        return { repeated: { key, write }, hasUnknown: false };
      current.push(write);
    }
  }
  return { hasUnknown: steps.values().some(({ state }) => state === 'Unknown') };
}

function tookEffect({ status = Infinity, path }: Write): boolean {
  return status < 300 && !path.includes('dryRun=');
}

function recordsIn({ path, body }: Write) {
  if (!/^\/apis\/.*\/status\?fieldManager=steward$/.test(path)) return [];
  const { metadata, status } = JSON.parse(body) as { metadata?: { uid?: string }; status?: { once?: object } };
  return Object.entries(status?.once ?? {}).map(([key, record]) => ({
    id: `${metadata?.uid}/${key}`,
    key,
    state: isRecord(record) ? record.state : undefined,
  }));
}
