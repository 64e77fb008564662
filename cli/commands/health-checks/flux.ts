/**
 * Writes health checks in CEL, for a Flux Kustomization.
 *
 * Flux first compares `status.observedGeneration` with the generation, then tries `failed` and `current`, and otherwise
 * keeps waiting. It also keeps waiting if an expression reads a `status` that the object does not have yet.
 */
import { STATUS } from '../../../resources/health.ts';
import { apiVersionOf } from '../../../resources/kind.ts';
import { SUSPEND } from '../../../resources/object.ts';
import type { FieldPath, HealthTest } from '../../../workers/program/health-check.ts';
import { BLOCKED_PREFIX, type KindCheck } from './checks.ts';

/** Flux matches an entry by its group and kind, so one entry covers every version. */
export function fluxPatch(checks: readonly KindCheck[]) {
  return { spec: { healthCheckExprs: checks.map(expressionsOf) } };
}

const annotation = (name: string) => select(['metadata', 'annotations', name]);
const anyCondition = (tests: string[]) => `status.?conditions.orValue([]).exists(c, ${tests.join(' && ')})`;

const NOT_SUSPENDED = `${annotation(SUSPEND)}.orValue("false").lowerAscii() == "false"`;

const TROUBLE_IN_CONDITIONS = {
  blocked: cel({ condition: 'Stalled', status: 'True' }),
  troubled: anyCondition(['c.type in ["Stalled", "Reconciling"]', 'c.status == "True"']),
};

const TROUBLE_IN_ANNOTATION = {
  blocked: `${annotation(STATUS)}.orValue("").startsWith('${BLOCKED_PREFIX}')`,
  troubled: `${annotation(STATUS)}.hasValue()`,
};

function expressionsOf({ kind, ready, failed, appliesTo, annotated }: KindCheck) {
  const { blocked, troubled } = annotated ? TROUBLE_IN_ANNOTATION : TROUBLE_IN_CONDITIONS;
  const broken = failed ? `${blocked}\n|| ${cel(failed)}` : blocked;
  const healthy = [NOT_SUSPENDED, `!${troubled}`, cel(ready)].join('\n&& ');
  return {
    apiVersion: apiVersionOf(kind),
    kind: kind.kind,
    failed: appliesTo ? `${cel(appliesTo)}\n&& (${broken})` : broken,
    current: `!has(metadata.deletionTimestamp)\n&& ${appliesTo ? `(!${cel(appliesTo)}\n|| ${healthy})` : healthy}`,
  };
}

function cel(test: HealthTest): string {
  if ('all' in test) return `(${test.all.map(cel).join(' && ')})`;
  if ('any' in test) return `(${test.any.map(cel).join(' || ')})`;
  if ('not' in test) return `!${cel(test.not)}`;
  if ('has' in test) return test.has.length > 1 ? `${select(test.has)}.hasValue()` : hasVariable(test.has[0]);
  if ('condition' in test) {
    return anyCondition([
      `c.type == ${quote(test.condition)}`,
      `c.status == ${quote(test.status)}`,
      ...(test.reason ? [`c.?reason.orValue("") == ${quote(test.reason)}`] : []),
      '(!has(c.observedGeneration) || c.observedGeneration == metadata.generation)',
    ]);
  }
  const text = (part: string | FieldPath) => (typeof part === 'string' ? quote(part) : `${select(part)}.orValue("")`);
  return `(${select(test.field)}.orValue(dyn(null)) == ${test.equals.map(text).join(' + ') || '""'})`;
}

/** Top-level fields are variables, and CEL cannot ask whether one exists. A field that exists has a manager, though. */
function hasVariable(name: string): string {
  const isManaged = `metadata.managedFields.exists(m, ${quote(`f:${name}`)} in m.?fieldsV1.orValue({}))`;
  return `(!has(metadata.managedFields) || ${isManaged})`;
}

/** Returns an expression for the field as an optional value. */
function select([variable, ...keys]: FieldPath): string {
  return keys.length > 0 ? variable + keys.map((key) => `[?${quote(key)}]`).join('') : `optional.of(${variable})`;
}

function quote(text: string): string {
  return JSON.stringify(text);
}
