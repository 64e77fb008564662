import { gzipSync } from 'node:zlib';
import type { Chart } from './helm.ts';
import type { Manifest } from './manifest.ts';

const SEMVER = /^(?:0|[1-9]\d{0,8})(?:\.(?:0|[1-9]\d{0,8})){2}(?:-(?:[a-z][a-z\d-]*)(?:\.(?:0|[1-9a-z][a-z\d-]*))*)?$/i;

/** Characters that JSON allows unescaped in a string, but YAML does not. */
const NOT_YAML = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** Allows for the release's other fields, and for differences between Go's gzip and Node's. */
const SIZE_MARGIN = 1.02;

/** The objects go in `templates/`, because Helm never upgrades what is in `crds/`. */
export function chartOf(name: string, version: string, objects: readonly Manifest[]): Chart {
  const about = { apiVersion: 'v2', name, version: SEMVER.test(version) ? version : '0.0.0', appVersion: version };
  const templates = objects.map((object, at) => [
    `templates/${String(at).padStart(4, '0')}.yaml`,
    escapeForTemplate(object),
  ]);
  return { 'Chart.yaml': escapeForTemplate(about), ...Object.fromEntries(templates) };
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

/** Estimates the release's size in bytes in its Secret, which holds each template both as a file and rendered. */
export function releaseSize(chart: Chart): number {
  const files = Object.entries(chart);
  const templates = files.map(([name, text]) => ({ name, data: Buffer.from(text).toString('base64') }));
  const manifest = files.map(([name, text]) => `---\n# Source: ${name}\n${text}\n`).join('');
  const packed = gzipSync(JSON.stringify({ templates, manifest }));
  return Math.ceil(packed.length * (4 / 3) * SIZE_MARGIN);
}
