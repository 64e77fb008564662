import type { Environment } from '../../resources/environment.ts';
import { SettingError } from '../../resources/errors.ts';

export type TraceSettings = NonNullable<ReturnType<typeof readTraceSettings>>;

const PROTOCOLS = ['http/protobuf', 'http/json', 'grpc'] as const;
const SAMPLERS = [
  'always_on',
  'always_off',
  'traceidratio',
  'parentbased_always_on',
  'parentbased_always_off',
  'parentbased_traceidratio',
] as const;

/** Returns undefined unless tracing is enabled. The exporter itself reads the endpoint, headers and TLS files. */
export function readTraceSettings(env: Environment) {
  if (env.boolean('OTEL_SDK_DISABLED')) return undefined;
  const exporter = env.oneOf('OTEL_TRACES_EXPORTER', ['otlp', 'none']);
  const endpoint = otlpVariable(env, 'ENDPOINT');
  if (exporter === 'none' || (!exporter && !env.text(endpoint))) return undefined;

  const protocol = env.oneOf(otlpVariable(env, 'PROTOCOL'), PROTOCOLS) ?? 'http/protobuf';
  // Validate the endpoint, because the exporter ignores one that it cannot parse, and sends to localhost instead.
  env.url(endpoint, protocol === 'grpc' ? { assume: 'https' } : undefined);

  const sampler = env.oneOf('OTEL_TRACES_SAMPLER', SAMPLERS) ?? 'parentbased_always_on';
  return {
    protocol,
    followsParent: sampler.startsWith('parentbased'),
    ratio: sampler.endsWith('traceidratio') ? readRatio(env) : Number(sampler.endsWith('always_on')),
    batches: {
      scheduledDelayMillis: env.count('OTEL_BSP_SCHEDULE_DELAY'),
      exportTimeoutMillis: env.count('OTEL_BSP_EXPORT_TIMEOUT'),
      maxQueueSize: env.count('OTEL_BSP_MAX_QUEUE_SIZE'),
      maxExportBatchSize: env.count('OTEL_BSP_MAX_EXPORT_BATCH_SIZE'),
    },
  };
}

/** The variable for traces wins over the one for all signals. */
function otlpVariable(env: Environment, option: string): string {
  const specific = `OTEL_EXPORTER_OTLP_TRACES_${option}`;
  return env.text(specific) ? specific : `OTEL_EXPORTER_OTLP_${option}`;
}

function readRatio(env: Environment): number {
  const text = env.text('OTEL_TRACES_SAMPLER_ARG') ?? '1';
  const ratio = Number(text);
  if (ratio >= 0 && ratio <= 1) return ratio;
  throw new SettingError('OTEL_TRACES_SAMPLER_ARG', `expected a number from 0 to 1, got ${JSON.stringify(text)}`);
}
