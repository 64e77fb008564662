import { ensureTools } from '../../../cli/bootstrap/tools.js';
import { SECOND } from '../../../resources/duration.ts';
import { TemporalClient } from '../../../workers/temporal/client.ts';
import type { Workspace } from './workspace.ts';

export type TemporalServer = Awaited<ReturnType<typeof startTemporal>>;

const TUNING = {
  // With the default, each task waits up to 50 ms before the server notices it.
  'history.transferProcessorMaxPollRPS': 1000,
  // With the default, no timer fires in less than a second.
  'history.timerProcessorMaxTimeShift': '100ms',
};

/** The server's dynamic config. `stock` has the limits of a production server, which the development server raises. */
const PROFILES = {
  tuned: { ...TUNING, 'matching.enableFairness': true },
  unfair: TUNING,
  stock: { 'frontend.namespaceRPS.visibility': 10 },
};

export type TemporalProfile = keyof typeof PROFILES;

/** Starts Temporal's development server with its UI, on a SQLite file. */
export async function startTemporal(workspace: Workspace, signal?: AbortSignal, profile: TemporalProfile = 'tuned') {
  const tools = await ensureTools(['temporal']);
  const [port, uiPort] = [await workspace.ports.take('temporal'), await workspace.ports.take('temporal-ui')];
  const metricsPort = await workspace.ports.take('temporal-metrics');
  const address = `127.0.0.1:${port}`;
  const database = workspace.path('temporal.db');
  const client = new TemporalClient({ namespace: 'default', connection: { address } });

  const server = workspace.daemon({
    name: 'temporal',
    command: [
      tools.temporal,
      'server',
      'start-dev',
      '--ip=127.0.0.1',
      `--port=${port}`,
      `--ui-port=${uiPort}`,
      `--metrics-port=${metricsPort}`,
      `--db-filename=${database}`,
      '--sqlite-pragma=journal_mode=WAL',
      '--sqlite-pragma=synchronous=NORMAL',
      ...Object.entries(PROFILES[profile]).map(
        ([key, value]) => `--dynamic-config-value=${key}=${JSON.stringify(value)}`,
      ),
    ],
    // The server's live heap is small, so by default it spends much of its time on garbage collection.
    env: { GOGC: '400' },
    ready: () => client.probe().then(() => true),
    grace: 3 * SECOND,
  });
  await server.start(signal);
  const [uiUrl, metricsUrl] = [`http://127.0.0.1:${uiPort}`, `http://127.0.0.1:${metricsPort}/metrics`];
  return { address, uiUrl, metricsUrl, database, client, server };
}
