import { createClusterActivities } from '../../activities/kubernetes/activities.ts';
import { withManifests } from '../../activities/kubernetes/manifest-activities.ts';
import { kindsOf } from '../../workflows/api/controller.ts';
import { CONTROLLER_ROLE } from '../../workflows/api/service.ts';
import { clusterService } from '../../workflows/lifecycle/cluster-service.ts';
import type { Role } from '../config/configure.ts';
import type { ProcessHost } from './host.ts';

/** Returns the role's services. The controller role also has the service through which passes call Kubernetes. */
export function servicesIn({ name, services }: Role, host: ProcessHost): Role['services'] {
  if (name !== CONTROLLER_ROLE) return services;
  const kinds = host.program.controllers.flatMap(kindsOf);
  const create = () => withManifests(createClusterActivities(host.kubernetes(), { ...host, kinds }), kinds, host.scope);
  return [{ service: clusterService, configured: { create } }, ...services];
}
