import type { Payload } from '@temporalio/common';
import { parseState } from '../../workflows/lifecycle/messages.ts';
import { payloadConverter } from '../../workflows/lifecycle/payload-converter.ts';
import { MEMO_KEY, type State } from '../../workflows/lifecycle/protocol.ts';

type Memo = { fields?: Record<string, Payload> | null } | null | undefined;

export function decode<T>(payload: Payload | null | undefined): T | undefined {
  return payload ? payloadConverter.fromPayload<T>(payload) : undefined;
}

export function savedState(memo: Memo): State | undefined {
  return parseState({ [MEMO_KEY]: decode(memo?.fields?.[MEMO_KEY]) });
}

/** Like `savedState`, with a default for a workflow that no worker has run yet and so has no memo. */
export function stateIn(memo: Memo): State {
  return savedState(memo) ?? { phase: 'Reconciling', passes: 0, failures: 0 };
}
