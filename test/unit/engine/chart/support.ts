import { readFileSync } from 'node:fs';
import path from 'node:path';
import { steward } from '../../../../controllers/index.ts';
import { chooseRoles } from '../../../../workers/program/program.ts';
import { describePermission } from '../../../../workers/program/rbac.ts';
import { taskQueue } from '../../../../workflows/lifecycle/protocol.ts';
import { CHART, helm, render, roleOf } from '../../../support/chart.ts';
import { ROOT } from '../../../support/program.ts';

export const ALL = steward.controllers.map(({ name }) => name);
export const DEFAULT = ALL.filter((name) => name !== 'cluster-extension');
export const ROLES = chooseRoles(steward, steward.controllers);
export const QUEUES = ROLES.flatMap((role) => (role === 'dispatcher' ? [] : taskQueue(steward.name, role))).sort();
export const on = { enabled: true };
export const EVERYTHING = { controllers: ALL, crds: ALL, serviceMonitor: on, alerts: on, keda: on };
export const TRIAL = { layout: 'single', temporal: { trial: on } };

export const read = (file) => readFileSync(path.join(ROOT, file), 'utf8');
export const byRole = (objects) => Object.fromEntries(objects.map((object) => [roleOf(object), object]));

export async function notesOf(values) {
  const output = await helm(['install', 'steward', CHART, '--dry-run=client', '--values', '-'], { values });
  return output.split('\nNOTES:\n')[1];
}

export const podsOf = async (values) => podsIn(await render(values));

/** Returns each Deployment's pod, with its metadata, its spec and its container in one object. */
export function podsIn(objects) {
  return Object.fromEntries(
    objects('Deployment').map((deployment) => {
      const { metadata, spec } = deployment.spec.template;
      const [container] = spec.containers;
      const env = Object.fromEntries(container.env.map(({ name, value, valueFrom }) => [name, value ?? valueFrom]));
      return [
        roleOf(deployment),
        { ...metadata, ...spec, ...container, podSecurityContext: spec.securityContext, env },
      ];
    }),
  );
}

export function grantedTo(role, objects) {
  const permissions = objects('RoleBinding', 'ClusterRoleBinding')
    .filter(({ subjects }) => subjects.some(({ name }) => name === `steward-${role}`))
    .flatMap(({ roleRef, metadata: { namespace } }) =>
      objects(roleRef.kind)
        .find(({ metadata }) => metadata.name === roleRef.name && metadata.namespace === namespace)
        .rules.flatMap(({ verbs, apiGroups: [group], resources, resourceNames: [name] = [] }) =>
          resources
            .map((text) => text.split('/'))
            .flatMap(([resource, subresource]) =>
              verbs.map((verb) => ({ verb, group, resource, subresource, namespace, name })),
            ),
        ),
    );
  return widest(permissions);
}

/** Describes the permissions, without namespaced ones that are also there cluster-wide. */
export function widest(permissions) {
  const all = new Set(permissions.map(describePermission));
  const isWidest = (permission) =>
    !permission.namespace || !all.has(describePermission({ ...permission, namespace: undefined, name: undefined }));
  return [...new Set(permissions.filter(isWidest).map(describePermission))].sort();
}

/** Whether a selector's labels are all among these. */
export const selects = (selector, labels) => Object.entries(selector).every(([name, value]) => labels[name] === value);
