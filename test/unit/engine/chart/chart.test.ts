import path from 'node:path';
import { load } from 'js-yaml';
import { limitsWithDefaults } from '../../../../activities/registry/limits.ts';
import { steward } from '../../../../controllers/index.ts';
import { readEnvironment } from '../../../../workers/config/environment.ts';
import { crdsOf } from '../../../../workers/program/crds.ts';
import { chooseControllers, chooseRoles } from '../../../../workers/program/program.ts';
import { describePermission, permissionsOf } from '../../../../workers/program/rbac.ts';
import { CHART, helm, namesOf, NAMESPACE, render, roleOf } from '../../../support/chart.ts';
import { runCommand } from '../../../support/commands.ts';
import { renderMonitoring } from '../../../support/prometheus.ts';
import { ALL, byRole, DEFAULT, EVERYTHING, grantedTo, on, podsOf, QUEUES, read, ROLES, TRIAL } from './support.ts';

test('helm lint passes, with nothing and with everything switched on', async () => {
  for (const values of [{}, EVERYTHING, { ...EVERYTHING, ...TRIAL, keda: {}, networkPolicy: on }]) {
    expect(await helm(['lint', '--strict', CHART, '--values', '-'], { values })).toContain('0 chart(s) failed');
  }
});

describe('what the chart duplicates matches its source', () => {
  test('files/crds.yaml is the output of steward crds', async () => {
    expect(read('infra/chart/files/crds.yaml')).toBe(
      (await runCommand(steward, ['crds', '--controllers', ALL.join()], {})).stdout,
    );
  });

  test('the version, the controllers and the roles', () => {
    const { version } = JSON.parse(read('package.json'));
    const [values, schema] = ['values.yaml', 'values.schema.json'].map((file) => load(read(`infra/chart/${file}`)));
    expect(load(read('infra/chart/Chart.yaml'))).toMatchObject({ version, appVersion: version });
    expect([values.controllers, schema.definitions.controller.enum]).toEqual([DEFAULT, ALL]);
    expect(Object.keys(values.roles).sort()).toEqual(ROLES.toSorted());
  });

  const elsewhere = {
    STEWARD_NAMESPACE: 'pull-secrets',
    KEPTN_NAMESPACE: 'no',
    WORKLOADS_NAMESPACE: '123',
    CF_IMAGES_NAMESPACE: 'images',
    KUBERPAK_NAMESPACE: 'bundles',
    STEWARD_GLOBAL_PULL_SECRET: 'olm/quay.io',
  };
  const choices = [ALL, DEFAULT, ...ALL.map((name) => [name])];
  test.each(
    choices.flatMap((names) => [{}, elsewhere].map((env) => [names.join(), Object.keys(env).length, env, names])),
  )('%s, with %i settings: exactly the needed roles, permissions and CRDs', async (_names, _count, env, names) => {
    const objects = await render({ controllers: names, crds: names, env });
    const controllers = chooseControllers(steward, names);
    const roles = chooseRoles(steward, controllers);
    for (const kind of ['Deployment', 'ServiceAccount', 'PodDisruptionBudget']) {
      expect(objects(kind).map(roleOf).sort()).toEqual(roles.toSorted());
    }
    for (const deployment of objects('Deployment')) {
      const [role, pod] = [roleOf(deployment), deployment.spec.template.spec];
      const settings = Object.fromEntries(pod.containers[0].env.map(({ name, value }) => [name, value]));
      const needed = permissionsOf(steward, controllers, role, readEnvironment(settings)).map(describePermission);
      expect([role, grantedTo(role, objects)]).toEqual([role, needed.sort()]);
      expect(pod).toMatchObject({
        serviceAccountName: `steward-${role}`,
        automountServiceAccountToken: needed.length > 0,
      });
    }
    const specs = (crds) => Object.fromEntries(crds.map(({ metadata, spec }) => [metadata.name, spec]));
    expect(specs(objects('CustomResourceDefinition'))).toEqual(specs(crdsOf(controllers, steward.controllers)));
    expect(objects('Service')).toHaveLength(names.some((name) => name.startsWith('cluster-catalog')) ? 1 : 0);
  });
});

