/** Decides, at a pass's first read, whether this worker runs the pass now. A fresh change or a forced pass always runs. */
import { hash } from 'node:crypto';
import type { ClusterConfig, OpenInput } from '../../activities/cluster/index.ts';
import manifest from '../../package.json' with { type: 'json' };
import { isNewer, type Build, type Setup } from '../../resources/environment.ts';
import type { Settings } from '../settings.ts';
import type { Metrics } from '../telemetry/metrics.ts';
import { STARTED_AT } from './identity.ts';
import { Pacer } from './pacer.ts';

export class Admission {
  readonly #setups: ReadonlyMap<string, Setup>;
  readonly #settings: Settings;
  readonly #metrics: Metrics;
  readonly #pacer: Pacer;
  readonly #builds = new Map<string, Build>();

  constructor(setups: ReadonlyMap<string, Setup>, settings: Settings, metrics: Metrics) {
    this.#setups = setups;
    this.#settings = settings;
    this.#metrics = metrics;
    this.#pacer = new Pacer(settings.backgroundRate);
  }

  /** By controller. It is empty until the workflows are loaded. */
  get builds(): ReadonlyMap<string, Build> {
    return this.#builds;
  }

  identifyBuild(workflowBundle: string): void {
    // The source map holds the paths of the machine that made the bundle.
    const code = hash('sha256', workflowBundle.split('//# sourceMappingURL=data:', 1).join());
    for (const [controller, { missing }] of this.#setups) {
      // A setting that is no longer missing lets passes get further, just as new code does.
      const parts = JSON.stringify([code, manifest.version, this.#settings.buildId, missing]);
      this.#builds.set(controller, { id: hash('sha256', parts).slice(0, 12), startedAt: STARTED_AT });
    }
  }

  admit({ controller, ref, timer, lastBuild }: OpenInput): ReturnType<NonNullable<ClusterConfig['admit']>> {
    const build = this.#builds.get(controller);
    if (lastBuild && !(build && isNewer(build, lastBuild))) return { declined: {} };

    const retryIn = timer === undefined ? 0 : this.#pacer.book([controller, ref.namespace, timer].join('/'));
    if (retryIn === 0) return { build };
    this.#metrics.deferrals.observe({ controller }, retryIn / 1000);
    return { declined: { retryIn } };
  }
}
