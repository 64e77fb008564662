/** Finds the function behind each step of a pass: the real activities for Kubernetes, and the test's for a service. */
import type { Answer, Ask, Hold } from '../../../activities/change-policy/ask.ts';
import { createClusterActivities, type Found } from '../../../activities/kubernetes/activities.ts';
import type { KubernetesClient } from '../../../activities/kubernetes/client.ts';
import type { Build, ControllerConfig } from '../../../resources/controller-config.ts';
import { policyService } from '../../../workflows/api/change-policy.ts';
import { kindsOf, type Controller } from '../../../workflows/api/controller.ts';
import type { Activities, Service } from '../../../workflows/api/service.ts';
import { clusterService } from '../../../workflows/lifecycle/cluster-service.ts';
import type { Clock } from './clock.ts';
import type { Implementation } from './node-runtime.ts';

/** By the keys of `uses`. */
export type Fakes = Record<string, Partial<Activities> | undefined>;

interface Sources {
  controller: Controller;
  config: ControllerConfig;
  cluster: KubernetesClient;
  clock: Clock;
  fakes: Fakes;
  holdChanges: boolean;
}

/** A pass whose first read has no build takes itself for a replay of version 0.1.0, which asked for no permit. */
const BUILD: Build = { id: 'test', startedAt: 0 };
const HOLD: Hold = { policy: 'test', type: 'turn', why: 'for its turn' };

/** Returns them by activity type. */
export function implementationsOf({
  controller,
  config,
  cluster,
  clock,
  fakes,
  holdChanges,
}: Sources): Map<string, Implementation> {
  const uses: Record<string, Service> = controller.uses ?? {};
  const unknown = Object.keys(fakes).find((key) => !Object.hasOwn(uses, key));
  if (unknown) {
    const known = Object.keys(uses).join(', ') || 'no service';
    throw new Error(`runPass was given services.${unknown}, but the controller ${controller.name} uses ${known}`);
  }

  const real = createClusterActivities(cluster, {
    kinds: kindsOf(controller),
    configs: new Map([[controller.name, config]]),
    scope: {},
  });
  const onClock = <T extends Found>(found: T): T => ({ ...found, readAt: clock.now });
  const kubernetes: typeof real = {
    ...real,
    open: (input, call) => real.open(input, call).then((found) => ({ ...onClock(found), build: BUILD })),
    get: (input, call) => real.get(input, call).then(onClock),
  };

  const all = new Map<string, Implementation>();
  function add(key: string, service: Service, activities: Partial<Activities> = {}): void {
    for (const [name, step] of Object.entries(service.steps)) {
      const [type, activity] = [`${service.name}.${name}`, activities[name]?.bind(activities)];
      // A controller may use one service under several keys.
      if (activity) all.set(type, { step, activity });
      else if (!all.has(type)) all.set(type, { missing: `runPass was not given services.${key}.${name}` });
    }
  }
  add('cluster', clusterService, kubernetes);
  for (const [key, service] of Object.entries(uses)) add(key, service, fakes[key]);
  const ask = async ({ repair }: Ask): Promise<Answer> => (holdChanges && !repair ? { hold: HOLD } : {});
  add('permit', policyService, { ask });
  return all;
}
