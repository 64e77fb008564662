import { once } from 'node:events';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { NODE_IP } from '../node/network.ts';

const [NAME, NAMESPACE, PORT] = ['temporal-frontend', 'temporal', 7233];

/**
 * Puts the tests' Temporal behind the Service that the chart and `manifests` expect by default. Pods have no other way
 * to it.
 * @param createServer Takes a connection listener, and returns a TCP or a TLS server.
 */
export function useTemporalService(world, createServer) {
  const server = createServer((client) =>
    pipeline(client, connect(world.stack.workspace.ports.taken.temporal, '127.0.0.1'), client, () => {}),
  );
  beforeAll(async () => {
    await once(server.listen(PORT, NODE_IP), 'listening');
    await world.namespace(NAMESPACE);
    const metadata = { name: NAME, namespace: NAMESPACE, labels: { 'kubernetes.io/service-name': NAME } };
    const ports = [{ name: 'grpc', port: PORT }];
    const endpoints = { addressType: 'IPv4', ports, endpoints: [{ addresses: [NODE_IP] }] };
    const items = [
      { apiVersion: 'v1', kind: 'Service', metadata, spec: { ports } },
      { apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice', metadata, ...endpoints },
    ];
    await world.kubectl(['create', '-f', '-'], { apiVersion: 'v1', kind: 'List', items });
  });
  afterAll(() => void server.close());
}
