import {
  blocked,
  converged,
  defineController,
  defineKind,
  defineService,
  generated,
  read,
  waiting,
  write,
} from 'kube-steward';
import { HOUR, MINUTE, SECOND } from 'kube-steward';
import { Secret } from 'kube-steward/kinds';
import type { CloudClient } from './cloud.ts';

export const Database = defineKind({
  group: 'sql.example.com',
  versions: ['v1'],
  kind: 'Database',
  plural: 'databases',
  scope: 'Namespaced',
  schema: (z) =>
    z.object({
      spec: z.object({ sizeGb: z.int().min(1) }),
      status: z.object({ id: z.string(), sizeGb: z.int() }).optional(),
    }),
  crd: { once: true, columns: [{ name: 'Size', type: 'integer', jsonPath: '.status.sizeGb' }] },
});

export const cloud = defineService<CloudClient>({
  name: 'cloud',
  role: 'cloud',
  steps: {
    create: write(({ name }) => `create the database ${name}`),
    snapshot: write((id) => `take a snapshot of ${id}`),
    findCreated: read((what) => `look for ${what} that this step has created`),
    describe: read((id) => `describe ${id}`),
    setPassword: write(({ id }) => `set the password of ${id}`, { planGoesOn: true }),
    resize: write(({ id, sizeGb }) => `resize ${id} to ${sizeGb} GB`, { planGoesOn: true }),
    remove: write((id) => `delete ${id}`, { planGoesOn: true }),
  },
});

export const database = defineController({
  name: 'database',
  kind: Database,
  conditions: true,
  owns: [Secret],
  uses: { cloud },
  settings: (env) => ({ every: env.duration('CLOUD_CHECK_INTERVAL') ?? 10 * SECOND }),
  poll: () => 5 * MINUTE,
  advice: { DatabaseMissing: 'Restore the database in the cloud, or delete this object and create it again.' },

  async reconcile(
    { metadata: { namespace, name }, spec },
    { once, until, approval, cluster, cloud, settings: { every } },
  ) {
    const id = await once('create', () => cloud.create({ name: `${namespace}-${name}`, sizeGb: spec.sizeGb }), {
      recover: () => cloud.findCreated('databases'),
    });

    const found = await cloud.describe(id);
    if (!found) return blocked('DatabaseMissing', `the database ${id} was deleted outside Kubernetes`);
    await until('the database is available', () => found.state === 'available', { every, timeout: HOUR });

    const values = { host: found.host, user: 'admin', password: generated() };
    const secret = await cluster.applySecret({ metadata: { name }, values });
    // The pass never sees the password, so the Secret's version tells it whether the cloud has the current one.
    const version = secret.object.metadata.resourceVersion;
    if (found.passwordVersion !== version) {
      await cloud.setPassword({ id, version, password: { namespace, name, key: 'password' } });
    }

    const status = { id, sizeGb: found.sizeGb };
    if (found.sizeGb === spec.sizeGb) return converged({ status });
    await approval('resize', `resize ${id} from ${found.sizeGb} to ${spec.sizeGb} GB, which restarts it`);
    await cloud.resize({ id, sizeGb: spec.sizeGb });
    return waiting('Resizing', `${id} is being resized`, { delay: every, status });
  },

  finalizer: {
    name: 'sql.example.com/database',
    async cleanup(_, { once, until, cloud, settings: { every } }) {
      const id = await once.result('create', { recover: () => cloud.findCreated('databases') });
      if (!id || !(await cloud.describe(id))) return converged();

      const snapshot = await once('final-snapshot', () => cloud.snapshot(id), {
        recover: () => cloud.findCreated('snapshots'),
      });
      const isComplete = async () => (await cloud.describe(snapshot))?.state === 'available';
      await until('the final snapshot is complete', isComplete, { every, timeout: HOUR });
      await cloud.remove(id);
      return converged();
    },
  },
});
