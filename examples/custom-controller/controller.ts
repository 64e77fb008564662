import { converged, defineController, defineKind, defineService, Patcher, read, write } from 'kube-steward';
import type { DnsClient } from './main.ts';

export const DnsRecord = defineKind({
  group: 'dns.example.com',
  versions: ['v1'],
  kind: 'DnsRecord',
  plural: 'dnsrecords',
  scope: 'Cluster',
  schema: (z) => z.object({ spec: z.object({ ip: z.ipv4() }), status: z.object({ ip: z.string() }).optional() }),
  crd: { columns: [{ name: 'IP', jsonPath: '.status.ip' }] },
});

export const dns = defineService<DnsClient>({
  name: 'dns',
  role: 'dns',
  steps: {
    lookUp: read((host) => `look up ${host}`),
    point: write(({ host, ip }) => `point ${host} to ${ip}`, { planGoesOn: true }),
    remove: write((host) => `remove ${host}`, { planGoesOn: true }),
  },
});

export const dnsRecord = defineController({
  name: 'dns-record',
  kind: DnsRecord,
  conditions: true,
  uses: { dns },
  settings: (env) => ({ poll: env.duration('DNS_POLL') ?? 60_000 }),
  poll: (_, settings) => settings.poll,

  async reconcile(record, { cluster, dns }) {
    const [host, { ip }] = [record.metadata.name, record.spec];
    if ((await dns.lookUp(host)) !== ip) await dns.point({ host, ip });
    await new Patcher(cluster, DnsRecord, record).setStatus({ ip });
    return converged();
  },

  finalizer: {
    name: 'dns.example.com/record',
    cleanup: (record, { dns }) => dns.remove(record.metadata.name).then(() => converged()),
  },
});
