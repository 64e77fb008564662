/**
 * Runs a wave's queries against Prometheus.
 *
 * Guarantees: the queries pass only if each one returns a sample, and no sample is 0 or NaN. An outage is a result, and
 * not an error, because the policy has more to decide than this.
 */
import { z } from 'zod';
import type { Query } from '../../../activities/change-policy/policy.ts';
import type { Check, CheckResult } from '../../../activities/change-policy/soak.ts';
import { messageOf, SECOND, truncate, type Call } from '../../../index.ts';

export const URL_SETTING = 'STEWARD_PROMETHEUS_URL';
const QUERY_TIMEOUT = 5 * SECOND;
const MAX_MESSAGE = 300;
/** The worst result of a wave's queries is the wave's. */
const WORST_FIRST = ['Failed', 'Invalid', 'NoAnswer', 'Passed'] as const;

type Verdict = Pick<CheckResult, 'result' | 'message'>;

const sample = z.tuple([z.number(), z.string()]);
const replySchema = z.union([
  z.object({ status: z.literal('error'), errorType: z.string(), error: z.string() }),
  z.object({
    status: z.literal('success'),
    data: z.union([
      z.object({ resultType: z.literal('scalar'), result: sample }),
      z.object({ resultType: z.literal('vector'), result: z.array(z.object({ value: sample })) }),
      z.object({ resultType: z.literal('matrix'), result: z.array(z.object({ values: z.array(sample) })) }),
    ]),
  }),
]);
type Data = Extract<z.infer<typeof replySchema>, { status: 'success' }>['data'];

export type PrometheusActivities = ReturnType<typeof createPrometheusActivities>;

export function createPrometheusActivities(server: string | undefined) {
  return {
    async verify({ queries, ...check }: Check, call: Call): Promise<CheckResult> {
      const verdicts = await Promise.all(queries.map((query) => run(server, query, call.signal)));
      const rank = ({ result }: Verdict) => WORST_FIRST.indexOf(result);
      const { result, message } = verdicts.reduce((worst, one) => (rank(one) < rank(worst) ? one : worst));
      return { ...check, result, message: message && truncate(message, MAX_MESSAGE) };
    },
  };
}

async function run(server: string | undefined, { name, prometheus }: Query, signal: AbortSignal): Promise<Verdict> {
  if (!server) return { result: 'NoAnswer', message: `${URL_SETTING} is not set` };
  const reply = await ask(server, prometheus, signal).catch(messageOf);
  if (typeof reply === 'string') return { result: 'NoAnswer', message: `the query ${name} got no answer: ${reply}` };
  if (reply.status === 'error') {
    return reply.errorType === 'bad_data'
      ? { result: 'Invalid', message: `verify[${name}].prometheus is not valid: ${reply.error}` }
      : { result: 'NoAnswer', message: `the query ${name} got no answer: ${reply.error}` };
  }

  const values = valuesIn(reply.data);
  if (values.length === 0) return { result: 'NoAnswer', message: `the query ${name} returned no sample` };
  const bad = values.find((value) => value === 'NaN' || Number(value) === 0);
  return bad === undefined ? { result: 'Passed' } : { result: 'Failed', message: `the query ${name} returned ${bad}` };
}

async function ask(server: string, query: string, signal: AbortSignal) {
  const response = await fetch(`${server}/api/v1/query`, {
    method: 'POST',
    body: new URLSearchParams({ query }),
    redirect: 'error',
    signal: AbortSignal.any([signal, AbortSignal.timeout(QUERY_TIMEOUT)]),
  });
  const reply = replySchema.safeParse(await response.json().catch(() => undefined)).data;
  if (!reply) throw new Error(`HTTP ${response.status}, with a body that holds no numbers from Prometheus`);
  return reply;
}

function valuesIn({ resultType, result }: Data): string[] {
  if (resultType === 'scalar') return [result[1]];
  if (resultType === 'vector') return result.map(({ value }) => value[1]);
  return result.flatMap(({ values }) => values.map(([, value]) => value));
}
