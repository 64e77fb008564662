import { steward } from '../../../../controllers/index.ts';
import { readEnvironment } from '../../../../workers/config/environment.ts';
import { chooseControllers, chooseRoles } from '../../../../workers/program/program.ts';
import { permissionsOf } from '../../../../workers/program/rbac.ts';
import { namesOf, NAMESPACE, render } from '../../../support/chart.ts';
import { ALL, byRole, EVERYTHING, grantedTo, notesOf, on, podsIn, podsOf, QUEUES, selects, widest } from './support.ts';

const layout = 'single';
const secret = (name) => ({ name, secret: { secretName: name } });
const from = (name) => ({ secretRef: { name } });

test.each([[ALL], [['keptn-workload']], [['kpack-image', 'bundle']]])(
  'for %j, one pod runs the needed roles, with the union of their permissions',
  async (names) => {
    const objects = await render({ layout, controllers: names });
    for (const kind of ['Deployment', 'ServiceAccount', 'PodDisruptionBudget']) {
      expect(namesOf(objects(kind))).toEqual(['steward-all']);
    }
    const controllers = chooseControllers(steward, names);
    const roles = chooseRoles(steward, controllers);
    const { all } = podsIn(objects);
    expect(all).toMatchObject({ serviceAccountName: 'steward-all', automountServiceAccountToken: true });
    expect(all.args).toContain(`--roles=${roles.toSorted().join()}`);
    const needed = roles.flatMap((role) => permissionsOf(steward, controllers, role, readEnvironment(all.env)));
    expect(grantedTo('all', objects)).toEqual(widest(needed));
  },
);

test('the one pod serves the catalogs, and has the settings and volumes of registry and helm once each', async () => {
  const values = { controllers: ALL, catalog: { tlsSecret: 'tls', caSecret: 'ca' } };
  const objects = await render({ ...values, layout });
  const [{ all }, { registry, helm }] = [podsIn(objects), await podsOf(values)];
  const { env, volumes, volumeMounts, ports, lifecycle } = registry;
  expect(all).toMatchObject({ env: { ...helm.env, ...env }, volumes, volumeMounts, ports, lifecycle });
  expect(all.resources.requests.memory).toBe('512Mi');
  const [{ spec }] = objects('Deployment');
  expect(spec.replicas).toBe(1);
  expect(objects('Service')[0].spec.selector).toEqual(spec.selector.matchLabels);
  expect(objects('PodDisruptionBudget')[0].spec.selector).toEqual(spec.selector);
});

test('credentials come from the roles in use, and size and scheduling from `single`', async () => {
  const objects = await render({
    layout,
    controllers: ['scaling-group'],
    env: { SHARED: 'top', REGION: 'top' },
    roles: {
      cloud: {
        replicas: 5,
        nodeSelector: { pool: 'cloud' },
        env: { REGION: 'cloud', AGREED: 1, CHOSEN: 'cloud', KEY: { valueFrom: { fieldRef: { fieldPath: 'a' } } } },
        envFrom: [from('last'), from('cloud'), from('both')],
        volumes: [secret('key')],
        volumeMounts: [{ name: 'key', mountPath: '/key' }],
        serviceAccountAnnotations: { identity: 'cloud' },
        podLabels: { identity: 'cloud' },
        podSecurityContext: { fsGroup: null },
      },
      controller: {
        env: { AGREED: '1', CHOSEN: 'controller' },
        envFrom: [from('both')],
        volumes: [secret('key'), secret('ca')],
        podAnnotations: { note: 'controller' },
      },
      helm: { env: { REGION: 'unused' }, envFrom: [from('unused')] },
    },
    single: {
      replicas: 0,
      nodeSelector: {},
      env: { CHOSEN: '' },
      envFrom: [from('last')],
      tolerations: [{ operator: 'Exists' }],
    },
  });
  const { all } = podsIn(objects);
  expect(all).toMatchObject({
    env: { SHARED: 'top', REGION: 'cloud', AGREED: '1', CHOSEN: '', KEY: { fieldRef: { fieldPath: 'a' } } },
    envFrom: [from('cloud'), from('both'), from('last')],
    volumes: [{ name: 'tmp' }, secret('ca'), secret('key')],
    volumeMounts: [{ name: 'tmp' }, { name: 'key', mountPath: '/key' }],
    labels: { identity: 'cloud' },
    annotations: { note: 'controller' },
    tolerations: [{ operator: 'Exists' }],
  });
  expect([all.nodeSelector, all.podSecurityContext.fsGroup]).toEqual([undefined, undefined]);
  expect(objects('Deployment')[0].spec.replicas).toBe(0);
  expect(objects('ServiceAccount')[0].metadata.annotations).toEqual({ identity: 'cloud' });
});

