import { MISSING_PERMISSION } from '../../../cli/commands/doctor/failing-resources.ts';
import { evaluateDeployment } from '../../../cli/commands/doctor/deployment.ts';
import { evaluatePollers } from '../../../cli/commands/doctor/pollers.ts';
import { evaluateVersion } from '../../../cli/commands/doctor/temporal.ts';
import { competingWrites } from '../../../cli/commands/doctor/upstream-evidence.ts';
import { evaluateEvidence } from '../../../cli/commands/doctor/upstreams.ts';
import { steward } from '../../../controllers/index.ts';
import { MINUTE, SECOND } from '../../../resources/duration.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import { describePermission, permissionsOf } from '../../../workers/program/rbac.ts';
import { widget } from '../../fixtures/widgets/controller.ts';
import { FIRST_CONTROLLERS } from '../../support/released.ts';

const upstreamOf = (name) => steward.replaces.find(({ controller }) => controller.name === name);

test.each([
  ['1.9.2', 'failed'],
  ['1.24.3', 'failed'],
  ['1.25.0', 'warning'],
  ['1.30.4', 'warning'],
  ['1.31.0-150.0', 'warning'],
  ['1.31.0', 'ok'],
  ['2.0.0', 'ok'],
  ['', 'skipped'],
])('Temporal %j is %s', (version, result) => expect(evaluateVersion('temporal', version).result).toBe(result));

describe('a queue', () => {
  const evaluate = (...seconds) =>
    evaluatePollers(
      'steward',
      'helm',
      seconds.map((age, index) => ({ identity: `pod-${index}`, sinceLastPoll: age * SECOND })),
    );

  test('is served by a worker that sits in its long poll, and dead workers are not counted', () => {
    expect(evaluate(200, 61)).toMatchObject({ result: 'ok', message: 'polled 1m1s ago by pod-1' });
  });

  test('is not served by a dead worker that Temporal still lists', () => {
    expect(evaluate(200, 91)).toMatchObject({ result: 'failed', message: 'the last poll was 1m31s ago, by pod-1' });
  });
});

