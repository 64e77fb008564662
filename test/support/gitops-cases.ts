/** Objects in the states that a health check must tell apart, as `[name, object, Argo CD's status, its message?]`. */
import { AlphaCatalog, V1Catalog } from '../../controllers/catalogd/kinds.ts';
import { ScalingGroup } from '../../controllers/constellation/kinds.ts';
import { KeptnWorkload } from '../../controllers/keptn/kinds.ts';
import { APP_GUID, DROPLET_GUID, Image, ROLLED_OUT } from '../../controllers/kpack/kinds.ts';
import { Bundle, BundleInstance, PROVISIONER } from '../../controllers/kuberpak/kinds.ts';
import { ClusterExtension } from '../../controllers/operator-controller/kinds.ts';
import { marksFor, STATUS } from '../../resources/health.ts';
import { apiVersionOf } from '../../resources/kind.ts';
import { SUSPEND } from '../../resources/object.ts';

const [OLD, NOW] = [1, 2];

/** An object of generation `NOW`, with a manager for each top-level field, as the API server would return it. */
export function objectOf(kind, { metadata, ...body }) {
  const managedFields = [{ fieldsV1: Object.fromEntries(Object.keys(body).map((field) => [`f:${field}`, {}])) }];
  return {
    apiVersion: apiVersionOf(kind, kind.versions.at(-1)),
    kind: kind.kind,
    metadata: { name: 'a', generation: NOW, managedFields, ...metadata },
    ...body,
  };
}

const casesOf = (kind, common, cases) =>
  cases.map(([name, body, ...rest]) => [
    `${kind.kind}.${kind.group}: ${name}`,
    objectOf(kind, { ...common, ...body }),
    ...rest,
  ]);

const condition = (type, status, more) => ({ type, status, ...more });
const having = (...conditions) => ({ status: { conditions: conditions.flat() } });
const at = (observedGeneration, ...conditions) => ({ status: { observedGeneration, conditions: conditions.flat() } });
const suspended = (reason) => ({ metadata: { annotations: { [SUSPEND]: reason } } });

/** What the lifecycle writes after a pass that did not converge. */
function marks(style, phase, generation = NOW) {
  const health = { phase, reason: 'Why', message: 'it says "Blocked"' };
  return marksFor(style, health, { conditions: [] }, { generation, now: 0 });
}
const conditionsFor = (phase, generation) => marks('abnormal', phase, generation).conditions;
const annotated = (phase) => ({ metadata: { annotations: { [STATUS]: marks('annotation', phase).annotation } } });

const UP_TO_DATE = condition('Outdated', 'False');
const STALLED = conditionsFor('Blocked');

