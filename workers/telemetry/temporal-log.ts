import { DefaultLogger } from '@temporalio/worker';
import { messageOf } from '../../resources/errors.ts';
import type { Logger } from './log.ts';

const LEVELS = { TRACE: 'trace', DEBUG: 'debug', INFO: 'info', WARN: 'warn', ERROR: 'error' } as const;

/** Logged at debug level: a pass logs the failure that ends it, and most roles are meant to have no workflows. */
const ROUTINE = /^(Activity failed|No workflows registered)/;

/** Sends what workflows and the Temporal SDK log to the process's logger. */
export function temporalLogger(logger: Logger): DefaultLogger {
  return new DefaultLogger(logger.isLevelEnabled('debug') ? 'DEBUG' : 'INFO', ({ level, message, meta = {} }) => {
    const { sdkComponent, workflowId, workflowType, namespace: _, taskQueue, taskToken: __, error, ...rest } = meta;
    const failure = error === undefined ? undefined : messageOf(error);

    if (sdkComponent === 'workflow') {
      const fields = { resource: workflowId, controller: workflowType, ...rest, error: failure };
      return logger[LEVELS[level]](fields, message);
    }
    const routine = level === 'INFO' || ROUTINE.test(message);
    const fields = { component: 'temporal', resource: workflowId, taskQueue, ...rest, error: failure };
    logger[routine ? 'debug' : LEVELS[level]](fields, message);
  });
}
