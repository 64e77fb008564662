/**
 * Carries the recent passes through continue-as-new in a header. The Temporal UI shows a run's input on its first
 * screen, where they would push the timeline out of sight, and would still show an error after its repair.
 *
 * Guarantees: the workflow finds them in its input all the same. Version 0.1.0 put them there, which still works.
 * Assumes: they are only for people to read, because a worker of version 0.1.0 ignores the header.
 */
import type { WorkflowInterceptorsFactory } from '@temporalio/workflow';
import { isRecord } from '../../resources/json.ts';
import { payloadConverter } from './payload-converter.ts';
import type { Input } from './protocol.ts';

const HEADER = 'steward-recent';

export const interceptors: WorkflowInterceptorsFactory = () => ({
  outbound: [
    {
      continueAsNew({ args, headers, options }, next) {
        const { carried, ...input } = args[0] as Input;
        return next({
          args: [{ ...input, carried: carried?.due && { recent: [], due: carried.due } }],
          headers: { ...headers, [HEADER]: payloadConverter.toPayload(carried?.recent) },
          options,
        });
      },
    },
  ],
  inbound: [
    {
      execute({ args, headers }, next) {
        const [input] = args;
        const header = headers[HEADER];
        if (!header || !isRecord(input)) return next({ args, headers });
        const carried = { ...(isRecord(input.carried) && input.carried), recent: payloadConverter.fromPayload(header) };
        return next({ args: [{ ...input, carried }], headers });
      },
    },
  ],
});