const scalingGroups = casesOf(ScalingGroup, { spec: {} }, [
  ["new, on upstream's CRD", {}, 'Progressing'],
  ["new, on Steward's CRD", at(-1), 'Progressing'],
  ['being updated', having(condition('Outdated', 'True', { reason: 'Old', message: 'x' })), 'Progressing', 'Old: x'],
  ["converged, on upstream's CRD", having(UP_TO_DATE), 'Healthy'],
  ["converged, on Steward's CRD", at(NOW, UP_TO_DATE), 'Healthy'],
  ['edited since', at(OLD, UP_TO_DATE), 'Progressing'],
  ['blocked', having(UP_TO_DATE, STALLED), 'Degraded', 'Why: it says "Blocked"'],
  ['blocked, and edited since', having(UP_TO_DATE, conditionsFor('Blocked', OLD)), 'Progressing'],
  ['retrying', having(UP_TO_DATE, conditionsFor('Retrying')), 'Progressing', 'Why: it says "Blocked"'],
  ['suspended', { ...suspended('incident 42'), ...having(UP_TO_DATE) }, 'Suspended', 'incident 42'],
  ['suspended with no reason', { ...suspended(''), ...having(UP_TO_DATE) }, 'Suspended'],
  ['suspended while blocked', { ...suspended('falsehood'), ...having(STALLED) }, 'Degraded'],
  ['not suspended', { ...suspended('fAlsE'), ...having(UP_TO_DATE) }, 'Healthy'],
  ['being deleted', { metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' }, ...having(UP_TO_DATE) }, 'Progressing'],
]);

const alphaCatalogs = casesOf(AlphaCatalog, { spec: {} }, [
  ['in its first pass', having(condition('Unpacked', 'False')), 'Progressing'],
  ['unpacked', at(NOW, condition('Unpacked', 'True')), 'Healthy'],
  ['edited since', at(OLD, condition('Unpacked', 'True')), 'Progressing'],
]);

const progressing = (reason, observedGeneration = NOW) =>
  condition('Progressing', 'True', { reason, observedGeneration });

const v1Catalogs = casesOf(V1Catalog, { spec: {} }, [
  ['unavailable on purpose', having(progressing('Succeeded'), condition('Serving', 'False')), 'Healthy'],
  ['serving old content', having(progressing('Retrying'), condition('Serving', 'True')), 'Progressing'],
  ['edited since', having(progressing('Succeeded', OLD), condition('Serving', 'True')), 'Progressing'],
]);

const OURS = { spec: { provisionerClassName: PROVISIONER } };
const THEIRS = { spec: { provisionerClassName: 'example.com/plain' } };

const bundles = casesOf(Bundle, OURS, [
  ['new', {}, 'Progressing'],
  ['in its first pass', at(NOW, condition('Unpacked', 'False')), 'Progressing'],
  ['unpacked', at(NOW, condition('Unpacked', 'True')), 'Healthy'],
  ['blocked', at(NOW, condition('Unpacked', 'False'), STALLED), 'Degraded'],
  ["another provisioner's, with no status", THEIRS, 'Healthy'],
  ["another provisioner's, unpacked", { ...THEIRS, ...at(NOW, condition('Unpacked', 'True')) }, 'Healthy'],
  ["another provisioner's, failing", { ...THEIRS, ...at(NOW, condition('Unpacked', 'False')) }, 'Progressing'],
]);

const instances = casesOf(BundleInstance, OURS, [
  ['installed', having(condition('Installed', 'True', { observedGeneration: NOW })), 'Healthy'],
  ['edited since', having(condition('Installed', 'True', { observedGeneration: OLD })), 'Progressing'],
]);

const available = (status) => condition('Available', status, { observedGeneration: NOW });

const extensions = casesOf(ClusterExtension, { spec: {} }, [
  ['running', having(progressing('Succeeded'), available('True')), 'Healthy'],
  ['installed, but its operator has not started', having(progressing('Succeeded'), available('False')), 'Progressing'],
  ['running, but its upgrade fails', having(progressing('Retrying'), available('True')), 'Progressing'],
  ['edited since', having(progressing('Succeeded', OLD), available('True')), 'Progressing'],
]);

const CURRENT = { status: { currentVersion: '2' } };

const workloads = [
  ...casesOf(KeptnWorkload, {}, [['with no spec', {}, 'Healthy']]),
  ...casesOf(KeptnWorkload, { spec: { version: '2' } }, [
    ['new', {}, 'Progressing'],
    ['new, with its managers removed', { metadata: { managedFields: undefined } }, 'Progressing'],
    ['with an empty version', { spec: { version: '' }, status: {} }, 'Progressing'],
    ['converged', CURRENT, 'Healthy'],
    ['with a new version', { status: { currentVersion: '1' } }, 'Progressing'],
    ['blocked from the start', annotated('Blocked'), 'Degraded', expect.stringContaining('"reason":"Why"')],
    ['waiting', { ...CURRENT, ...annotated('Waiting') }, 'Progressing'],
    ['retrying', { ...CURRENT, ...annotated('Retrying') }, 'Progressing'],
  ]),
];

const built = (status, latestBuildReason, more) => ({
  status: { conditions: [condition('Ready', status)], latestBuildReason, latestImage: 'app@2', ...more },
});
const ofApp = (annotations) => ({ metadata: { labels: { [APP_GUID]: 'a', [DROPLET_GUID]: 'd' }, annotations } });
const BUILD_FAILED = condition('Ready', 'False', { message: 'no buildpack' });

const images = casesOf(Image, { spec: {} }, [
  ['building', built('Unknown', 'CONFIG'), 'Progressing'],
  ['with a failed build', at(NOW, BUILD_FAILED), 'Degraded', 'no buildpack'],
  ['with a failed build, and edited since', at(OLD, BUILD_FAILED), 'Progressing'],
  ['rebased, but not selected', built('True', 'STACK'), 'Healthy'],
  ['built for another reason', { ...ofApp({}), ...built('True', null) }, 'Healthy'],
  ['not rolled out yet', { ...ofApp({ [ROLLED_OUT]: 'd=app@1' }), ...built('True', 'STACK') }, 'Progressing'],
  ['rolled out', { ...ofApp({ [ROLLED_OUT]: 'd=app@2' }), ...built('True', 'STACK') }, 'Healthy'],
]);

export const HEALTH_CASES = [
  scalingGroups,
  alphaCatalogs,
  v1Catalogs,
  bundles,
  instances,
  extensions,
  workloads,
  images,
].flat();
