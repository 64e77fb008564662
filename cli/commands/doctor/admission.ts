/** Finds out whether admission control denies a ServiceAccount's writes, which an access review cannot show. */
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { isAllowed, userOf } from '../../../activities/kubernetes/access.ts';
import { ApiError } from '../../../activities/kubernetes/api-error.ts';
import { KubernetesClient } from '../../../activities/kubernetes/client.ts';
import { Connection } from '../../../activities/kubernetes/connection.ts';
import { withImpersonation } from '../../../activities/kubernetes/impersonation.ts';
import { kindOf } from '../../../activities/kubernetes/kinds.ts';
import type { Ref } from '../../../resources/object.ts';
import type { Replacement } from '../../../workers/program/program.ts';

/** A policy may select only some objects, so one dry run is not enough. */
const MAX_DRY_RUNS = 20;

const API_VERSION = 'admissionregistration.k8s.io/v1';
const Policy = kindOf(API_VERSION, {
  kind: 'ValidatingAdmissionPolicy',
  name: 'validatingadmissionpolicies',
  namespaced: false,
});
const Binding = kindOf(API_VERSION, {
  kind: 'ValidatingAdmissionPolicyBinding',
  name: 'validatingadmissionpolicybindings',
  namespaced: false,
});

interface Binding {
  metadata: { creationTimestamp: string };
  spec: { policyName: string; validationActions: string[] };
}

/** Sends empty patches as the account, in dry-run mode. Returns undefined if they cannot show the answer. */
export async function deniesWrites(
  api: KubernetesClient,
  account: Required<Ref>,
  { kind, subresource }: Replacement['writes'],
  objects: readonly Ref[],
  signal: AbortSignal,
): Promise<boolean | undefined> {
  // Ask first, because the kubeconfig may itself impersonate a user who has fewer permissions than its credentials.
  const permission = { verb: 'impersonate', resource: 'serviceaccounts', ...account };
  if (objects.length === 0 || !(await isAllowed(api, undefined, permission, signal))) return undefined;

  const users = api.kubeconfig.users.map((user) => withImpersonation(user, { as: userOf(account) }));
  const client = new KubernetesClient(new Connection(() => Object.assign(new KubeConfig(), api.kubeconfig, { users })));
  const isDenied = (ref: Ref) =>
    client.patch(kind, ref, {}, { subresource, dryRun: true, signal }).then(() => false, ifDenial);
  try {
    const answers = await Promise.all(objects.slice(0, MAX_DRY_RUNS).map(isDenied));
    return answers.includes(false) ? false : answers.includes(undefined) ? undefined : true;
  } finally {
    await client.connection.close();
  }
}

function ifDenial(error: unknown): true | undefined {
  if (!(error instanceof ApiError)) throw error;
  // A webhook that cannot be called gives a 500, and may accept the write once it is back.
  return error.byAdmission && error.status < 500 ? true : undefined;
}

/** Returns when the policy's oldest `Deny` binding was created, or undefined if it or the policy does not exist. */
export async function boundAt(api: KubernetesClient, name: string, signal: AbortSignal): Promise<number | undefined> {
  const [policy, bindings] = await Promise.all([
    api.get(Policy, { name }, signal),
    api.list<Binding>(Binding, {}, signal),
  ]);
  const times = bindings
    .filter(({ spec }) => spec.policyName === name && spec.validationActions.includes('Deny'))
    .map(({ metadata }) => Date.parse(metadata.creationTimestamp));
  return policy && times.length > 0 ? Math.min(...times) : undefined;
}
