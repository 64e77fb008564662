import { whoAmI } from '../../../activities/kubernetes/access.ts';
import { hasStatus } from '../../../activities/kubernetes/api-error.ts';
import { KubernetesClient } from '../../../activities/kubernetes/client.ts';
import { Connection } from '../../../activities/kubernetes/connection.ts';
import { messageOf } from '../../../resources/errors.ts';
import type { Endpoints } from '../../client/endpoints.ts';
import type { DoctorContext } from './context.ts';
import { failed, ok, type CheckResult } from './finding.ts';

export interface Cluster {
  api: KubernetesClient;
  /** Unknown before Kubernetes 1.28. */
  user: string | undefined;
}

export async function connectToCluster(
  context: DoctorContext,
  loadConfig: Endpoints['loadConfig'],
): Promise<{ cluster?: Cluster; apiServer: CheckResult }> {
  let connection: Connection;
  try {
    connection = new Connection(loadConfig);
  } catch (error) {
    return { apiServer: failed('kubeconfig', messageOf(error), 'Name the cluster with --kubeconfig and --context.') };
  }

  try {
    return await context.inTime(async (signal) => {
      // `/version` needs no credentials, so request `/api` to test them.
      await connection.json({ path: '/api', signal });
      const { gitVersion } = await connection.json<{ gitVersion: string }>({ path: '/version', signal });
      const api = new KubernetesClient(connection);
      const user = await whoAmI(api, signal);
      const apiServer = ok(connection.server, `Kubernetes ${gitVersion}${user ? `, as ${user}` : ''}`);
      return { cluster: { api, user }, apiServer };
    });
  } catch (error) {
    await connection.close();
    const remedy = [401, 403].some((status) => hasStatus(error, status))
      ? "Renew the credentials of the kubeconfig's user."
      : 'Check that the API server is running, that this machine can reach it, and that the context is the right one.';
    return { apiServer: failed(connection.route, messageOf(error), remedy) };
  }
}
