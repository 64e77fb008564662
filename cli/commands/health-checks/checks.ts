import { SettingError } from '../../../resources/errors.ts';
import { deepEqual } from '../../../resources/json.ts';
import { kindKey, type Kind } from '../../../resources/kind.ts';
import type { HealthCheck, HealthTest } from '../../../workers/program/health-check.ts';
import { chooseControllers, type Program } from '../../../workers/program/program.ts';
import type { Controller } from '../../../workflows/api/controller.ts';
import { CommandError, EXIT } from '../../client/exit.ts';

/** Everything that the check of one kind is generated from. */
export interface KindCheck extends HealthCheck {
  kind: Kind;
  ready: HealthTest;
  /** Whether the lifecycle reports trouble in its annotation, instead of in the conditions Stalled and Reconciling. */
  annotated: boolean;
}

const READY: HealthTest = { condition: 'Ready', status: 'True' };
const REMEDY = 'set "conditions: true" on the controller, or declare "ready" in its module\'s "health"';

/** Returns one check for each kind. A controller that has none is an error if it was named, and otherwise left out. */
export function checksOf(program: Program, names?: readonly string[]): KindCheck[] {
  const checks = new Map<string, KindCheck>();
  for (const controller of chooseControllers(program, names)) {
    const check = checkOf(controller, program.health[controller.name]);
    if (!check && names) throw new SettingError('--controllers', `${controller.name} has no health check; ${REMEDY}`);
    if (!check) continue;

    const key = kindKey(controller.kind);
    if (!deepEqual(checks.get(key) ?? check, check)) {
      throw new SettingError('--controllers', `the controllers of ${key} have different health checks; choose one`);
    }
    checks.set(key, check);
  }
  if (checks.size === 0) throw new CommandError(EXIT.failed, `no controller has a health check; ${REMEDY}`);
  return [...checks.values()];
}

function checkOf({ kind, conditions }: Controller, declared: HealthCheck = {}): KindCheck | undefined {
  const ready = declared.ready ?? (conditions === true ? READY : undefined);
  return ready && { ...declared, kind, ready, annotated: conditions === 'annotation' };
}

/** The start of the status annotation of a blocked object. Neither tool can parse JSON. */
export const BLOCKED_PREFIX = '{"phase":"Blocked"';
