import { createClusterActivities } from '../../activities/kubernetes/activities.ts';
import { withManifests } from '../../activities/kubernetes/manifest-activities.ts';
import { policyService } from '../../workflows/api/change-policy.ts';
import { kindsOf } from '../../workflows/api/controller.ts';
import { CONTROLLER_ROLE } from '../../workflows/api/service.ts';
import { clusterService } from '../../workflows/lifecycle/cluster-service.ts';
import { createPolicyService } from '../change-policy/service.ts';
import type { Role } from '../config/configure.ts';
import type { ProcessHost } from './host.ts';

/** Returns the role's services. The controller role also has the engine's own: Kubernetes, and change policies. */
export function servicesIn({ name, services }: Role, host: ProcessHost): Role['services'] {
  if (name !== CONTROLLER_ROLE) return services;
  const kinds = host.program.controllers.flatMap(kindsOf);
  const create = () => withManifests(createClusterActivities(host.kubernetes(), { ...host, kinds }), kinds, host.scope);
  return [
    { service: clusterService, configured: { create } },
    { service: policyService, configured: { create: () => createPolicyService(host) } },
    ...services,
  ];
}