test('a registry setting reaches the helm role, so it need not be set twice', async () => {
  const { all } = await podsOf({ layout, controllers: ALL, roles: { registry: { env: { HTTPS_PROXY: 'proxy' } } } });
  expect(all.env.HTTPS_PROXY).toBe('proxy');
});

test('KEDA scales the one Deployment by every queue, and the alerts select the role that its pods get', async () => {
  const objects = await render({ ...EVERYTHING, layout, single: { replicas: 2 } });
  const [{ spec: scaled }, ...others] = objects('ScaledObject');
  expect(others).toEqual([]);
  expect(scaled).toMatchObject({ scaleTargetRef: { name: 'steward-all' }, minReplicaCount: 2, maxReplicaCount: 6 });
  expect(scaled.triggers.map(({ metadata }) => metadata.taskQueue).sort()).toEqual(QUEUES);
  expect(objects('Deployment')[0].spec).not.toHaveProperty('replicas');

  const { labels } = podsIn(objects).all;
  expect(selects(byRole(objects('Service')).metrics.spec.selector, labels)).toBe(true);
  const { rules } = objects('PrometheusRule')[0].spec.groups[0];
  const roles = rules.flatMap(({ expr, labels: { role } }) => /\brole="(.*?)"/.exec(expr)?.[1] ?? role ?? []);
  expect(new Set(roles)).toEqual(new Set([labels['app.kubernetes.io/component']]));
  expect(rules.flatMap(({ expr }) => /task_queue="(.*?)"/.exec(expr)?.[1] ?? []).sort()).toEqual(QUEUES);
});

test('the notes check the one Deployment, with all its roles', async () => {
  expect(await notesOf({ layout })).toContain(`-n ${NAMESPACE} deploy/steward-all -- steward doctor --local --contr`);
});

const both = (field, cloud, helm) => ({ roles: { cloud: { [field]: cloud }, helm: { [field]: helm } } });
test.each([
  [both('env', { A: 'a' }, { A: '' }), /roles.cloud.env and roles.helm.env disagree on A; .* choose in single.env/],
  [both('serviceAccountAnnotations', { arn: 'a' }, { arn: 'b' }), /serviceAccountAnnotations disagree on arn/],
  [both('volumes', [secret('key')], [{ name: 'key', emptyDir: {} }]), /volumes disagree on key/],
  [both('volumeMounts', [{ name: 'a', mountPath: '/key' }], [{ name: 'b', mountPath: '/key' }]), /disagree on \/key/],
  [{ roles: { cloud: { volumes: [secret('data')] } } }, /the chart has its own volume named data/],
  [{ single: { volumeMounts: [{ name: 'a', mountPath: '/tmp' }] } }, /mounts its own volume at \/tmp/],
  [{ single: { env: { KUBERPAK_NAMESPACE: 'a' } } }, /single.env: set KUBERPAK_NAMESPACE in the top-level env/],
  [{ roles: { cloud: { replicas: 0 } } }, /runs every role, but roles.cloud.replicas is 0/],
  [{ roles: { helm: { nodeSelector: { a: 'b' } } } }, /roles.helm.nodeSelector has no effect/],
  [{ single: { replicas: 0 }, keda: on }, /single.replicas must be at least 1/],
  [{ single: { replica: 2 } }, /single.*'replica' not allowed/],
  [{ layout: 'small' }, /layout.*must be one of 'split', 'single'/],
])('%j is rejected, and the error says why', (values, cause) =>
  expect(render({ layout, ...values })).rejects.toThrow(cause),
);
