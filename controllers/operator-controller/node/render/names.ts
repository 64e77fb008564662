/** The names of generated objects. They equal upstream's, so that taking over from it replaces no object. */
import { createHash } from 'node:crypto';
import type { Permission } from './csv.ts';
import { escapeLikeGo } from './go-json.ts';

const MAX_LENGTH = 63;

/** Like upstream, this does not count the dash when it decides whether to cut, so a name can have 64 characters. */
export function join(base: string, suffix: string): string {
  const fits = base.length + suffix.length <= MAX_LENGTH;
  return `${fits ? base : base.slice(0, MAX_LENGTH - 1 - suffix.length)}-${suffix}`;
}

/** Returns the text that is hashed. */
export function permissionJson({ serviceAccountName = '', rules }: Permission): string {
  const unlessEmpty = (list: string[] | undefined) => (list?.length ? list : undefined);
  const ordered = rules?.map((rule) => ({
    verbs: rule.verbs ?? null,
    apiGroups: unlessEmpty(rule.apiGroups),
    resources: unlessEmpty(rule.resources),
    resourceNames: unlessEmpty(rule.resourceNames),
    nonResourceURLs: unlessEmpty(rule.nonResourceURLs),
  }));
  return `${escapeLikeGo(JSON.stringify({ serviceAccountName, rules: ordered ?? null }))}\n`;
}

export function roleName(base: string, permission: Permission): string {
  const digest = createHash('sha224').update(permissionJson(permission)).digest('hex');
  return join(base, BigInt(`0x${digest}`).toString(36));
}

/** Returns the names of the objects that let a Deployment serve webhooks. The Secret is named after the Certificate. */
export function servingNames(deployment = ''): { service: string; certificate: string; issuer: string } {
  const service = join(deployment.replaceAll('.', '-'), 'service');
  const certificate = join(service, 'cert');
  return { service, certificate, issuer: join(certificate, 'selfsigned-issuer') };
}
