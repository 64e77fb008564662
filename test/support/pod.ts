/** Does a kubelet's part for one Deployment, with a process in place of the container. */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { roleOf } from './chart.ts';
import { GUARD } from './loopback.ts';

/** Changes only what cannot work outside a pod: paths lie under a folder, and listeners are on loopback. */
export async function preparePod(world, image, deployment) {
  const { workspace } = world.stack;
  const { name, namespace } = deployment.metadata;
  const { spec } = deployment.spec.template;
  const [container] = spec.containers;
  const root = workspace.path('pods', name);
  const secret = async (secretName) => {
    const { data } = await world.api.connection.json({ path: `/api/v1/namespaces/${namespace}/secrets/${secretName}` });
    return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value)]));
  };

  for (const { name: volume, mountPath } of container.volumeMounts) {
    const source = spec.volumes.find((one) => one.name === volume).secret;
    const files = source ? await secret(source.secretName) : {};
    mkdirSync(root + mountPath, { recursive: true });
    for (const item of source?.items ?? Object.keys(files).map((key) => ({ key, path: key }))) {
      writeFileSync(path.join(root, mountPath, item.path), files[item.key]);
    }
  }

  const ports = {};
  for (const port of container.ports) ports[port.name] = await workspace.ports.take(`${name}-${port.name}`);
  const outside = (value) => {
    const port = container.ports.find(({ containerPort }) => value === `:${containerPort}`);
    if (port) return `127.0.0.1:${ports[port.name]}`;
    const mounted = container.volumeMounts.some(({ mountPath }) => `${value}/`.startsWith(`${mountPath}/`));
    return mounted ? root + value : value.replaceAll('$$', '$');
  };

  const env = { ...image.env, HOME: path.join(root, 'home'), NODE_OPTIONS: GUARD };
  if (spec.automountServiceAccountToken)
    env.KUBECONFIG = await kubeconfigOf(world, namespace, spec.serviceAccountName, root);
  for (const { secretRef } of container.envFrom ?? []) Object.assign(env, await secret(secretRef.name));
  for (const { name: variable, value = '', valueFrom: { secretKeyRef } = {} } of container.env) {
    env[variable] = secretKeyRef ? (await secret(secretKeyRef.name))[secretKeyRef.key] : outside(value);
  }

  const probe = ({ httpGet }) => fetch(`http://127.0.0.1:${ports[httpGet.port]}${httpGet.path}`);
  const probes = [container.startupProbe, container.livenessProbe, container.readinessProbe];
  const daemon = workspace.daemon({
    name,
    command: [...image.entrypoint, ...container.args],
    env,
    async ready() {
      for (const response of await Promise.all(probes.map(probe))) {
        if (!response.ok) throw new Error(await response.text());
      }
      return true;
    },
    grace: spec.terminationGracePeriodSeconds * 1000,
  });
  return { role: roleOf(deployment), daemon, ports, env };
}

/** In place of the files under /var/run/secrets. */
async function kubeconfigOf(world, namespace, account, folder) {
  const [file, tokenFile] = ['kubeconfig', 'token'].map((name) => path.join(folder, name));
  writeFileSync(tokenFile, await world.kubectl(['create', 'token', account, '-n', namespace]));
  const config = JSON.parse(readFileSync(world.stack.kubernetes.kubeconfig, 'utf8'));
  config.users[0].user = { tokenFile };
  writeFileSync(file, JSON.stringify(config));
  return file;
}
