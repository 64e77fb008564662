/** A kubeconfig's `as`, `as-uid`, `as-groups` and `as-user-extra`. The client library supports only `as`. */
import type { KubeConfig, User } from '@kubernetes/client-node';
import { z } from 'zod';

const Impersonation = z.object({
  as: z.string().nullish(),
  'as-uid': z.string().nullish(),
  'as-groups': z.array(z.string()).nullish(),
  'as-user-extra': z.record(z.string(), z.array(z.string())).nullish(),
});

type Impersonation = z.infer<typeof Impersonation>;

type ImpersonatingUser = User & { entry?: unknown };

/** @param entry The user as written in the file. It is validated only if this user is selected. */
export function withImpersonation(user: User, entry: unknown): ImpersonatingUser {
  return { ...user, impersonateUser: undefined, entry };
}

/** Throws in the same cases as kubectl, because falling back to the real user could grant more permissions. */
export function impersonationOf(config: KubeConfig): Impersonation {
  const user: ImpersonatingUser | null = config.getCurrentUser();
  const { data, error } = Impersonation.safeParse(user?.entry ?? {});
  if (error) throw new Error(`the user ${user?.name} has a malformed "${String(error.issues[0]?.path[0])}"`);
  if (data.as) return data;
  if (data['as-uid'] || data['as-groups']?.length || Object.keys(data['as-user-extra'] ?? {}).length > 0) {
    throw new Error(`the user ${user?.name} has a UID, groups or extras to impersonate, but no "as"`);
  }
  return {};
}

export function impersonationHeaders(who: Impersonation): Record<string, string[]> {
  const extras = Object.entries(who['as-user-extra'] ?? {});
  const headers: (readonly [string, string[]])[] = [
    ['impersonate-user', who.as ? [who.as] : []],
    ['impersonate-uid', who['as-uid'] ? [who['as-uid']] : []],
    ['impersonate-group', who['as-groups'] ?? []],
    ...extras.map(([key, values]) => [`impersonate-extra-${escapeKey(key)}`, values] as const),
  ];
  // Node sends each character of a header as one byte, and the API server reads the bytes as UTF-8.
  const asBytes = (text: string) => Buffer.from(text).toString('latin1');
  return Object.fromEntries(
    headers.flatMap(([name, values]) => (values.length > 0 ? [[name, values.map(asBytes)]] : [])),
  );
}

/** A header name cannot contain parentheses, and `encodeURIComponent` does not escape them. */
function escapeKey(key: string): string {
  return encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
}