describe('by default', () => {
  test('there is no CRD, no namespace and nothing that needs another operator', async () => {
    const kinds = new Set((await render({}))().map(({ kind }) => kind.replace(/^Cluster|Binding$/g, '')));
    expect([...kinds].sort()).toEqual(['Deployment', 'PodDisruptionBudget', 'Role', 'Service', 'ServiceAccount']);
  });

  test('nothing is there for ClusterExtensions', async () => {
    const objects = await render({ crds: DEFAULT, catalog: { caSecret: 'ca' } });
    expect(JSON.stringify(objects())).not.toMatch(/cluster-?extension|catalog-ca/i);
    expect(byRole(objects('Deployment')).helm.spec.template.spec.volumes.map(({ name }) => name)).toEqual(['tmp']);
  });

  test('each role has two replicas with requests and a read-only root, of which one may be evicted', async () => {
    const objects = await render({});
    for (const [role, { spec }] of Object.entries(byRole(objects('Deployment')))) {
      expect(spec.replicas).toBe(2);
      expect(spec.template.spec.containers[0]).toMatchObject({
        image: `kube-steward:${JSON.parse(read('package.json')).version}`,
        resources: { requests: { cpu: expect.any(String), memory: expect.any(String) } },
        securityContext: { readOnlyRootFilesystem: true },
      });
      expect(spec.template.metadata.labels).toMatchObject(spec.selector.matchLabels);
      expect(byRole(objects('PodDisruptionBudget'))[role].spec).toMatchObject({
        maxUnavailable: 1,
        selector: spec.selector,
      });
    }
    expect(objects('Service')[0].spec.selector).toEqual(
      byRole(objects('Deployment')).registry.spec.selector.matchLabels,
    );
  });
});

