/** What the signs of an upstream controller come to. */
import { formatDuration, MINUTE } from '../../../resources/duration.ts';
import type { Replacement } from '../../../workers/program/program.ts';
import { failed, firstOf, ok, skipped, warning, type CheckResult } from './finding.ts';

/** An entry in `managedFields` stays for as long as nobody changes its fields. */
const RECENT = 10 * MINUTE;

const NO_RIVAL = /^(steward|kubectl(-.*)?)$/;

export interface ManagedField {
  manager?: string;
  subresource?: string;
  time?: string;
}

export interface Write {
  object: string;
  manager: string;
  /** Milliseconds. */
  age: number;
}

export interface Installation {
  name: string;
  /** An armed one runs and may write. Of one that is just `running`, the rights could not be asked. */
  state: 'stopped' | 'disarmed' | 'running' | 'armed';
}

/** Each is absent if the caller may not look. */
export interface UpstreamEvidence {
  installations?: Installation[] | undefined;
  writes?: Write[] | undefined;
}

/** A status has one rightful writer, so any other counts. The rest of an object has many. */
export function competingWrites(
  { writes, managers }: Replacement,
  object: string,
  fields: ManagedField[],
  now: number,
) {
  return fields.flatMap(({ manager = '', subresource, time = '' }): Write[] => {
    const rival = subresource ? !NO_RIVAL.test(manager) : managers.includes(manager);
    const age = Math.max(0, now - Date.parse(time));
    return rival && subresource === writes.subresource && age <= RECENT ? [{ object, manager, age }] : [];
  });
}

export function judgeEvidence(upstream: Replacement, { installations, writes }: UpstreamEvidence): CheckResult {
  const { name, remedy, harmless, managers } = upstream;
  const subject = upstream.controller.name;
  const inState = (state: Installation['state']) => installations?.find((one) => one.state === state)?.name;
  const [armed, running, disarmed] = [inState('armed'), inState('running'), inState('disarmed')];
  const window = formatDuration(RECENT);

  if (armed && !harmless) return failed(subject, `${name} runs as ${armed}, and may write the same objects`, remedy);

  const own = writes?.filter(({ manager }) => managers.includes(manager)) ?? [];
  if (own.length > 0) {
    const message = `${name} ${describeWrites(own)}`;
    if (harmless) return warning(subject, message, remedy);
    if (installations?.length && !running) {
      return warning(subject, `${message}, but no longer can`, `This clears ${window} after its last write.`);
    }
    return failed(subject, message, `${remedy} This clears ${window} after its last write.`);
  }
  if (writes?.length) {
    return warning(subject, `something ${describeWrites(writes)}`, 'If that is another controller, stop it.');
  }
  if (running && !harmless) return warning(subject, `${name} runs as ${running}; you may not ask its rights`, remedy);

  const quiet = `no write by ${name} in ${window}`;
  if (!writes) return skipped(subject, `you may not list ${upstream.writes.kind.plural}`);
  if (!installations) return skipped(subject, `${quiet}, but you may not list Deployments`);
  if (armed ?? running) return ok(subject, `${quiet}; ${armed ?? running} runs, as it should`);
  return ok(subject, disarmed ? `${quiet}; ${disarmed} runs, but may not write` : `${quiet}, and it is not running`);
}

function describeWrites(writes: readonly Write[]): string {
  const latestFirst = writes.toSorted((a, b) => a.age - b.age);
  const each = latestFirst.map(({ object, manager, age }) => `${object} ${formatDuration(age)} ago as "${manager}"`);
  return `wrote ${firstOf(each)}`;
}
