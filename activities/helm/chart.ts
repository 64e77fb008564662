import { gzipSync } from 'node:zlib';
import type { Chart } from './helm.ts';
import type { Manifest } from './manifest.ts';

const SEMVER = /^(?:0|[1-9]\d{0,8})(?:\.(?:0|[1-9]\d{0,8})){2}(?:-(?:[a-z][a-z\d-]*)(?:\.(?:0|[1-9a-z][a-z\d-]*))*)?$/i;

/** Characters that JSON allows unescaped in a string, but YAML does not. */
const NOT_YAML = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** Allows for the release's other fields, and for differences between Go's gzip and Node's. */
const SIZE_MARGIN = 1.02;
const MAX_SECRET_BYTES = 1024 * 1024;

export interface ChartMetadata {
  apiVersion: string;
  name: string;
  version: string;
  appVersion: string;
  annotations?: Record<string, string> | undefined;
}

export function chartMetadata(name: string, version: string): ChartMetadata {
  return { apiVersion: 'v2', name, version: SEMVER.test(version) ? version : '0.0.0', appVersion: version };
}

/** The objects go in `templates/`, because Helm never upgrades what is in `crds/`. */
export function chartOf(metadata: ChartMetadata, objects: readonly Manifest[]): Chart {
  const templates = objects.map((object, at) => [
    `templates/${String(at).padStart(4, '0')}.yaml`,
    escapeForTemplate(object),
  ]);
  return { 'Chart.yaml': escapeForTemplate(metadata), ...Object.fromEntries(templates) };
}

/**
 * Returns JSON that Helm's template engine leaves unchanged. The engine interprets `{{` and deletes `<no value>`. In
 * JSON both occur only inside strings, where an escape hides them until the text is parsed.
 */
export function escapeForTemplate(value: object): string {
  const escape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value, undefined, 1)
    .replace(/(?<=\{)\{|<(?=no value>)/g, escape)
    .replace(NOT_YAML, escape);
}

/** Whether Helm can store the release in a Secret, where it puts each template both as a file and rendered. */
export function fitsInSecret(chart: Chart): boolean {
  const files = Object.entries(chart);
  const templates = files.map(([name, text]) => ({ name, data: Buffer.from(text).toString('base64') }));
  const manifest = files.map(([name, text]) => `---\n# Source: ${name}\n${text}\n`).join('');
  const packed = gzipSync(JSON.stringify({ templates, manifest }));
  return packed.length * (4 / 3) * SIZE_MARGIN <= MAX_SECRET_BYTES;
}