describe('upstream', () => {
  test.each([
    ['scaling-group', 'node-operator', 'status', 9, 'failed'],
    ['scaling-group', 'node-operator', 'status', 11, 'ok'],
    ['scaling-group', 'node-operator', undefined, 0, 'ok'],
    ['scaling-group', 'steward', 'status', 0, 'ok'],
    ['scaling-group', 'kubectl-patch', 'status', 0, 'ok'],
    ['scaling-group', 'a-fork', 'status', 0, 'warning'],
    ['keptn-workload', 'manager', 'status', 0, 'warning'],
    ['keptn-workload', 'a-fork', 'status', 0, 'warning'],
    ['keptn-workload', 'manager', undefined, 0, 'ok'],
    ['kpack-image', 'cf-api-controllers', undefined, 0, 'failed'],
    ['kpack-image', 'eirini', undefined, 0, 'ok'],
    ['kpack-image', 'kube-controller-manager', 'status', 0, 'ok'],
    ['bundle-instance', 'kuberpak.io/registry+v1', 'status', 0, 'failed'],
  ])(
    'for %s, a write by %s to the subresource %s, %d minutes old, is %s',
    (name, manager, subresource, age, result) => {
      const [upstream, now] = [upstreamOf(name), Date.now()];
      const time = new Date(now - age * MINUTE).toISOString();
      const writes = competingWrites(upstream, 'it', [{ manager, subresource, time }, { manager: 'timeless' }], now);
      expect(evaluateEvidence(upstream, { writes, installations: [] }).result).toBe(result);
    },
  );

  test.each([
    ['bundle', 'can-write', 0, 'failed'],
    ['bundle', 'running', 0, 'warning'],
    ['bundle', 'running', 1, 'failed'],
    ['bundle', 'read-only', 0, 'ok'],
    ['bundle', 'read-only', 1, 'warning'],
    ['bundle', 'stopped', 1, 'warning'],
    ['scaling-group', 'denied', 0, 'ok'],
    ['scaling-group', 'denied', 1, 'warning'],
    ['scaling-group', 'untested', 0, 'skipped'],
    ['scaling-group', 'untested', 1, 'warning'],
    ['keptn-workload', 'stopped', 0, 'ok'],
    ['keptn-workload', 'stopped', 1, 'warning'],
    ['keptn-workload', 'read-only', 1, 'warning'],
    ['keptn-workload', 'can-write', 1, 'ok'],
    ['keptn-workload', 'running', 1, 'ok'],
    ['keptn-workload', 'can-write', 0, 'ok'],
  ])('for %s, a Deployment that is %s, with %d recent writes, is %s', (name, state, length, result) => {
    const writes = Array.from({ length }, () => ({ object: 'it', manager: 'manager', age: 0 }));
    expect(evaluateEvidence(upstreamOf(name), { writes, installations: [{ name: 'a/b', state }] }).result).toBe(result);
  });

  test.each([
    ['denied', [6], 'ok'],
    ['denied', [5], 'warning'],
    ['denied', [4], 'warning'],
    ['denied', [6, 4], 'warning'],
    ['untested', [6], 'skipped'],
    ['untested', [4], 'warning'],
    ['read-only', [6], 'ok'],
    ['read-only', [4], 'warning'],
    ['stopped', [4], 'warning'],
  ])('with a binding that is 5 s old, a Deployment that is %s, with writes %j s old, is %s', (state, ages, result) => {
    const writes = ages.map((age) => ({ object: 'it', manager: 'manager', age: age * SECOND }));
    const evidence = { writes, installations: [{ name: 'a/b', state }], bindingAge: 5 * SECOND };
    expect(evaluateEvidence(upstreamOf('scaling-group'), evidence).result).toBe(result);
  });

  test('is not reported as absent if the user lacks the permission to check', () => {
    expect(evaluateEvidence(upstreamOf('bundle'), { writes: [] }).result).toBe('skipped');
    expect(evaluateEvidence(upstreamOf('bundle'), { installations: [] }).result).toBe('skipped');
  });

  test('is declared for every controller that replaces one, and RBAC for every controller that needs more than is implied', () => {
    expect(steward.replaces.map(({ controller }) => controller.name)).toEqual(
      expect.arrayContaining(FIRST_CONTROLLERS),
    );
    expect(steward.controllers.map(({ name }) => name).filter((name) => !steward.rbac[name])).toEqual([
      'change-policy',
    ]);
  });
});

