/** Compares a program's kinds with API discovery at start-up, so that a wrong plural is found before a pass uses it. */
import type { Connection } from '../../../activities/kubernetes/connection.ts';
import { mismatchInCluster } from '../../../activities/kubernetes/discovery.ts';
import type { Kind } from '../../../resources/kind.ts';
import { kindsOf, type Controller } from '../../../workflows/api/controller.ts';
import type { Logger } from '../../telemetry/log.ts';
import { describeKind } from './origins.ts';

/** The `reason` of the log lines. The testing kit looks for it. */
export const KIND_MISMATCH = 'KindMismatch';

interface Context {
  connection: Connection;
  log: Logger;
  signal: AbortSignal;
  /** The kinds that this process watches. It cannot become ready with a wrong one, so that is logged as an error. */
  watched: readonly Kind[];
}

/** Never rejects. If discovery fails, the readiness checks report why, and a pass still blocks on a wrong plural. */
export async function logKindMismatches(controllers: readonly Controller[], context: Context): Promise<void> {
  const { connection, log, signal, watched } = context;
  const checks = [...new Set(controllers.flatMap(kindsOf))].map(async (kind) => {
    const mismatch = await mismatchInCluster(connection, kind, signal);
    if (!mismatch) return;
    const { field, declared, served, usable } = mismatch;
    const level = watched.includes(kind) && !usable ? 'error' : 'warn';
    const problem = `${describeKind(kind)} has the ${field} "${declared}", but the cluster serves it as "${served}"`;
    log[level]({ reason: KIND_MISMATCH }, `${problem}: change its ${field} to that`);
  });
  await Promise.allSettled(checks);
}