describe('values', () => {
  test('the grace period outlasts the drain, the catalog server and the pause before them', async () => {
    const { registry } = await podsOf({ drainSeconds: 120 });
    expect(registry.env.STEWARD_DRAIN_TIMEOUT).toBe('120s');
    expect(registry.terminationGracePeriodSeconds).toBeGreaterThan(5 + 120 + 30);
  });

  test('only the role that has credentials gets them', async () => {
    const cloud = {
      serviceAccountAnnotations: { 'eks.amazonaws.com/role-arn': 'cloud-identity' },
      podLabels: { identity: 'cloud-identity', 'app.kubernetes.io/component': 'helm' },
      podAnnotations: { identity: 'cloud-identity' },
      env: { AWS_PROFILE: 'cloud-identity' },
      envFrom: [{ secretRef: { name: 'cloud-identity' } }],
      volumes: [{ name: 'key', secret: { secretName: 'cloud-identity' } }],
      volumeMounts: [{ name: 'key', mountPath: '/cloud-identity' }],
    };
    const objects = await render({ roles: { cloud } });
    const mentions = objects().flatMap((object) =>
      (JSON.stringify(object).match(/cloud-identity/g) ?? []).map(() => `${object.kind} ${roleOf(object)}`),
    );
    expect(mentions).toEqual(['ServiceAccount cloud', ...Array(6).fill('Deployment cloud')]);
    expect(roleOf(byRole(objects('Deployment')).cloud.spec.template)).toBe('cloud');
  });

  test('text stays text, and numbers stay whole', async () => {
    const env = { QUOTED: 'a: "b"\n# {{ .c }}', EXPANDED: '$(HOME)', STEWARD_IMAGE_MAX_BYTES: 4294967296, OFF: false };
    const scope = { namespaces: ['a', 'b'], selector: 'track in (x, y), !z' };
    const { controller } = await podsOf({ controllers: ['bundle'], env, scope, observeOnly: true });
    expect(controller.env).toMatchObject({
      ...env,
      EXPANDED: '$$(HOME)',
      STEWARD_IMAGE_MAX_BYTES: '4294967296',
      OFF: 'false',
    });
    expect(controller.args).toEqual([
      'run',
      '--roles=controller',
      '--controllers=bundle',
      '--namespaces=a,b',
      `--selector=${scope.selector}`,
      '--observe-only',
    ]);
  });

  test('an API key comes from its Secret, and only over TLS', async () => {
    expect((await podsOf({ temporal: { apiKeySecret: 'key' } })).cloud.env).toMatchObject({
      TEMPORAL_TLS: 'true',
      TEMPORAL_API_KEY: { secretKeyRef: { name: 'key', key: 'apiKey' } },
    });
  });

  test("catalogs get the Service's URL, with HTTPS if there is a certificate", async () => {
    const urlWith = async (catalog) => (await podsOf({ catalog })).controller.env.STEWARD_CATALOG_URL;
    expect(await urlWith({})).toBe(`http://steward-catalogs.${NAMESPACE}.svc`);
    expect(await urlWith({ tlsSecret: 'tls' })).toBe(`https://steward-catalogs.${NAMESPACE}.svc`);
  });

  test('the image, pod placement, and the catalog volume and URL can be chosen', async () => {
    const placement = {
      nodeSelector: { pool: 'system' },
      tolerations: [{ operator: 'Exists' }],
      priorityClassName: 'high',
    };
    const { registry, dispatcher } = await podsOf({
      ...placement,
      image: { repository: 'registry.example:5000/steward', tag: 'sha256:abc', pullSecrets: ['pull'] },
      catalog: { url: 'https://catalogs.example', volume: { storageClass: 'fast', size: '50Gi' } },
    });
    const image = 'registry.example:5000/steward@sha256:abc';
    expect(dispatcher).toMatchObject({ ...placement, image, imagePullSecrets: [{ name: 'pull' }] });
    expect(dispatcher.env.STEWARD_CATALOG_URL).toBe('https://catalogs.example');
    expect(registry.volumes.at(-1).ephemeral.volumeClaimTemplate.spec).toMatchObject({
      storageClassName: 'fast',
      resources: { requests: { storage: '50Gi' } },
    });
  });

  test('for ClusterExtensions, helm gets room for bundles, and registry the CA of catalogs that others serve', async () => {
    const mirrors = { STEWARD_REGISTRY_MIRRORS: 'quay.io=mirror.example' };
    const pods = await podsOf({
      controllers: ['cluster-extension'],
      catalog: { caSecret: 'olm-ca' },
      env: mirrors,
      roles: { registry: { env: { HTTPS_PROXY: 'http://proxy' } }, helm: { env: { HTTPS_PROXY: '' } } },
    });
    const volumeAt = ({ volumes, volumeMounts }, folder) =>
      volumes.find(({ name }) => name === volumeMounts.find(({ mountPath }) => mountPath === folder).name);
    expect(pods.helm.env).toMatchObject(mirrors);
    expect(volumeAt(pods.helm, pods.helm.env.STEWARD_DATA_DIR).emptyDir).toEqual({ sizeLimit: '20Gi' });
    expect(volumeAt(pods.registry, path.dirname(pods.registry.env.STEWARD_CATALOG_CA_FILE)).secret).toEqual({
      secretName: 'olm-ca',
      items: [{ key: 'ca.crt', path: 'ca.crt' }],
    });
  });

  test('the cache volume holds the largest image that is allowed, both compressed and unpacked', () => {
    const [, gibibytes] = /^(\d+)Gi$/.exec(load(read('infra/chart/values.yaml')).catalog.volume.size);
    expect(gibibytes * 1024 ** 3).toBeGreaterThan(2 * limitsWithDefaults().unpackedBytes);
  });

  test('the longest release name still gives valid and distinct names', async () => {
    const objects = await render(EVERYTHING, { release: `a.${'b'.repeat(51)}` });
    const names = namesOf(objects('Deployment', 'Service'));
    expect(names.filter((name) => !/^[a-z][a-z-]{0,62}$/.test(name))).toEqual([]);
    expect(new Set(names).size).toBe(ROLES.length + 2);
  });

  test('a CRD is left out where the renderer is told that the cluster serves its kind', async () => {
    const flags = ['--api-versions', 'kpack.io/v1alpha2/Image'];
    const objects = await render({ crds: ['kpack-image', 'bundle'] }, { flags });
    expect(namesOf(objects('CustomResourceDefinition'))).toEqual(['bundles.olm.operatorframework.io']);
  });

  test.each([
    [{ controllers: ['keptn'] }, /controllers\/0.*must be one of/],
    [{ controllers: [] }, /controllers.*minItems/],
    [{ controller: ['bundle'] }, /'controller' not allowed/],
    [{ temporal: { address: 'http://temporal:7233' } }, /temporal\/address/],
    [{ roles: { janitor: {} } }, /'janitor' not allowed/],
    [{ env: { WORKLOADS_NAMESPACE: '*' } }, /env\/WORKLOADS_NAMESPACE/],
    [{ controllers: ['bundle'], crds: ['kpack-image'] }, /kpack-image is not among the controllers/],
    [{ env: { TEMPORAL_ADDRESS: 'other:1' } }, /the chart sets TEMPORAL_ADDRESS/],
    [{ roles: { helm: { env: { KUBERPAK_NAMESPACE: 'x' } } } }, /set KUBERPAK_NAMESPACE in the top-level env/],
    [{ crds: ['cluster-extension'] }, /cluster-extension is not among the controllers/],
    [
      { controllers: ALL, roles: { registry: { env: { https_proxy: 'x' } } } },
      /also set https_proxy in roles.helm.env/,
    ],
    [{ alerts: on }, /needs serviceMonitor.enabled/],
    [{ alerts: { runbookUrl: 'https://wiki.example/{{ page }}' } }, /runbookUrl/],
    [{ alerts: { behindFor: '1h30m' } }, /behindFor/],
    [{ keda: on, temporal: { tls: on } }, /KEDA uses TLS only with/],
  ])('%j is rejected, and the error says why', (values, cause) => expect(render(values)).rejects.toThrow(cause));
});

