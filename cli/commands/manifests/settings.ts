/**
 * The pods' environment variables, from `--env` and `--secret-env`.
 *
 * Guarantees: whatever is read through `shared` has that value in every pod, so the RBAC rules fit what the pods do.
 */
import type { Environment } from '../../../resources/environment.ts';
import { SettingError } from '../../../resources/errors.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';

export interface SettingOptions {
  env?: string[];
  secretEnv?: string[];
}

/** Text, or a key of a Secret. */
export type Value = string | { name: string; key: string };

interface Assignment {
  flag: string;
  /** Undefined for every role. */
  role: string | undefined;
  name: string;
  value: Value;
}

const ASSIGNMENT = /^(?:(?<role>[^:=]*):)?(?<name>[A-Za-z_][\w.-]*)=(?<value>.*)$/s;
const SECRET_KEY = /^(?<name>[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?)\/(?<key>[\w.-]{1,253})$/;

export class PodSettings {
  /** The settings that all roles have. Reading one that is secret, or that only one role has, throws. */
  readonly shared: Environment;
  readonly #defaults: Record<string, string>;
  readonly #assignments: Assignment[];

  constructor(
    roles: readonly string[],
    { env = [], secretEnv = [] }: SettingOptions,
    defaults: Record<string, string>,
  ) {
    this.#defaults = defaults;
    this.#assignments = [...env.map(parseText), ...secretEnv.map(parseSecret)];
    for (const [at, { flag, role, name }] of this.#assignments.entries()) {
      if (role !== undefined && !roles.includes(role)) {
        throw new SettingError(flag, `expected one of the roles ${roles.join(', ')}, got ${JSON.stringify(role)}`);
      }
      if (this.#assignments.slice(0, at).some((earlier) => earlier.name === name && earlier.role === role)) {
        throw new SettingError(flag, `${name} is set twice`);
      }
    }
    this.shared = readEnvironment(new Proxy({}, { get: (_, name) => this.#sharedValue(String(name)) }));
  }

  /** Returns a role's variables. Its own override those of every role, which override the defaults. */
  of(role: string, moreDefaults: Record<string, string>): Map<string, Value> {
    const given = [undefined, role].flatMap((scope) => this.#assignments.filter((one) => one.role === scope));
    return new Map<string, Value>([
      ...Object.entries({ ...this.#defaults, ...moreDefaults }),
      ...given.map(({ name, value }) => [name, value] as const),
    ]);
  }

  #sharedValue(name: string): string | undefined {
    let text = this.#defaults[name];
    for (const { flag, role, value } of this.#assignments.filter((one) => one.name === name)) {
      if (role !== undefined || typeof value !== 'string') {
        const why = "a controller's settings or an RBAC rule read it, so every role needs the same plain value";
        throw new SettingError(flag, `set ${name} with --env and without a role, because ${why}`);
      }
      text = value;
    }
    return text;
  }
}

function parseText(text: string): Assignment {
  return parse('--env', 'value', text);
}

function parseSecret(text: string): Assignment {
  const assignment = parse('--secret-env', 'secret/key', text);
  const { name, key } = SECRET_KEY.exec(assignment.value)?.groups ?? {};
  if (name && key) return { ...assignment, value: { name, key } };
  throw new SettingError(assignment.flag, `expected ${assignment.name}=<the name of a Secret>/<its key>`);
}

/** No error quotes the text, which may be a secret that was given by mistake. */
function parse(flag: string, form: string, text: string): Assignment & { value: string } {
  const { role, name, value } = ASSIGNMENT.exec(text)?.groups ?? {};
  if (name === undefined || value === undefined) {
    throw new SettingError(flag, `expected NAME=${form} or role:NAME=${form}`);
  }
  return { flag, role, name, value };
}