describe('permissions', () => {
  const of = (names, role, variables = {}) => {
    const controllers = steward.controllers.filter(({ name }) => names.includes(name));
    return permissionsOf(steward, controllers, role, readEnvironment(variables)).map(describePermission);
  };

  test("follow from a controller's definition", () => {
    expect(permissionsOf({ rbac: {} }, [widget], 'controller', readEnvironment({})).map(describePermission)).toEqual([
      'get widgets.test.kube-steward.io',
      'get palettes.test.kube-steward.io',
      'patch widgets.test.kube-steward.io',
      'get events',
      'create events',
      'patch events',
      'get namespaces named kube-system',
    ]);
  });

  test('let a controller that asks for permits read the policies, and annotate its objects only for change-policy', () => {
    const alone = of(['scaling-group'], 'controller');
    expect(alone.filter((one) => one.includes('changepolicies'))).toEqual([
      'list changepolicies.kube-steward.io',
      'watch changepolicies.kube-steward.io',
    ]);
    expect(of(['scaling-group', 'change-policy'], 'controller').filter((one) => !alone.includes(one))).toEqual([
      'watch scalinggroups.update.edgeless.systems',
      'patch scalinggroups.update.edgeless.systems',
      'get changepolicies.kube-steward.io',
      'patch changepolicies.kube-steward.io/status',
    ]);
    expect(of(['keptn-workload'], 'controller').join()).not.toContain('changepolicies');
  });

  test('let a role that creates objects make the resource their owner', () => {
    const forOwners = (name, role) => of([name], role).filter((one) => one.includes('/finalizers'));
    expect(forOwners('keptn-workload', 'controller')).toEqual(['update keptnworkloads.lifecycle.keptn.sh/finalizers']);
    expect(forOwners('bundle', 'registry')).toEqual(['update bundles.olm.operatorframework.io/finalizers']);
    expect([forOwners('bundle', 'controller'), forOwners('kpack-image', 'controller')]).toEqual([[], []]);

    const parent = { ...widget, owns: [widget.kind], namespace: () => 'shop' };
    expect(permissionsOf({ rbac: {} }, [parent], 'controller', readEnvironment({})).map(describePermission)).toContain(
      'update widgets.test.kube-steward.io/finalizers in shop',
    );
  });

  test('are only reads for an installation that observes', () => {
    const toObserve = (role) =>
      permissionsOf(steward, steward.controllers, role, readEnvironment({}), { observeOnly: true });
    expect(toObserve('helm').map(describePermission)).toEqual(['list anything', 'watch anything']);
    const names = steward.controllers.map(({ name }) => name);
    for (const role of ['dispatcher', 'controller', 'registry', 'cloud']) {
      const reads = of(names, role).filter((one) => /^(get|list|watch) /.test(one));
      expect(toObserve(role).map(describePermission)).toEqual(reads);
    }
  });

  test('reach only as far as the settings say', () => {
    expect(of(['kpack-image'], 'dispatcher', { CF_IMAGES_NAMESPACE: 'staging', WORKLOADS_NAMESPACE: 'apps' })).toEqual([
      'list images.kpack.io in staging',
      'watch images.kpack.io in staging',
      'list statefulsets.apps in apps',
      'watch statefulsets.apps in apps',
      'get namespaces named kube-system',
    ]);
    const secrets = (...args) => of(...args).filter((permission) => permission.includes('secrets'));
    expect(secrets(['cluster-catalog-v1'], 'registry')).toEqual([]);
    expect(secrets(['cluster-catalog-v1'], 'registry', { STEWARD_GLOBAL_PULL_SECRET: 'olm/quay' })).toEqual([
      'get secrets named quay in olm',
    ]);
    expect(secrets(['cluster-catalog', 'bundle'], 'registry')).toEqual(['get secrets']);
  });
});

describe('the deployment record', () => {
  const record = {
    controllers: { a: {} },
    roles: ['controller'],
    selector: 'x=y',
    observeOnly: true,
    fingerprint: 'new',
  };

  test.each([
    ['no worker runs', [], 'ok'],
    [
      'a rolling update has started a new worker',
      [
        ['1@h/old/1', 0],
        ['2@h/new/2', 0],
      ],
      'ok',
    ],
    [
      'only a dead worker agrees with it',
      [
        ['1@h/old/1', 0],
        ['2@h/new/2', 100_000],
      ],
      'warning',
    ],
    ['the workers were rolled back to 0.1.0', [['1@h', 0]], 'warning'],
  ])('when %s', (_, workers, result) => {
    const pollers = workers.map(([identity, sinceLastPoll]) => ({ identity, sinceLastPoll }));
    expect(evaluateDeployment('steward', record, pollers)).toMatchObject({
      result,
      message: expect.stringContaining('runs a; roles controller; only with the labels x=y; observe-only'),
    });
  });
});

test('a RoleBinding that would grant more than Steward holds counts as a missing permission', () => {
  const message =
    'rolebindings.rbac.authorization.k8s.io "a" is forbidden: user "b" (groups=["c"]) is attempting to grant RBAC permissions not currently held';
  expect(MISSING_PERMISSION.matches({ message })).toBe(true);
});

test.each([
  "cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on: , <nil>",
  "cannot set an ownerRef on a resource you can't delete: , <nil>",
])('so does the refusal: %s', (refusal) => {
  expect(MISSING_PERMISSION.matches({ message: `configmaps "a" is forbidden: ${refusal}` })).toBe(true);
});