describe('with other operators', () => {
  test('KEDA owns the replicas of each role that has a queue, and logs in as the pods do', async () => {
    const temporal = { address: 'cloud.example:7233', namespace: 'a.b', tls: { clientSecret: 'client' } };
    const objects = await render({ keda: on, temporal, roles: { cloud: { replicas: 9 } } });
    const scaled = byRole(objects('ScaledObject'));
    const [authentication] = objects('TriggerAuthentication');
    expect(
      objects('Deployment')
        .filter(({ spec }) => 'replicas' in spec)
        .map(roleOf),
    ).toEqual(['dispatcher']);
    expect(
      Object.values(scaled)
        .map(({ spec }) => spec.triggers[0].metadata.taskQueue)
        .sort(),
    ).toEqual(QUEUES);
    expect(scaled.controller.spec.triggers[0].metadata.queueTypes).toBe('workflow');
    const metadata = {
      endpoint: temporal.address,
      namespace: 'a.b',
      taskQueue: 'steward-cloud',
      queueTypes: 'activity',
      targetQueueSize: '50',
    };
    expect(scaled.cloud.spec).toEqual({
      scaleTargetRef: { name: 'steward-cloud' },
      minReplicaCount: 9,
      maxReplicaCount: 9,
      triggers: [{ type: 'temporal', metadata, authenticationRef: { name: authentication.metadata.name } }],
    });
    expect(authentication.spec.secretTargetRef).toEqual([
      { parameter: 'cert', name: 'client', key: 'tls.crt' },
      { parameter: 'key', name: 'client', key: 'tls.key' },
    ]);
  });

  test('the alerts select what the ServiceMonitor scrapes, cover every queue, and link to a runbook each', async () => {
    const objects = await render(EVERYTHING);
    const [{ spec: monitor }] = objects('ServiceMonitor');
    const service = byRole(objects('Service')).metrics;
    expect(service.metadata.labels).toMatchObject(monitor.selector.matchLabels);
    expect(service.spec.ports[0].name).toBe(monitor.endpoints[0].port);

    const { rules } = objects('PrometheusRule')[0].spec.groups[0];
    expect(rules.flatMap(({ expr }) => /task_queue="(.*?)"/.exec(expr)?.[1] ?? []).sort()).toEqual(QUEUES);
    for (const { alert, expr, annotations } of rules) {
      expect(expr).toContain(`{job="${service.metadata.name}", namespace="${NAMESPACE}"`);
      expect(read('docs/telemetry.md')).toContain(`\`${/(\w+)\{/.exec(expr)[1]}\``);
      expect(annotations.runbook_url).toBe(`docs/runbooks.md#${alert.toLowerCase()}`);
      expect(read('docs/runbooks.md')).toContain(`\n## ${alert}\n`);
    }
  });

  test("the alerts take their times and their runbooks' address from the values", async () => {
    const runbookUrl = 'https://git.example/ops/steward%20fork/runbooks.md?ref=main&plain=0';
    const { rules } = await renderMonitoring({ runbookUrl, stuckFor: '20d', behindFor: '010h' });
    const links = rules.map(({ annotations }) => annotations.runbook_url);
    expect(links).toEqual(rules.map(({ alert }) => `${runbookUrl}#${alert.toLowerCase()}`));
    const exprOf = (name) => rules.find(({ alert }) => alert === name).expr;
    expect(exprOf('StewardWorkflowsAreBehind')).toMatch(/> 36000$/);
    expect(exprOf('StewardResourcesDoNotConverge')).toContain('> 1728000\n');
  });

  test("the dashboard is in a ConfigMap that Grafana's sidecar finds", async () => {
    const where = { namespace: 'grafana', labels: { team: 'a' }, annotations: { grafana_folder: 'Platform' } };
    const [{ metadata, data }] = (await render({ dashboard: { ...on, ...where } }))('ConfigMap');
    expect(metadata).toMatchObject({ ...where, labels: { team: 'a', grafana_dashboard: '1' } });
    const { uid, panels } = JSON.parse(data['steward.json']);
    expect(uid).toBe('kube-steward');
    const rows = panels.filter(({ type }) => type === 'row').map(({ title }) => title);
    expect(rows).toEqual(['Phases', 'Passes', 'Backlog', 'Outside calls', 'Change policies']);
    expect(new Set(panels.map(({ id }) => id)).size).toBe(panels.length);
  });
});
