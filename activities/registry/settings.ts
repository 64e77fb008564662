/** The settings that the providers of the `registry` role share. */
import type { Environment } from '../../resources/environment.ts';
import { SettingError } from '../../resources/errors.ts';
import { readDataDir } from './data-dir.ts';
import { LIMIT_SETTINGS, limitsWithDefaults } from './limits.ts';
import { canonicalRegistry, isRegistry, isSegment, type Mirrors } from './reference.ts';

export type RegistrySettings = ReturnType<typeof readRegistrySettings>;

export function readRegistrySettings(env: Environment) {
  const limits = Object.entries(LIMIT_SETTINGS).map(([name, setting]) => [name, env.count(setting)] as const);
  return {
    client: {
      mirrors: readMirrors(env, 'STEWARD_REGISTRY_MIRRORS'),
      insecureRegistries: readHosts(env, 'STEWARD_INSECURE_REGISTRIES'),
      stallTimeout: env.duration('STEWARD_REGISTRY_STALL_TIMEOUT'),
    },
    limits: limitsWithDefaults(Object.fromEntries(limits.filter(([, limit]) => limit !== undefined))),
    /** Each provider uses its own subfolder. */
    dataDir: readDataDir(env),
  };
}

function readHosts(env: Environment, setting: string): string[] {
  const hosts = itemsOf(env.text(setting)).map(canonicalRegistry);
  if (hosts.every(isRegistry)) return hosts;
  throw new SettingError(setting, 'expected a list of host or host:port, without a scheme or a path');
}

function readMirrors(env: Environment, setting: string): Mirrors {
  const pairs = itemsOf(env.text(setting)).map((item, index) => {
    const [prefix = '', mirror = '', ...rest] = item.split('=').map((side) => side.trim());
    if (rest.length === 0 && isPrefix(prefix) && isPrefix(mirror)) return [prefix, mirror] as const;
    // The message omits the value, because a malformed one may contain a password.
    throw new SettingError(setting, `item ${index + 1} is not host[/path]=host[/path], without a scheme or a tag`);
  });
  return Object.fromEntries(pairs);
}

function isPrefix(text: string): boolean {
  const [registry = '', ...segments] = text.replace(/\/$/, '').split('/');
  return isRegistry(canonicalRegistry(registry)) && segments.every(isSegment);
}

function itemsOf(list = ''): string[] {
  return list.split(/[,\n]/).flatMap((item) => item.trim() || []);
}
